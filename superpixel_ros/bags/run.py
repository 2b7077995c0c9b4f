"""One run over a bag: its cameras' frames in the order of recording, and where the answers go."""

import heapq
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import repeat
from posixpath import join
from typing import Any, NamedTuple

from superpixel_ros.bags.golden import Difference, GoldenNode
from superpixel_ros.bags.job import Job
from superpixel_ros.bags.provenance import OutputOrigin
from superpixel_ros.bags.records import output_messages, stats_message
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.writer import BagWriter, OverlayVideo
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.stream.processor import Answer


class CameraPlan(NamedTuple):
    """One camera's part in a run."""

    node: str  # the prefix of its outputs
    job: Job
    origin: OutputOrigin
    golden: GoldenNode | None
    draws_graph: bool


class JoinPlan(NamedTuple):
    """The join's part in a run."""

    job: RigJob
    golden: GoldenNode | None


@dataclass
class BagRun:
    """Answers go to a bag, to a video for each node, and to the comparison with a golden bag."""

    cameras: list[CameraPlan]
    joining: JoinPlan | None
    bag: BagWriter | None
    videos: Mapping[str, OverlayVideo]
    difference: tuple[CameraPlan | JoinPlan, Difference] | None = None  # the first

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
                    self._send_joined(self.joining, self.joining.job.add(camera.node, answer))
            if self.difference or interruption.status:
                return
            yield
        if self.joining:
            self._send_joined(self.joining, self.joining.job.finish())
        plans: list[Any] = [*self.cameras, self.joining]
        for plan in plans:
            if plan and plan.golden:
                self._note(plan, plan.golden.difference_at_end())

    def _send(self, camera: CameraPlan, number: int, answer: Answer) -> None:
        job, stats = camera.job, answer.result.stats
        messages = output_messages(answer.result, answer.header)
        if self.videos:
            self.videos[camera.node].write(answer.overlay(camera.draws_graph))
        if self.bag and stats.work.options.budget_ms:  # Otherwise equal runs write equal bags.
            inputs = job.processor.inputs(answer, job.topics.image)
            messages["stats"] = stats_message(stats, inputs, answer.header)
        self._write(camera.node, answer.frame.time, messages)
        if camera.golden and job.is_comparable:
            self._note(camera, camera.golden.difference(number, messages))

    def _send_joined(self, joining: JoinPlan, graphs: Iterator[dict[str, Any]]) -> None:
        job, golden = joining
        for messages in graphs:
            self._write(job.node, job.time, messages)
            if golden:
                self._note(joining, golden.difference(job.stream.frames - 1, messages))

    def _write(self, node: str, time_ns: int, messages: Mapping[str, Any]) -> None:
        if self.bag:
            for name, message in messages.items():
                self.bag.write(join(node, name), time_ns, message)

    def _note(self, plan: CameraPlan | JoinPlan, difference: Difference | None) -> None:
        if difference and not self.difference:
            self.difference = plan, difference
