"""`superpixels bag`: segment a bag into a new bag, or check it against an earlier output."""

import argparse
import time
from collections import deque
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import cv2

from superpixel_ros.bags.golden import GoldenBag
from superpixel_ros.bags.paths import storage_files
from superpixel_ros.bags.provenance import custom_data
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.run import BagRun, CameraPlan
from superpixel_ros.bags.writer import STORAGES, BagWriter, OverlayVideo, frame_rate
from superpixel_ros.cli.bag_plan import USUAL_NODE, plan_cameras
from superpixel_ros.cli.bag_report import failures, inexactness, rig_summary, summary, verdict
from superpixel_ros.cli.bag_rig import plan_join, plan_rig_cameras
from superpixel_ros.cli.flags import add_offline_flags, flag_name, node_name, warn, with_progress
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.staging import lies_in
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import SIDE_INPUTS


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
    aligned = NODE_OPTIONS["depth_aligned"].description
    add("--depth-aligned", action="store_true", default=None, help=aligned)
    add_offline_flags(parser, per_camera)
    parser.set_defaults(node=None)


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.output or arguments.check or arguments.video):
        raise ValueError("nothing to do; give -o OUT_BAG, --check GOLDEN or --video FILE")
    keep_freed_memory()
    with Interruption() as interruption, ExitStack() as files:
        bags = {path: files.enter_context(Bag(path)) for path in paths_of_bags(arguments)}
        golden = GoldenBag(bags[arguments.check]) if arguments.check else None
        sources = bags[arguments.input], golden, bags.get(arguments.replay_from)
        if rig := arguments.rig and plan_rig(arguments.rig):
            cameras = plan_rig_cameras(arguments, rig, *sources)
        else:
            cameras = plan_cameras(arguments, *sources)
        joining = plan_join(rig, bags[arguments.input], golden)
        cv2.setNumThreads(max(each.job.processor.segmenter.options.threads for each in cameras))
        outputs: list[BagWriter | OverlayVideo] = []
        files.callback(name_detours, outputs)  # once they are closed, however the run ends
        work = BagRun(cameras, joining, *open_outputs(arguments, cameras, files, outputs))
        total = sum(job.bag.topics[job.topics.image].messages for _, job, *_ in cameras)
        started = time.monotonic()
        deque(with_progress(work.frames(interruption), total, "frame"), maxlen=0)
        seconds, status = time.monotonic() - started, interruption.status
        damage = [line for bag in bags.values() for line in bag.damage]
        faults = [f"{line}; only whole messages were read" for line in damage]
        faults += ["interrupted; the outputs hold the frames so far"] if status else failures(work)
        for output in outputs:
            output.is_complete = not faults

    for camera in cameras:
        print(summary(camera.job, seconds))
    if joining:
        print(rig_summary(joining.job))
    for line in *(line for camera in cameras for line in inexactness(camera.job)), *faults:
        warn(line)
    if golden and not faults:
        print(verdict(work))
    return status or int(bool(faults))


def paths_of_bags(arguments: argparse.Namespace) -> list[Path]:
    paths = arguments.input, arguments.check, arguments.replay_from
    return [path for path in dict.fromkeys(paths) if path]


def open_outputs(
    arguments: argparse.Namespace,
    cameras: list[CameraPlan],
    files: ExitStack,
    opened: list[BagWriter | OverlayVideo],
) -> tuple[BagWriter | None, dict[str, OverlayVideo]]:
    """Return the output bag and each node's video, and list them in `opened`."""
    paths, bag, videos = video_paths(arguments.video, cameras), None, {}
    refuse_overlaps(arguments, list(paths.values()))
    if arguments.output:
        settings = arguments.storage, arguments.compress, arguments.overwrite
        origins = custom_data({camera.node: camera.origin for camera in cameras})
        bag = files.enter_context(BagWriter(arguments.output, *settings, origins))
        opened.append(bag)
    for node, job, *_ in cameras if paths else ():
        video = OverlayVideo(
            paths[node], frame_rate(job.bag, job.topics.image), arguments.overwrite
        )
        videos[node] = files.enter_context(video)
        opened.append(video)
    return bag, videos


def name_detours(outputs: list[BagWriter | OverlayVideo]) -> None:
    for output in outputs:
        if output.place not in (None, output.path.resolve()):
            warn(f"{output.path} stays as it was; this run's frames are in {output.place}")


def video_paths(video: Path | None, cameras: list[CameraPlan]) -> dict[str, Path]:
    """Return each node's video. Among several, `film.mp4` is `film_front.mp4` for `/front`."""
    if video is None or len(cameras) == 1:
        return {camera.node: video for camera in cameras if video}
    names = {each.node: each.node.removesuffix(USUAL_NODE) or USUAL_NODE for each in cameras}
    paths = {
        node: video.with_name(video.stem + name.replace("/", "_") + video.suffix)
        for node, name in names.items()
    }
    if len({path.name.casefold() for path in paths.values()}) < len(paths):
        raise ValueError(f"the videos of {' and '.join(paths)} would share a name; see --node")
    return paths


def refuse_overlaps(arguments: argparse.Namespace, videos: list[Path]) -> None:
    """Raise a ValueError if an output would take the place of an input or of another output."""
    bag = arguments.output
    for source in paths_of_bags(arguments):
        for output in filter(None, (bag, *videos)):
            if any(lies_in(file, output) for file in storage_files(source)):
                raise ValueError(f"{source} is being read, so the output cannot be {output}")
    if bag and any(lies_in(video, bag) or lies_in(bag, video) for video in videos):
        raise ValueError(f"put the video beside {bag}, not inside the bag")
