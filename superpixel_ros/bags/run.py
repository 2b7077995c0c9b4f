"""One run over a bag: its cameras' frames in the order of recording, and where the answers go."""

import heapq
from collections.abc import Iterator, Mapping
from itertools import repeat
from posixpath import join
from typing import Any, NamedTuple

from superpixel_ros.bags.golden import GoldenNode
from superpixel_ros.bags.job import Job
from superpixel_ros.bags.provenance import Origin
from superpixel_ros.bags.records import output_messages, stats_message
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.writer import BagWriter, OverlayVideo
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.stream.processor import Answer

USUAL_NODE = "/superpixels"


class CameraPlan(NamedTuple):
    """One camera's part in a run."""

    node: str  # the prefix of its outputs
    job: Job
    origin: Origin
    golden: GoldenNode | None
    draws_graph: bool


class BagRun:
    """Answers go to a bag, to a video for each node, and to the comparison with a golden bag."""

    def __init__(self, cameras: list[CameraPlan], joining: RigJob | None) -> None:
        self.cameras, self.joining = cameras, joining
        self.bag: BagWriter | None = None
        self.videos: dict[str, OverlayVideo] = {}
        self.difference = ""  # the first
        self.differing: CameraPlan | None = None  # the camera that it is of

    def frames(self, interruption: Interruption) -> Iterator[None]:
        """Work until the end, a signal or a difference, and yield after each frame."""
        for camera in self.cameras:
            segmenter = camera.job.processor.segmenter
            if segmenter.options.budget_ms and not camera.job.run:
                segmenter.warmup()  # or loading kernels would pass for a frame's cost
        streams = [zip(enumerate(each.job.frames()), repeat(each)) for each in self.cameras]
        for (number, frame), camera in heapq.merge(*streams, key=lambda entry: entry[0][1].time):
            if answer := camera.job.answer(number, frame):
                interruption.is_held = True
                self._send(camera, number, answer)
                if self.joining:
                    self._send_joined(self.joining, self.joining.add(camera.node, answer))
            if self.difference or interruption.status:
                return
            yield
        if self.joining:
            self._send_joined(self.joining, self.joining.finish())
        for plan in filter(None, (*self.cameras, self.joining)):
            self._note(plan, plan.golden.difference_at_end() if plan.golden else "")

    def _send(self, camera: CameraPlan, number: int, answer: Answer) -> None:
        job, stats = camera.job, answer.result.stats
        messages = output_messages(answer.result, answer.header)
        if self.videos:
            self.videos[camera.node].write(answer.overlay(camera.draws_graph))
        if self.bag and stats.work.options.budget_ms:  # Otherwise equal runs write equal bags.
            inputs = job.processor.inputs(answer, job.image)
            messages["stats"] = stats_message(stats, inputs, answer.header)
        self._write(camera.node, answer.frame.time, messages)
        if camera.golden and job.is_comparable:
            self._note(camera, camera.golden.difference(number, messages))

    def _send_joined(self, rig: RigJob, graphs: Iterator[dict[str, Any]]) -> None:
        for messages in graphs:
            self._write(rig.node, rig.time, messages)
            if rig.golden:
                self._note(rig, rig.golden.difference(rig.stream.frames - 1, messages))

    def _write(self, node: str, time_ns: int, messages: Mapping[str, Any]) -> None:
        if self.bag:
            for name, message in messages.items():
                self.bag.write(join(node, name), time_ns, message)

    def _note(self, plan: CameraPlan | RigJob, difference: str) -> None:
        if difference and not self.difference:
            self.differing = plan if isinstance(plan, CameraPlan) else None
            name = self.differing.job.image if self.differing else plan.node
            is_alone = len(self.cameras) == 1 and not self.joining
            self.difference = difference if is_alone else f"{name}: {difference}"
