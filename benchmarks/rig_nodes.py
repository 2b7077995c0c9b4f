"""Four 640×480 cameras at 30 Hz, through the nodes that rig.launch.py plans."""

import argparse
import os

from benchmarks.node import cpu_s
from benchmarks.tables import print_table
from superpixel_ros.demo.processes import confine_to_loopback
from superpixel_ros.demo.report import percentiles_text
from superpixel_ros.demo.ring import running_ring
from superpixel_ros.demo.ring_watcher import SETTLE_S, RingWatcher
from superpixel_ros.ros.process import ros_session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30.0)
    parser.add_argument("--rate", type=float, default=30.0)
    arguments = parser.parse_args()
    confine_to_loopback(os.environ)
    with running_ring("/ring", (640, 480), arguments.rate, {}) as processes, ros_session():
        watcher = RingWatcher("/ring", processes)
        watcher.measure(1.0)
        before = {name: cpu_s(each) for name, each in processes.items()}
        report = watcher.measure(arguments.seconds)
        used = {name: cpu_s(each) - before[name] for name, each in processes.items()}
    shares = [
        f"{count / report.due:.1%}" for count in (report.published, report.whole, report.fresh)
    ]
    print_table(
        "Frames of the rig",
        ["Due", "Published", "With every camera", "With a new frame of each", "Latency"],
        [[report.due, *shares, percentiles_text(report.latencies_ms)]],
    )
    frames = report.due * (1 + SETTLE_S / report.seconds)
    rows = [[name, f"{seconds / frames * 1e3:.1f}"] for name, seconds in used.items()]
    print_table("CPU time for a frame of the rig", ["Process", "ms"], rows)


if __name__ == "__main__":
    main()
