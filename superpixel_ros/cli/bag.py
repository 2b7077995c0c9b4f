"""`superpixels bag`: segment a bag into a new bag, or check it, and report."""

import argparse
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from superpixel_ros.bags.golden import GoldenBag
from superpixel_ros.bags.job import Job
from superpixel_ros.bags.paths import storage_files
from superpixel_ros.bags.provenance import differences, repeatable
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.run import USUAL_NODE, BagRun, CameraPlan
from superpixel_ros.bags.writer import STORAGES, BagWriter, OverlayVideo, frame_rate
from superpixel_ros.cli.bag_plan import plan_cameras, plan_join
from superpixel_ros.cli.flags import add_option_flags, flag_name, node_name, progress, warn
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.io.staging import lies_in
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS
from superpixel_ros.stream.processor import NO_KEY_FRAME

PER_CAMERA_SYNTAX: dict[str, Any] = {"action": "append", "default": []}
INEXACT = {  # why a replay's frames are not, or may not be, those of the node
    "inexact": "is not exact: {} frames have other labels than the node gave them; its "
    "version, its files or the transport of its frames differed",
    "guessed": "may not be exact: {} frames were matched by time, since stamps repeat and "
    "its ~/stats are of a release that wrote no checksums",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, add_path = parser.add_argument, partial(parser.add_argument, type=Path)
    add_path("input", metavar="IN", help="A ROS 2 or ROS 1 bag: a folder or a bare file.")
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
        add(flag_name(name), metavar="TOPIC", help=described, **PER_CAMERA_SYNTAX)
    add_path("--replay-from", metavar="BAG", help="Take ~/stats from this bag, not from IN.")
    add("--no-replay", action="store_true", help="Segment afresh, though a bag holds ~/stats.")
    prefix = f"The outputs' prefix: {USUAL_NODE}, in each camera's namespace if there are several."
    add("--node", type=node_name, metavar="NODE", help=prefix, **PER_CAMERA_SYNTAX)
    add("--storage", choices=STORAGES, default="mcap", help="Of OUT_BAG. Default: %(default)s.")
    add("--compress", action="store_true", help="Compress OUT_BAG with zstd.")
    add("--overwrite", action="store_true", help="Replace earlier outputs.")
    node_only = "calibration", "depth_tolerance_ms", "depth_aligned", "overlay_graph"
    add_option_flags(parser, *node_only, **dict.fromkeys(SIDE_FILES, PER_CAMERA_SYNTAX))


def run(arguments: argparse.Namespace) -> int:
    if not (arguments.output or arguments.check or arguments.video):
        raise ValueError("nothing to do; give -o OUT_BAG, --check GOLDEN or --video FILE")
    with Interruption() as interruption, ExitStack() as files:
        paths = dict.fromkeys((arguments.input, arguments.check, arguments.replay_from))
        bags = {path: files.enter_context(Bag(path)) for path in paths if path}
        golden = GoldenBag(bags[arguments.check]) if arguments.check else None
        bag, rig = bags[arguments.input], arguments.rig and plan_rig(arguments.rig)
        cameras = plan_cameras(arguments, rig, bag, golden, bags.get(arguments.replay_from))
        work = BagRun(cameras, plan_join(rig, bag, golden))
        cv2.setNumThreads(max(each.job.processor.segmenter.options.threads for each in cameras))
        open_outputs(arguments, list(bags), work, files)
        total = sum(bag.topics[each.job.image].messages for each in cameras)
        started = time.monotonic()
        deque(progress(work.frames(interruption), total), maxlen=0)
        seconds, status = time.monotonic() - started, interruption.status
        damage = [line for each in bags.values() for line in each.damage]
        faults = [f"{line}; only whole messages were read" for line in damage]
        faults += ["interrupted; the outputs hold the frames so far"] if status else failures(work)
        for output in filter(None, (work.bag, *work.videos.values())):
            output.is_complete = not faults

    for camera in cameras:
        print_summary(camera.job, seconds)
    if work.joining:
        print(rig_summary(work.joining))
    for line in faults:
        warn(line)
    if golden and not faults:
        print(verdict(work))
    return status or int(bool(faults))


def open_outputs(
    arguments: argparse.Namespace, read: list[Path], work: BagRun, files: ExitStack
) -> None:
    """Give a run its outputs, or raise a ValueError if one would replace an input or another."""
    bag, videos = arguments.output, video_paths(arguments.video, work.cameras)
    for source, output in product(read, filter(None, (bag, *videos))):
        if any(lies_in(file, output) for file in storage_files(source)):
            raise ValueError(f"{source} is being read, so the output cannot be {output}")
    if bag and any(lies_in(video, bag) or lies_in(bag, video) for video in videos):
        raise ValueError(f"put the video beside {bag}, not inside the bag")
    if bag:
        settings = arguments.storage, arguments.compress, arguments.overwrite
        origins = {camera.node: camera.origin for camera in work.cameras}
        work.bag = files.enter_context(BagWriter(bag, *settings, origins))
    for (node, job, *_), path in zip(work.cameras, videos, strict=False):
        rate = frame_rate(job.bag, job.image)
        work.videos[node] = files.enter_context(OverlayVideo(path, rate, arguments.overwrite))


def video_paths(video: Path | None, cameras: list[CameraPlan]) -> list[Path]:
    """Return each camera's video. Among several, `film.mp4` is `film_front.mp4` for `/front`."""
    if video is None or len(cameras) == 1:
        return [video] if video else []
    names = [(x.node.removesuffix(USUAL_NODE) or USUAL_NODE).replace("/", "_") for x in cameras]
    if len(set(map(str.casefold, names))) < len(names):
        raise ValueError("the videos of two cameras would share a name; see --node")
    return [video.with_stem(video.stem + name) for name in names]


def print_summary(job: Job, seconds: float) -> None:
    counts, frames, sides = job.counts, len(job.times_ms), job.topics
    lens = job.processor.settings["calibration_file"] or sides["camera_info"]
    described = {
        "dropped by the node": counts["dropped"],
        "unrecorded": counts["unrecorded"] + (job.run.without_frame if job.run else 0),
        NO_KEY_FRAME: counts["before_key"],
        "cut by the deadline": counts["cut"],
        f"with camera info from {lens}": counts["with_camera"],
        f"with NaN bearings from an unusable calibration on {lens}": counts["without_bearings"],
        "masked": counts["with_mask"],
        f"with depth from {sides['depth']}": counts["with_depth"],
        "in colour alone for lack of depth": job.processor.counts["frames_without_depth"],
    }
    details = "".join(f", {count} {what}" for what, count in described.items() if count)
    print(f"{job.image}: {frames} frames segmented, {counts['skipped']} skipped{details}.")
    if frames:  # The first ones wait for the kernels to load.
        median, p99 = np.percentile(job.times_ms[2:] or job.times_ms[-1:], (50, 99))
        each = f"segmenting took {median:.2f} ms at the median and {p99:.2f} ms at p99"
        print(f"{seconds:.2f} s in all, {frames / seconds:.1f} frames/s; {each}.")
    for name in filter(counts.get, INEXACT):
        warn(f"the replay of {job.image} {INEXACT[name].format(counts[name])}")


def rig_summary(job: RigJob) -> str:
    stream = job.stream
    absences = {name: stream.frames - stream.joined[name] for name in stream.names}
    details = "".join(f", {count} without {name}" for name, count in absences.items() if count)
    return f"{job.node}: {stream.frames} frames joined{details}."


def failures(run: BagRun) -> list[str]:
    """Say why a run that has reached its end, or a difference, has failed."""
    if run.difference:
        return [run.difference, *(likely_causes(run.differing) if run.differing else ())]
    lines = []
    for _, job, _, golden, _ in run.cameras:
        if golden and (lost := job.counts["unreplayed"]):
            lines.append(f"{lost} frames that the node answered could not be replayed or checked")
        if golden and job.counts["inexact"]:
            lines.append(f"not every frame on {job.image} equals what its ~/stats record")
        if not job.times_ms:
            lines.append(f"no frame was segmented on {job.image}")
    return lines + ["no frame was joined"] * bool(run.joining and not run.joining.stream.frames)


def verdict(run: BagRun) -> str:
    """Say what a check that passed has compared."""
    checked = [(camera.job, camera.golden) for camera in run.cameras if camera.golden]
    line = f"Every frame equals {checked[0][1].bag.path}"
    compared = sum(golden.compared for _, golden in checked)
    if lost := sum(
        max(job.counts["before_key"], golden.unmatched)
        for job, golden in checked
        if job.run and job.run.first_work.options.temporal
    ):
        return (
            f"{line} where it could be replayed: {compared} frames. "
            f"{lost} could not be, as tracking needs a key frame after each gap in the recording."
        )
    rest = sum(
        max(len(job.times_ms) - golden.compared, golden.unmatched, job.counts["unrecorded"])
        for job, golden in checked
    )
    if run.joining and (rig := run.joining.golden):
        rest += max(rig.frames - rig.compared, rig.unmatched)
    if rest:
        return f"{line} where all topics were recorded: {compared} frames. The rest are unrecorded."
    return f"{line}."


def likely_causes(camera: CameraPlan) -> Iterator[str]:
    """Say what was different about the run that made the golden bag."""
    assert camera.golden
    path, theirs = camera.golden.bag.path, camera.golden.origin
    if theirs is None:
        cure = "give its options, or make it again if an earlier version made it"
        yield f"{path} does not hold its options or its labels version; {cure}"
        return
    if note := version_note(theirs["labels_version"]):
        yield f"{path}: {note}"
    then, now = repeatable(theirs), repeatable(camera.origin)
    models = theirs["model_checksum"], camera.origin["model_checksum"]
    if then["classifier"] and now["classifier"] and models[0] != models[1]:
        yield f"{path} was made with another model"
    if changes := [f"{x} {then[x]!r} (now {now[x]!r})" for x in differences(then, now)]:
        yield f"{path} was made with {', '.join(changes)}"
    if theirs["options"].get("budget_ms") and not camera.job.run:
        yield f"a deadline shaped {camera.golden.node}/labels; add --replay-from {path} to redo it"
