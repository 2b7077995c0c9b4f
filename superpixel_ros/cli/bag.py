"""`superpixels bag`: segment a bag into a new bag, or check it against an earlier output."""

import argparse
import heapq
import time
import warnings
from contextlib import ExitStack, closing
from itertools import repeat
from pathlib import Path
from posixpath import join
from typing import Any

import cv2

from superpixel_ros.bags.golden import GoldenBag
from superpixel_ros.bags.outputs import output_messages, stats_message
from superpixel_ros.bags.paths import storage_files
from superpixel_ros.bags.provenance import custom_data
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.video import OverlayVideo, frame_rate
from superpixel_ros.bags.writer import STORAGES, BagWriter
from superpixel_ros.cli.bag_plan import USUAL_NODE, CameraPlan, plan_cameras
from superpixel_ros.cli.bag_report import likely_causes, summary, verdict
from superpixel_ros.cli.bag_rig import JoinPlan, plan_join, plan_rig_cameras
from superpixel_ros.cli.flags import flag_name, node_name
from superpixel_ros.cli.offline import add_offline_flags, warn, with_progress
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.processor import ProcessedFrame
from superpixel_ros.io.settings import NODE_OPTIONS
from superpixel_ros.io.side_inputs import SIDE_INPUTS
from superpixel_ros.io.staging import lies_in
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.pipeline.work import VersionWarning
from superpixel_ros.ros.launching.rig import plan_rig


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
        failures = [
            *(f"{line}; only whole messages were read" for line in damage),
            *differences,
            *(["interrupted; the outputs hold the frames so far"] if status else []),
        ]
        if not (status or differences):
            idle = [each.job.topics.image for each in cameras if not each.job.tally.times_ms]
            failures += [f"no frame was segmented on {topic}" for topic in idle]
            failures += ["no frame was joined"] if joining and not joining.job.frames else []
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


def paths_of_bags(arguments: argparse.Namespace) -> list[Path]:
    paths = arguments.input, arguments.check, arguments.replay_from
    return [path for path in dict.fromkeys(paths) if path]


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


class BagOutputs:
    """Where answers go: to a bag, to videos, and to the comparison with a golden bag."""

    def __init__(
        self, arguments: argparse.Namespace, cameras: list[CameraPlan], files: ExitStack
    ) -> None:
        videos = video_paths(arguments.video, cameras)
        refuse_overlaps(arguments, list(videos.values()))
        self.files: list[BagWriter | OverlayVideo] = []
        files.callback(self._name_detours)  # once they are closed, however the run ends
        self._bag = None
        if arguments.output:
            settings = arguments.storage, arguments.compress, arguments.overwrite
            origins = custom_data({camera.node: camera.origin for camera in cameras})
            self._bag = files.enter_context(BagWriter(arguments.output, *settings, origins))
            self.files.append(self._bag)
        self._videos: dict[str, OverlayVideo] = {}
        for node, job, *_ in cameras if videos else ():
            rate = frame_rate(job.bag, job.topics.image)
            video = OverlayVideo(videos[node], rate, arguments.overwrite)
            self._videos[node] = files.enter_context(video)
            self.files.append(video)

    def send(self, camera: CameraPlan, processed: ProcessedFrame, time_ns: int) -> str:
        """Write one frame's outputs, and return how they differ from the golden ones."""
        result, header = processed.result, processed.header
        options, messages = result.stats.work.options, output_messages(result, header)
        if self._videos:
            self._videos[camera.node].write(processed.overlay(camera.draws_graph))
        if self._bag:
            written: dict[str, Any] = dict(messages)
            if options.budget_ms:  # Otherwise equal runs write equal bags.
                written["stats"] = stats_message(result.stats, processed.inputs, header)
            for name, message in written.items():
                self._bag.write(join(camera.node, name), time_ns, message)
        if not camera.golden:
            return ""
        return camera.golden.difference(
            messages, camera.job.has_inputs, bool(result.stats.work.key)
        )

    def send_joined(self, joining: JoinPlan, has_ended: bool = False) -> str:
        """Write the rig's frames that are decided, and describe one unlike the golden bag's."""
        job, golden = joining
        for time_ns, messages in job.released(has_ended):
            if self._bag:
                for name, message in messages.items():
                    self._bag.write(join(job.node, name), time_ns, message)
            if golden and (difference := golden.difference(messages)):
                frame = f"{job.frames - 1} (stamp {read_stamp(messages['regions'])} ns)"
                return f"{job.node}: frame {frame} differs: {difference}"
        if has_ended and golden and (difference := golden.difference_at_end()):
            return f"{job.node}: frame {job.frames} differs: {difference}"
        return ""

    def _name_detours(self) -> None:
        for output in self.files:
            if output.place not in (None, output.path.resolve()):
                warn(f"{output.path} stays as it was; this run's frames are in {output.place}")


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
