"""`superpixels evaluate`: time beside quality, for one setting or several."""

import argparse
import json
import math
import os
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

from superpixel_ros.cli.camera import add_source_arguments, check_picture, chosen_frames
from superpixel_ros.cli.flags import (
    add_option_flags,
    chosen_parameters,
    count,
    number,
    progress,
    warn,
)
from superpixel_ros.demo.sources import SourceFrame, labelled_frames, with_depth
from superpixel_ros.evaluation.scores import SCORE_HEADINGS, mean_scores, score_cells
from superpixel_ros.evaluation.tuning import Trial, draw_sheet, run_trials
from superpixel_ros.io.staging import as_png, first_stranger, not_ours, write_together
from superpixel_ros.settings.options import OPTIONS, Option
from superpixel_ros.settings.topics import SIDE_FILES

FRAMES, MOST_TRIALS, MOST_COLUMNS = 30, 64, 4
SHEET, RGBD_PARTS = Path("out/evaluate.png"), ("images", "depth")


class StoreSeveral(argparse.Action):
    """Keeps an option's first value in its usual place, and all of them in `several`."""

    def __call__(self, _parser: Any, namespace: Any, values: Any, _flag: Any = None) -> None:
        setattr(namespace, self.dest, values[0])
        namespace.several = namespace.several | {self.dest: list(dict.fromkeys(values))}


def listing_syntax(option: Option) -> dict[str, Any]:
    """Let numbers or choices come with commas. Spaces would swallow a source that follows."""

    def values(text: str) -> list[Any]:
        return [x.strip() if option.choices else number(x.strip()) for x in text.split(",")]

    metavar = f"{'|'.join(option.choices) or 'N'},..."
    return {"action": StoreSeveral, "type": values, "metavar": metavar}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_source_arguments(parser)
    add = parser.add_argument
    add("--frames", type=count, metavar="N", help=f"Default: {FRAMES}, or all that are labelled.")
    add("--each", action="store_true", help="Print a row for each frame too.")
    add("--json", action="store_true", help="Print every score, as JSON.")
    add("-o", "--output", type=Path, default=SHEET, metavar="PNG", help="Default: %(default)s.")
    listed = [x for x in OPTIONS.values() if x.choices or type(x.default) in (int, float)]
    add_option_flags(parser, *SIDE_FILES, **{x.name: listing_syntax(x) for x in listed})
    parser.set_defaults(several={}, rate=None)
    parser.epilog = "A labelled source holds images/<id>.<ext> and labels/<id>_<n>.png."


def run(arguments: argparse.Namespace) -> int:
    varied = {name: values for name, values in arguments.several.items() if values[1:]}
    if (total := math.prod(map(len, varied.values()))) > MOST_TRIALS:
        raise ValueError(f"these values make {total} settings; try at most {MOST_TRIALS} at once")
    given = chosen_parameters(arguments)
    trials = [Trial(given, dict(zip(varied, x, strict=True))) for x in product(*varied.values())]
    check_sheet(arguments)
    frames, folder = frames_of(arguments, given), arguments.source
    if given.get("use_depth") and folder and all((folder / x).is_dir() for x in RGBD_PARTS):
        frames = with_depth(frames, folder)
    run_trials(trials, progress(frames), given)
    if arguments.json:
        records = list(map(record_of, trials))
        print(json.dumps(records if varied else records[0], indent=2))
    else:
        print_table(trials, arguments.each)
    columns = min(len([[0], *varied.values()][-1]), MOST_COLUMNS)
    try:
        check_sheet(arguments)  # A file may have come meanwhile.
        write_together([arguments.output], [as_png(draw_sheet(trials, columns))])
        warn(f"the overlays of the last frame are in {arguments.output}")
    except OSError as error:
        if arguments.output != SHEET:
            raise
        warn(str(error))  # Scores are wanted in a read-only folder too.
    return 0


def check_sheet(arguments: argparse.Namespace) -> None:
    check_picture(arguments, ".png")
    if os.path.lexists(arguments.output) and first_stranger([arguments.output]):
        raise ValueError(not_ours(arguments.output))


def frames_of(arguments: argparse.Namespace, given: dict[str, Any]) -> Iterator[SourceFrame]:
    if arguments.source and (arguments.source / "images").is_dir():
        if (arguments.source / "labels").is_dir():
            yield from islice(labelled_frames(arguments.source), arguments.frames)
            return
        arguments.source /= "images"
    frames = islice(chosen_frames(arguments, given, loop=False), arguments.frames or FRAMES)
    yield next(frames)
    try:
        yield from frames
    except ValueError as error:  # A damaged bag has still given its whole frames.
        warn(str(error))


def record_of(trial: Trial) -> dict[str, Any]:
    """JSON has no NaN, so what was not measured is null."""

    def known(values: dict[str, float]) -> dict[str, float | None]:
        return {name: None if math.isnan(value) else value for name, value in values.items()}

    return {
        "options": trial.varied,
        **known(trial.timing()),
        "mean": known(mean_scores(trial.scores.values())._asdict()),
        "images": {name: known(each._asdict()) for name, each in trial.scores.items()},
    }


def print_table(trials: list[Trial], each: bool) -> None:
    """Print a row for each trial, without the columns that nothing was measured for."""
    rows = [["", *SCORE_HEADINGS, "p50_ms", "p90_ms", "budget_ms"]]
    for trial in trials:
        for name, scores in trial.scores.items() if each else ():
            rows.append([name, *score_cells(scores), f"{trial.times_ms[name]:.2f}", "nan", "nan"])
        timing = "{:.2f} {:.2f} {:.0f}".format(*trial.timing().values()).split()
        mean = score_cells(mean_scores(trial.scores.values()))
        rows.append([trial.name or f"Mean of {len(trial.scores)}", *mean, *timing])
    names, *columns = (cells for cells in zip(*rows, strict=True) if set(cells[1:]) != {"nan"})
    for name, *cells in zip(names, *columns, strict=True):
        print(name.ljust(max(map(len, names))), *(x.replace("nan", "-").rjust(9) for x in cells))
