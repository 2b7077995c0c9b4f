"""The loop around one camera's stream, on any node: ours, or a user's."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from threading import Event, RLock
from typing import Any

from rclpy.node import Node

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.result import Stats
from superpixel_ros.ros.endpoints import POLL_S, Throttle, retire, steady_timer
from superpixel_ros.ros.node.demand import Demand, RateLimit, ThreadPriority
from superpixel_ros.ros.node.diagnostics import INACTIVE, NO_LISTENERS, REPORT_S, Diagnostics
from superpixel_ros.ros.node.inputs import input_topics, subscribe
from superpixel_ros.ros.node.outputs import Publishers
from superpixel_ros.ros.node.parameters import on_change
from superpixel_ros.ros.process import warm_up
from superpixel_ros.ros.subscription import (
    MatchingSubscription,
    Sent,
    in_order_of_sending,
    transforms_input,
)
from superpixel_ros.settings.parameters import READY, is_replay
from superpixel_ros.settings.topics import STATIC_TRANSFORMS
from superpixel_ros.stream.camera import Stream
from superpixel_ros.stream.processor import Answer, Fault, PairedFrame

PAUSED_POLL_S = 0.2  # Waking the executor is nearly all that a paused node costs.
WAIT_STEP_S = 0.01  # how often a frame that waits for a side input looks at the clock


class CameraLoop:
    """Gives `node` the inputs, outputs and diagnostics that its declared `settings` call for.

    `topics` renames inputs. `listener` gets each answer, after the outputs that the budget covers.
    `stopping` ends a compilation early.
    """

    def __init__(
        self,
        node: Node,
        settings: dict[str, Any],
        ros_arguments: Sequence[str],
        topics: Mapping[str, str],
        listener: Callable[[Answer, Stats], None] | None = None,
        stopping: Event | None = None,
    ) -> None:
        self._node, self._settings, self._listener = node, settings, listener
        self._is_replay, self._is_active = is_replay(settings), settings["autostart"]
        self._demand, self._rate_limit = Demand(), RateLimit()
        self._lock, self._is_closed = RLock(), False  # A user's thread may pause or close us.
        self._throttle = Throttle(node.get_logger())
        self._topics = input_topics(node, settings, ros_arguments, topics)
        resolved = {name: node.resolve_topic_name(topic) for name, topic in self._topics.items()}
        self._stream = Stream(settings, resolved)
        self._processor = self._stream.processor
        self._outputs = Publishers(node, settings, self._throttle)
        warm_up(self._processor.segmenter.warmup, node.get_logger(), stopping or Event())
        self._diagnostics = Diagnostics(node, settings, self._stream)
        self._priority = ThreadPriority(settings["thread_priority"])
        self._priority.claim()  # only now, or compiling would starve the robot's other work
        self._diagnostics.refusal = self._priority.refusal
        if self._priority.refusal:
            node.get_logger().warning(self._priority.refusal)
        self._next_turn = node.create_guard_condition(self._turn)
        self._wait_timer = steady_timer(node, WAIT_STEP_S, self._turn)
        self._poll_timer = steady_timer(node, POLL_S, self._poll)
        self._report_timer = steady_timer(node, REPORT_S, self._report)
        self._inputs: dict[str, MatchingSubscription] = {}
        if "depth" in self._topics:
            with suppress(ModuleNotFoundError):  # Without tf2_msgs, nobody here publishes any.
                store = self._processor.transforms.add
                self._inputs["transforms"] = transforms_input(node, STATIC_TRANSFORMS, store)
        for name in self._topics:
            self._subscribe(name)
        self._stop_watching_parameters = on_change(node, self._apply)
        self._poll()
        later = "" if self._is_active else ", once activated"
        node.get_logger().info(f"{READY} on {self._stream.topic}{later}")

    def set_active(self, is_active: bool) -> None:
        """While it is not active, the loop takes no frames and reports only that."""
        with self._lock:
            self._is_active, self._demand = is_active, Demand()
            self._follow_demand()

    def close(self) -> None:
        """Take everything off the node again."""
        with self._lock:
            if self._is_closed:
                return
            self._diagnostics.close(self._inputs["image"])
            self.set_active(False)
            for subscription in self._inputs.values():
                subscription.close()
            for timer in self._wait_timer, self._poll_timer, self._report_timer:
                timer.cancel()
                retire(timer, self._node.destroy_timer)
            retire(self._next_turn, self._node.destroy_guard_condition)
            self._stop_watching_parameters()
            self._outputs.close()
            self._priority.release()
            self._is_closed = True

    def _receive(self, name: str, message: Any) -> None:
        self._turn([(self._inputs[name].sent_ns, name, message)])

    def _turn(self, received: Sequence[Sent] = ()) -> None:
        """Answer one frame at most, so that timers and parameters get their turn between two."""
        with self._lock:
            if self._is_closed:
                return
            began, answered = time.monotonic_ns(), None
            self._collect(received)
            if frame := next(self._stream.paired(began), None):
                answered = self._answer(frame)
                if self._settings["queue_depth"] > 1:
                    self._collect()  # or the executor would take some, out of their order
            if not received:
                self._outputs.draw_if_due(is_idle=frame is None)
            if self._stream.is_ready or self._outputs.undrawn:
                self._next_turn.trigger()
            if self._stream.is_waiting == self._wait_timer.is_canceled():
                (self._wait_timer.reset if self._stream.is_waiting else self._wait_timer.cancel)()
        if answered and self._listener:
            self._listener(*answered)
        self._processor.counts["busy_ns"] += time.monotonic_ns() - began

    def _collect(self, received: Sequence[Sent] = ()) -> None:
        """Give the stream all that has come, in the order of sending, so that it bounds memory."""
        # The executor has served the shallow queues already, if it has just given us a message.
        is_served = received and self._settings["queue_depth"] == 1
        inputs = {x: self._inputs[x] for x in self._topics if x == "depth" or not is_served}
        has_looked = not self._settings["pair_by_stamp"]
        for _, name, message in in_order_of_sending(inputs, received):
            self._diagnostics.stamps[name].append(read_stamp(message))
            if name == "image" and not self._is_wanted():
                continue
            if name == "image" and not has_looked:  # A player's topics all begin at once.
                has_looked = True
                self._look_for_publishers(only_absent=True)
            if fault := self._stream.add(name, message, time.monotonic_ns()):
                self._throttle.warn(*fault)
            self._processor.counts["dropped"] += self._stream.drop_overflow()
        if self._stream.room is not None:  # Frames are lost anyway, so resubscribing costs little.
            self._inputs["image"].limit_queue(max(self._stream.room // 2, 1))
            self._stream.room = None

    def _is_wanted(self) -> bool:
        self._processor.counts["arrived"] += 1
        self._processor.counts["unreceived"] += self._inputs["image"].skipped
        if self._is_replay:  # It skips nothing, as each frame leaves state for the next.
            return True
        if not self._has_listeners():
            self._demand.frame_went_unused(time.monotonic())
            return False
        rate_hz = self._settings["max_rate_hz"]
        return not rate_hz or self._rate_limit.admits(time.monotonic(), rate_hz)

    def _answer(self, frame: PairedFrame) -> tuple[Answer, Stats] | None:
        segmenter, topic = self._processor.segmenter, self._stream.topic
        if (graph := self._needs_graph()) != segmenter.options.graph:
            segmenter.configure(graph=graph)
        self._diagnostics.taken = read_stamp(frame.message), self._node.get_clock().now()
        if self._settings["thread_priority"]:  # An executor may have several threads.
            self._priority.claim()
        began_ns, cpu_ns = time.monotonic_ns(), time.thread_time_ns()
        answer = self._processor.process(frame, topic)
        if isinstance(answer, Fault):
            self._throttle.warn(*answer)
            return None
        self._outputs.publish_result(answer.header, answer.result)
        stats = segmenter.delivered(answer.result)
        self._processor.counts["wall_ns"] += time.monotonic_ns() - began_ns
        self._processor.counts["cpu_ns"] += time.thread_time_ns() - cpu_ns
        self._diagnostics.times_ms.append(stats.elapsed_ms)
        self._processor.counts["overruns"] += stats.overran
        self._processor.counts["hurried"] += stats.overran or stats.stopped_by == "deadline"
        if self._outputs.has_subscribers("stats"):
            self._outputs.publish_stats(answer.header, stats, self._processor.inputs(answer, topic))
        self._outputs.offer_views(answer)
        for fault in answer.faults:
            self._throttle.warn(*fault)
        return answer, stats

    def _needs_graph(self) -> bool:
        keeps_state = self._is_replay or self._processor.segmenter.options.temporal
        is_read = self._listener is not None or self._outputs.has_graph_subscribers()
        return self._settings["graph"] and (keeps_state or is_read)

    def _has_listeners(self) -> bool:
        return self._listener is not None or self._outputs.has_subscribers()

    def _subscribe(self, name: str) -> None:
        receive = partial(self._receive, name)
        self._inputs[name] = subscribe(
            self._node, self._settings, name, self._topics[name], receive
        )
        if name == "image":
            self._stream.topic = self._inputs[name].topic

    def _look_for_publishers(self, only_absent: bool = False) -> None:
        for name, subscription in self._inputs.items():
            if not (only_absent and subscription.publishers):
                subscription.follow()
            if subscription.publishers and name in self._stream.sides:
                self._stream.sides[name].is_expected = True

    def _follow_demand(self) -> None:
        """Leave or rejoin the image and depth. The others may be sent only once, so they stay."""
        image = self._inputs["image"]
        publishers = [each.endpoint_gid for each in image.publishers]
        is_needed = self._is_replay or self._has_listeners()
        is_idle = self._demand.is_idle(time.monotonic(), is_needed, publishers)
        if (is_paused := is_idle or not self._is_active) == image.is_closed or self._is_closed:
            return
        for name in self._inputs.keys() & {"image", "depth"}:
            (self._inputs[name].close if is_paused else self._inputs[name].reopen)()
        list(self._stream.paired(None))  # These would be stale by the time that it resumes.
        self._diagnostics.stamps.clear()
        self._poll_timer.timer_period_ns = round(1e9 * (PAUSED_POLL_S if is_paused else POLL_S))

    def _poll(self) -> None:
        with self._lock:
            if not self._inputs["image"].is_closed:
                self._look_for_publishers()
            self._follow_demand()

    def _report(self) -> None:
        with self._lock:
            if self._is_closed:
                return
            if self._inputs["image"].is_closed:
                self._look_for_publishers()
            idle_reason = "" if self._has_listeners() else NO_LISTENERS
            self._diagnostics.report(
                self._inputs["image"], idle_reason if self._is_active else INACTIVE
            )

    def _apply(self, changes: dict[str, Any]) -> None:
        """Take up all of these parameters or, with a ValueError, none."""
        with self._lock:
            changes |= self._processor.configure(changes)
            self._settings.update(changes)
            self._is_replay = is_replay(self._settings)
            if changes.keys() & {"image_transport", "input_reliability"}:
                self._inputs["image"].close()
                self._subscribe("image")
                self._follow_demand()
