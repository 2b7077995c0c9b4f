"""The soccer preset's node on a busy computer: are its frames whole, and in time?"""

import os
import sys
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.frames import VGA, data_parser, timing_frames
from benchmarks.node import GRAPH, PERIOD_S, SETTLING, Link
from benchmarks.tables import print_table
from superpixel_ros import Segmenter
from superpixel_ros.io.messages import read_values
from superpixel_ros.pipeline.work import Work, degradation
from testbed.session import Session, frame

BUSY = (sys.executable, "-c", "import time\nwhile time.process_time() < 120: pass")
BUSY_PER_CORE = 2
BUDGET_MS = 10  # the preset's
FRAMES = 400
CASES = {
    "No budget": {"budget_ms": 0},
    "The preset": {},
    "With thread_priority": {"thread_priority": 20},
}


def busy_row(data: Path, name: str) -> list[object]:
    messages = [frame(image) for image in timing_frames(data, VGA)]
    with Session() as session:
        session.start(preset="soccer", **CASES[name])
        link = Link(session, "superpixels", "image", ("stats", *GRAPH))
        link.await_answer(messages[0])
        for _ in range(BUSY_PER_CORE * len(os.sched_getaffinity(0))):
            session.start(BUSY)
        sent = islice(cycle(messages), SETTLING + FRAMES)
        answers = [link.send(message, PERIOD_S[VGA]) for message in sent][SETTLING:]
    stats = [read_values(answer[1]) for answer in answers if answer]
    works = [Work.from_json(each["work"]) for each in stats]
    stops = [each["stopped_by"] for each in stats]
    shares = (
        [work.steps + 1 < work.options.n_segments / 2 for work in works],
        [bool(degradation(*each)) for each in zip(stops, works, strict=True)],
        [stop != "deadline" for stop in stops],
        [float(each["elapsed_ms"]) <= BUDGET_MS for each in stats],
    )
    return [name, len(stats), *(f"{np.mean(each):.1%}" for each in shares)]


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    Segmenter().warmup()
    print_table(
        f"640×480 at 60 Hz, beside {BUSY_PER_CORE} busy processes a core",
        ("", "Frames", "Under half", "Degraded", "Fully refined", f"In {BUDGET_MS} ms"),
        (busy_row(data, name) for name in CASES),
    )


if __name__ == "__main__":
    main()
