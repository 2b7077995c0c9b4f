"""Where the answers of `superpixels bag` go."""

import argparse
from contextlib import ExitStack
from pathlib import Path
from posixpath import join
from typing import Any

from superpixel_ros.bags.paths import storage_files
from superpixel_ros.bags.provenance import custom_data
from superpixel_ros.bags.records import output_messages, stats_message
from superpixel_ros.bags.writer import BagWriter, OverlayVideo, frame_rate
from superpixel_ros.cli.bag_plan import USUAL_NODE, CameraPlan
from superpixel_ros.cli.bag_rig import JoinPlan
from superpixel_ros.cli.flags import warn
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.io.staging import lies_in
from superpixel_ros.stream.processor import ProcessedFrame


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
