"""The node in a process of its own: latency, rest and start-up."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from sensor_msgs.msg import Image, Temperature

from benchmarks.frames import FULL_HD, VGA, Size, data_parser, timing_frames
from benchmarks.relay import GRAPH, REGIONS
from benchmarks.tables import print_table
from benchmarks.timing import interleaved_ms
from superpixel_ros import Segmenter
from superpixel_ros.io.messages import read_stamp
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.node.demand import IDLE_S
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.pairing import GraphPairer
from testbed.process import NODE
from testbed.session import COMPILE_TIMEOUT_S, Session, frame, header

RELAY = (sys.executable, "-m", "benchmarks.relay")
CONSUMER = (sys.executable, "-m", "benchmarks.consumer")
TYPES = {**MESSAGE_TYPES, "latency": Temperature}
IDLE_HZ, IDLE_FRAMES = 15, 120
PERIOD_S = {VGA: 1 / 60, FULL_HD: 1 / 30}
FRAMES = 200  # for each figure
SETTLING = 10  # frames


class Link:
    """A camera for one node, and a reader of its outputs. The first output is the one awaited."""

    def __init__(self, session: Session, node: str, topic: str, outputs: tuple[str, ...]) -> None:
        self._session = session
        self._camera = session.probe.create_publisher(Image, topic, 5)
        self._answers: dict[int, tuple[float, object]] = {}
        for name in outputs:
            callback = self._receive if name == outputs[0] else lambda _message: None
            session.probe.create_subscription(TYPES[name], f"{node}/{name}", callback, 5)

    def send(self, message: Image, period_s: float) -> tuple[float, object] | None:
        """Stamp and publish a frame. Return its latency in ms and its answer, after the period."""
        due, stamp = time.monotonic() + period_s, time.monotonic_ns()
        message.header = header(stamp)
        self._answers.clear()
        self._camera.publish(message)
        self._session.spin(period_s + 0.1, lambda: stamp in self._answers)
        self._session.spin(due - time.monotonic())
        return self._answers.get(stamp)

    def await_answer(self, message: Image) -> None:
        self._session.wait_for(lambda: self.send(message, 0), COMPILE_TIMEOUT_S)

    def _receive(self, message: object) -> None:
        stamp = read_stamp(message)
        self._answers[stamp] = (time.monotonic_ns() - stamp) / 1e6, message


def latency_row(data: Path, size: Size, graph: bool) -> list[object]:
    images, outputs = timing_frames(data, size), GRAPH if graph else GRAPH[:1]
    messages = [frame(image) for image in images]
    with Session() as session:
        session.start(n_segments=REGIONS, budget_ms=0), session.start(RELAY)
        links = (
            Link(session, "superpixels", "image", outputs),
            Link(session, "relay", "relay/image", outputs),
        )
        for link in links:
            link.await_answer(messages[0])
        answers = [
            [link.send(message, PERIOD_S[size]) for link in links]
            for message in islice(cycle(messages), SETTLING + FRAMES)
        ][SETTLING:]
    ours, relay = ([each[0] for each in column if each] for column in zip(*answers, strict=True))
    segmenter = Segmenter(n_segments=REGIONS, graph=graph)
    library = interleaved_ms({"": segmenter}, images, FRAMES // len(images))[""]
    ours_ms, relay_ms, library_ms = (np.percentile(x, (50, 99)) for x in (ours, relay, library))
    return [
        "{}×{}".format(*size),
        "labels and graph" if graph else "labels",
        *("{:.2f} / {:.2f}".format(*each) for each in (ours_ms, relay_ms, library_ms)),
        "{:.2f} / {:.2f}".format(*(ours_ms - relay_ms) / library_ms),
        FRAMES - len(ours),
    ]


def callback_row(data: Path, size: Size) -> list[object]:
    images, segmenter = timing_frames(data, size), Segmenter(n_segments=REGIONS)
    messages, answers, paced_ms = [frame(image) for image in images], [], []
    with Session() as session:
        for command in NODE, (*CONSUMER, "client"), (*CONSUMER, "in_process"):
            session.start(command, n_segments=REGIONS, budget_ms=0)
        links = (
            Link(session, "client", "image", ("latency",)),
            Link(session, "in_process", "in_process/image", ("latency",)),
        )
        for link in links:
            link.await_answer(messages[0])
        for image, message in islice(
            cycle(zip(images, messages, strict=True)), SETTLING + FRAMES // 2
        ):
            answers.append([link.send(message, PERIOD_S[size]) for link in links])
            paced_ms.append(segmenter(image).stats.elapsed_ms)  # with caches as cold as theirs
    client_ms, in_process_ms = (
        np.median([each[1].temperature for each in column if each])
        for column in zip(*answers[SETTLING:], strict=True)
    )
    looped_ms = interleaved_ms({"": segmenter}, images, FRAMES // len(images))[""]
    library_ms = np.array([np.median(paced_ms[SETTLING:]), np.median(looped_ms)])
    return [
        "{}×{}".format(*size),
        client_ms,
        in_process_ms,
        *("{:.2f} / {:.2f}".format(*each) for each in (library_ms, in_process_ms / library_ms)),
        sum(each.count(None) for each in answers[SETTLING:]),
    ]


def pairing_row(data: Path, size: Size) -> list[object]:
    segmenter, pairer, times = Segmenter(n_segments=REGIONS), GraphPairer(10), []
    for stamp, image in enumerate(islice(cycle(timing_frames(data, size)), FRAMES // 4), 1):
        started, result, segmented = time.thread_time(), segmenter(image), time.thread_time()
        for part in GRAPH:
            pairer.add(part, stamp, getattr(result, part))
        times.append((segmented - started, time.thread_time() - segmented))
    frame_ms, pairing_ms = 1000 * np.median(times, axis=0)
    return ["{}×{}".format(*size), frame_ms, pairing_ms, f"{pairing_ms / frame_ms:.1%}"]


def cpu_s(process: subprocess.Popen) -> float:
    """Return the user and system time of all its threads."""
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def idle_share(data: Path) -> float:
    message = frame(timing_frames(data, FULL_HD)[0])
    with Session() as session:
        node, camera = session.start_ready(), session.publisher(qos=5)

        def stream(count: int) -> np.ndarray:
            for _ in range(count):
                due = time.monotonic() + 1 / IDLE_HZ
                camera.publish(message)
                time.sleep(max(due - time.monotonic(), 0))
            return np.array([cpu_s(node.popen), time.monotonic()])

        before = stream(round(2 * IDLE_S * IDLE_HZ))
        used_s, passed_s = stream(IDLE_FRAMES) - before
        return used_s / passed_s


def first_answer_s(data: Path, environment: dict[str, str]) -> float:
    message = frame(timing_frames(data, VGA)[0])
    with Session() as session:
        link, started = Link(session, "superpixels", "image", GRAPH), time.monotonic()
        session.start(NODE, environment)
        link.await_answer(message)
        return time.monotonic() - started


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--quick", action="store_true", help="Only the first three tables.")
    arguments = parser.parse_args()
    data = arguments.data
    keep_freed_memory()
    Segmenter().warmup()
    print_table(
        "Camera stamp to the user's callback: plant, 1000 regions, no deadline; median ms",
        ("Size", "Node and client", "In process", "Library, paced / looped", "Ratios", "Lost"),
        (callback_row(data, size) for size in (VGA, FULL_HD)),
    )
    print_table(
        "The client's pairing with distinct stamps; median CPU ms",
        ("Size", "Segmenting", "Pairing", "Share"),
        (pairing_row(data, size) for size in (VGA, FULL_HD)),
    )
    print_table(
        f"A node that nobody listens to, beside a 1080p camera at {IDLE_HZ} Hz",
        ("Share of a core",),
        [[f"{idle_share(data):.1%}"]],
    )
    if arguments.quick:
        return
    print_table(
        "Camera stamp to labels received: plant, 1000 regions, no deadline; ms at p50 / p99",
        ("Size", "Outputs read", "Node", "Relay", "Library", "(Node − relay) / library", "Lost"),
        (latency_row(data, size, graph) for size in (VGA, FULL_HD) for graph in (False, True)),
    )
    with tempfile.TemporaryDirectory() as empty:
        caches = {"Warm": {}, "Empty": {"NUMBA_CACHE_DIR": empty}}
        print_table(
            "From starting the node to its first answer",
            ("Compile cache", "Seconds"),
            ((name, first_answer_s(data, changed)) for name, changed in caches.items()),
        )


if __name__ == "__main__":
    main()
