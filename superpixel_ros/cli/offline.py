"""What `superpixels image` and `superpixels bag` share: flags, progress and warnings."""

import argparse
import sys
import time
from collections.abc import Callable, Generator, Iterable
from typing import Any, TypeVar

from tqdm import tqdm

from superpixel_ros.cli.flags import add_option_flags, filed_parameters, flag_name
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import SIDE_FILES

Item = TypeVar("Item")
OFFLINE_PARAMETERS = (
    *SIDE_FILES,
    "overlay_graph",
    "calibration",
    "use_depth",
    "depth_tolerance_ms",
)


def add_offline_flags(
    parser: argparse.ArgumentParser, per_camera: Callable[[str], dict[str, Any]] = lambda _: {}
) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier outputs.")
    for name in SIDE_FILES:
        described = NODE_OPTIONS[name].description
        parser.add_argument(flag_name(name), metavar="IMAGE", help=described, **per_camera(name))
    parser.add_argument(
        "--overlay-graph", action="store_true", default=None, help="Draw the graph too."
    )
    add_option_flags(parser)


def chosen_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return those of the node's own parameters that apply offline and that the user chose."""
    flagged = {name: value for name, value in vars(arguments).items() if value is not None}
    given = filed_parameters(arguments) | flagged
    names = [name for name in OFFLINE_PARAMETERS if name in given]
    return {name: NODE_OPTIONS[name].checked(given[name]) for name in names}


def with_progress(items: Iterable[Item], total: int, unit: str) -> Generator[Item, None, None]:
    """Show a bar once the work has taken a moment. A log file gets a new one only now and then."""
    interval = 0.2 if sys.stderr.isatty() else 5.0  # seconds
    rest, due = iter(items), time.monotonic() + interval
    for done, item in enumerate(rest, 1):  # tqdm has no `delay` before 4.58.
        yield item
        if time.monotonic() > due:
            yield from tqdm(
                rest, total=total, initial=done, unit=unit, mininterval=interval, leave=False
            )


def warn(line: str) -> None:
    tqdm.write(f"superpixels: {line}", file=sys.stderr)
