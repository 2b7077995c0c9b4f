"""A bag's frames, each with the side inputs that the node would give it in replay."""

from collections.abc import Callable, Iterator

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.topics import CameraTopics
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.settings.parameters import DEPTH_TOLERANCE_MS
from superpixel_ros.stream.side_inputs import SIDE_INPUTS
from superpixel_ros.stream.synchronizer import PairedFrame, Recorded, SideTopic, Synchronizer

# How far reading runs ahead of a frame, for a side input that was recorded after it.
PATIENCE_NS = 1_000_000_000
MOST_WAITING_BYTES = 256 * 2**20
MOST_WAITING_FRAMES = 500


class RecordedSideTopic(SideTopic):
    """A bag knows how many messages are yet to come."""

    def __init__(self, bag: Bag, name: str, topic: str, tolerance_ms: float) -> None:
        most_bytes = MOST_WAITING_BYTES if SIDE_INPUTS[name].is_named_only else 0
        super().__init__(name, topic, True, most_bytes, tolerance_ms)
        self.unread = bag.topics[topic].messages if topic else 0

    def may_deliver(self, frame: PairedFrame, now: int) -> bool:
        return self.unread > 0 and now - frame.time <= PATIENCE_NS


def paired_frames(
    bag: Bag,
    topics: CameraTopics,
    complain: Callable[[str, int, str], None],
    recorded: Callable[[int], Recorded | None] = lambda _stamp: {},
    tolerance_ms: float = DEPTH_TOLERANCE_MS,
) -> Iterator[PairedFrame]:
    """Yield the frames in the order of recording.

    `complain` gets the topic, time and fault of each message that cannot be used.
    `recorded` gives the `~/stats` of each frame in turn, from its stamp, to replay a run.
    """
    sides = [RecordedSideTopic(bag, *each, tolerance_ms) for each in topics.sides.items()]
    side_on = {side.topic: side for side in sides if side.topic}
    waiting = Synchronizer(sides, MOST_WAITING_FRAMES, MOST_WAITING_BYTES)
    for record in bag.records([topics.image, *side_on]):
        try:
            if record.topic == topics.image:
                message = record.message()
                waiting.add(PairedFrame(message, record.time, recorded(read_stamp(message))))
            else:
                side_on[record.topic].unread -= 1
                side_on[record.topic].add(record.message())
        except ValueError as error:
            complain(record.topic, record.time, str(error))
            if record.is_zeroed:
                bag.note(f"{bag.path} has a damaged message on {record.topic}")
        yield from waiting.released(record.time)
    yield from waiting.released(None)
