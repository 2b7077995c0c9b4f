"""The node's and a client's memory over ten minutes of a 60 Hz camera."""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from sensor_msgs.msg import CameraInfo

from benchmarks.frames import data_parser
from benchmarks.memory import resident_mib
from benchmarks.tables import print_table
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.client import SuperpixelClient
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from testbed.session import Session

CAMERA = (sys.executable, "-m", "superpixel_ros", "camera", "--loop", "--rate=60")
ROWS = 10


def soak_rows(data: Path, minutes: float) -> Iterator[list[object]]:
    counts: Counter[str] = Counter()
    with Session() as session:
        node = session.start_ready(preset="soccer")
        SuperpixelClient(session.probe, lambda _frame: counts.update(["answered"]))
        # Each frame has a camera_info, which counts it without the cost of receiving it.
        for kind, topic in (
            (CameraInfo, "camera_info"),
            (MESSAGE_TYPES["stats"], "superpixels/stats"),
            (MESSAGE_TYPES["overlay"], "superpixels/overlay"),
        ):
            session.probe.create_subscription(
                kind, topic, lambda _message, *, key=topic: counts.update([key]), 10
            )
        session.start([*CAMERA, (data / "soccer" / "sequence_match").absolute()])
        session.wait_for(lambda: counts["answered"] >= 60)
        for row in range(1, ROWS + 1):
            counts.clear()
            session.spin(60 * minutes / ROWS)
            sent, answered = counts["camera_info"], counts["answered"]
            memory = (f"{resident_mib(pid):.1f}" for pid in (node.popen.pid, "self"))
            yield [f"{minutes * row / ROWS:g}", sent, answered, *memory]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10.0)
    arguments = parser.parse_args()
    keep_freed_memory()
    print_table(
        "Soak: the soccer preset, 640×480 at 60 Hz, with graph, stats and overlay read",
        ("Minute", "Frames sent", "Answered", "Node, MiB", "Client, MiB"),
        soak_rows(arguments.data, arguments.minutes),
    )


if __name__ == "__main__":
    main()
