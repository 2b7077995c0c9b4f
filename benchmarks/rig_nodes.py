"""Four 640×480 cameras at 30 Hz, through the nodes that rig.launch.py plans."""

import argparse
from itertools import pairwise

from benchmarks.node import cpu_s
from benchmarks.tables import print_table
from superpixel_ros.demo.processes import Children
from superpixel_ros.demo.report import percentiles_text, stamps_joined
from superpixel_ros.demo.ring import start_ring
from superpixel_ros.demo.watcher import RING_SETTLE_S, Watcher
from superpixel_ros.ros.process import ros_session


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=30.0)
    parser.add_argument("--rate", type=float, default=30.0)
    arguments = parser.parse_args()
    with Children() as children:
        start_ring(children, (640, 480), arguments.rate, {})
        with ros_session():
            watcher, processes = Watcher(children, is_ring=True), children.processes
            watcher.measure(1.0)
            before = {name: cpu_s(each) for name, each in processes.items()}
            due, answers = watcher.measure(arguments.seconds)
            used = {name: cpu_s(each) - before[name] for name, each in processes.items()}
    whole = [x for x in (stamps_joined(each.stats) for each in answers) if all(x.values())]
    fresh = sum(not last.items() & this.items() for last, this in pairwise([{}, *whole]))
    shares = [f"{count / len(due):.1%}" for count in (len(answers), len(whole), fresh)]
    print_table(
        "Frames of the rig",
        ["Due", "Published", "With every camera", "With a new frame of each", "Latency"],
        [[len(due), *shares, percentiles_text([each.latency_ms for each in answers])]],
    )
    frames = len(due) * (1 + RING_SETTLE_S / arguments.seconds)
    rows = [[name, f"{seconds / frames * 1e3:.1f}"] for name, seconds in used.items()]
    print_table("CPU time for a frame of the rig", ["Process", "ms"], rows)


if __name__ == "__main__":
    main()
