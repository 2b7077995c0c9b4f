"""`superpixels bag`: segment a bag into a new bag, or check it against an earlier output."""

import argparse
import heapq
import time
import warnings
from contextlib import ExitStack, closing
from itertools import repeat
from pathlib import Path
from typing import Any

import cv2

from superpixel_ros.bags.golden import GoldenBag
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.writer import STORAGES
from superpixel_ros.cli.bag_outputs import BagOutputs, paths_of_bags
from superpixel_ros.cli.bag_plan import USUAL_NODE, CameraPlan, plan_cameras
from superpixel_ros.cli.bag_report import likely_causes, summary, verdict
from superpixel_ros.cli.bag_rig import JoinPlan, plan_join, plan_rig_cameras
from superpixel_ros.cli.flags import add_offline_flags, flag_name, node_name, warn, with_progress
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.pipeline.work import VersionWarning
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.stream.side_inputs import SIDE_INPUTS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument

    def add_path(*flags: str, metavar: str, help: str) -> None:
        add(*flags, type=Path, metavar=metavar, help=help)

    def per_camera(name: str) -> dict[str, Any]:
        return {"action": "append", "default": [], "dest": f"{name}s"}

    add("input", type=Path, metavar="IN", help="A ROS 2 or ROS 1 bag: a folder or a bare file.")
    add_path("-o", "--output", metavar="OUT_BAG", help="The ROS 2 bag to write, a folder.")
    add_path("--check", metavar="GOLDEN", help="Fail at the first frame unlike this bag's.")
    add_path("--video", metavar="FILE", help="Write the overlays as .mp4, .mkv or .avi.")
    add_path("--rig", metavar="YAML", help="A rig file: its cameras, and the join of their graphs.")
    for name, described in {
        "topic": "The image topic, if the bag has several. Repeat it for several cameras.",
        **{f"{name}_topic": "Found if not given; '' uses none." for name in SIDE_INPUTS},
        "depth_topic": "Depth that is aligned with the image. Found with --preset rgbd.",
        "stats_topic": "The node's ~/stats to replay. Found if not given.",
    }.items():
        add(flag_name(name), metavar="TOPIC", help=described, **per_camera(name))
    add_path("--replay-from", metavar="BAG", help="Take ~/stats from this bag, not from IN.")
    add("--no-replay", action="store_true", help="Segment afresh, though a bag holds ~/stats.")
    prefix = f"The outputs' prefix: {USUAL_NODE}, in each camera's namespace if there are several."
    add("--node", type=node_name, metavar="NODE", help=prefix, **per_camera("node"))
    add("--storage", choices=STORAGES, default="mcap", help="Of OUT_BAG. Default: %(default)s.")
    add("--compress", action="store_true", help="Compress OUT_BAG with zstd.")
    calibration = NODE_OPTIONS["calibration"]
    add("--calibration", choices=calibration.choices, help=calibration.description)
    add("--depth-tolerance-ms", type=float, help=NODE_OPTIONS["depth_tolerance_ms"].description)
    add_offline_flags(parser, per_camera)
    parser.set_defaults(node=None)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.output or arguments.check or arguments.video):
        raise ValueError("nothing to do; give -o OUT_BAG, --check GOLDEN or --video FILE")
    keep_freed_memory()
    with Interruption() as interruption, warnings.catch_warnings(), ExitStack() as files:
        warnings.simplefilter("ignore", VersionWarning)  # The command says it in one line.
        bags = {path: files.enter_context(Bag(path)) for path in paths_of_bags(arguments)}
        golden = GoldenBag(bags[arguments.check]) if arguments.check else None
        sources = bags[arguments.input], golden, bags.get(arguments.replay_from)
        if rig := arguments.rig and plan_rig(arguments.rig):
            cameras = plan_rig_cameras(arguments, rig, *sources)
        else:
            cameras = plan_cameras(arguments, *sources)
        joining = plan_join(rig, bags[arguments.input], golden)
        cv2.setNumThreads(max(each.job.processor.segmenter.options.threads for each in cameras))
        outputs = BagOutputs(arguments, cameras, files)
        started = time.monotonic()
        differences = answer_frames(cameras, joining, outputs, interruption)
        seconds, status = time.monotonic() - started, interruption.status
        damage = [line for bag in bags.values() for line in bag.damage]
        failures = [f"{line}; only whole messages were read" for line in damage] + differences
        if status:
            failures.append("interrupted; the outputs hold the frames so far")
        elif not differences:
            failures += without_frames(cameras, joining)
        for output in outputs.files:
            output.is_complete = not failures

    for camera in cameras:
        print(summary(camera.job, seconds))
    if joining:
        print(joining.job.summary())
    for line in failures:
        warn(line)
    if golden and not failures:
        print(verdict(cameras))
    return status or int(bool(failures))


def without_frames(cameras: list[CameraPlan], joining: JoinPlan | None) -> list[str]:
    topics = [each.job.topics.image for each in cameras if not each.job.tally.times_ms]
    lines = [f"no frame was segmented on {topic}" for topic in topics]
    return lines + (["no frame was joined"] if joining and not joining.job.frames else [])


def answer_frames(
    cameras: list[CameraPlan],
    joining: JoinPlan | None,
    outputs: BagOutputs,
    interruption: Interruption,
) -> list[str]:
    """Work until the end, a signal or a difference from the golden bag, and describe that."""
    totals = [job.bag.topics[job.topics.image].messages for _, job, *_ in cameras]
    streams = [zip(enumerate(each.job.frames()), repeat(each)) for each in cameras]
    in_order = heapq.merge(*streams, key=lambda entry: entry[0][1].time)

    def described(camera: CameraPlan, frame: str, difference: str) -> list[str]:
        topic = f"{camera.job.topics.image}: " if len(cameras) > 1 else ""
        return [f"{topic}frame {frame} differs: {difference}", *likely_causes(camera)]

    with closing(with_progress(in_order, sum(totals), "frame")) as frames:
        for (index, frame), camera in frames:
            if processed := camera.job.answer(frame):
                interruption.is_held = True
                if difference := outputs.send(camera, processed, frame.time):
                    stamp = read_stamp(processed)
                    return described(camera, f"{index} (stamp {stamp} ns)", difference)
                if joining:
                    joining.job.add(camera.node, frame, processed)
                    if difference := outputs.send_joined(joining):
                        return [difference]
            if interruption.status:
                return []
    for camera, total in zip(cameras, totals, strict=True):
        if camera.golden and (difference := camera.golden.difference_at_end()):
            return described(camera, str(total), difference)
        if camera.golden and (lost := camera.job.tally.unreplayed):
            return [f"{lost} frames that the node answered could not be replayed, so not checked"]
    difference = outputs.send_joined(joining, has_ended=True) if joining else ""
    return [difference] if difference else []
