"""Each feature's time per frame through the library, the node and `superpixels bag`."""

import json
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from sensor_msgs.msg import CameraInfo

from benchmarks.depth import load_set
from benchmarks.frames import FULL_HD, Size, data_parser, load_frames, read_frame, resized
from benchmarks.node import SETTLING, cpu_s
from benchmarks.offline import REGIONS, run_here, words_for
from benchmarks.relay import GRAPH
from benchmarks.tables import print_table
from superpixel_ros import Rig, Segmenter
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays
from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.rig_node import RIG_TYPES
from superpixel_ros.settings.parameter_files import NODE_NAME
from testbed.camera_bag import Entry, calibration_entry, image_entry, write_bag
from testbed.footage import panned, turned
from testbed.process import NODE, RIG_NODE, Process
from testbed.rigs import look, ring
from testbed.session import TIMEOUT_S, Session, frame, header

SIZES = (320, 240), FULL_HD
FEATURES: dict[str, dict[str, Any]] = {
    "plain": {},
    "depth": {"use_depth": True},
    "attention": {},
    "temporal": {"temporal": True},
    "line_width": {"line_width": 8},
    "merge_threshold": {"merge_threshold": 0.03},
    "dual fisheye": {"projection": "dual_fisheye"},
}
VIEWS = 6  # of each picture, which are played forth and back
PERIOD_NS = 33_000_000
Shot = dict[str, np.ndarray]  # one moment's images by topic, or by camera


class Case(NamedTuple):
    shots: list[Shot]
    count: int  # frames to time

    def played(self, count: int) -> Iterator[Shot]:
        loop = self.shots + self.shots[-2:0:-1]
        return (loop[index % len(loop)] for index in range(count))


def moving(picture: np.ndarray, size: Size, interpolation: int | None = None) -> list[np.ndarray]:
    """Return the views of a camera that pans by the same share of any size."""
    step = size[0] // 160
    wide = size[0] + step * (VIEWS - 1), size[1]
    if interpolation is None:
        picture = resized(picture, wide)
    else:
        picture = cv2.resize(picture, wide, interpolation=interpolation)
    return [view.copy() for view in panned(picture, 0, step, VIEWS)]


def shots_of(data: Path, feature: str, size: Size) -> list[Shot]:
    if feature == "depth":
        image, depth, _ = load_set(data / "rgbd", "nyu_0001")[0]
        films = {
            "depth": moving(depth, size, cv2.INTER_NEAREST),
            "image": moving(image, size, cv2.INTER_CUBIC),
        }
    elif feature == "dual fisheye":
        picture = read_frame(data / "rig/dual_fisheye/raw_gear360.jpg")
        films = {"image": [resized(picture, (size[0], size[0] // 2))]}  # two circles need 2:1
    else:
        films = {"image": moving(load_frames(data / "highres", limit=1)[0], size)}
    if feature == "attention":  # new in each frame and at full size, as a detector's would be
        films = {"attention": [image[..., 2].copy() for image in films["image"]]} | films
    return [dict(zip(films, views, strict=True)) for views in zip(*films.values(), strict=True)]


def timed_ms(call: Callable[[], object]) -> np.ndarray:
    """Return wall-clock and CPU time."""
    started = time.perf_counter(), time.process_time()
    call()
    return 1000 * np.subtract((time.perf_counter(), time.process_time()), started)


def library_ms(call: Callable[[Any], object], case: Case) -> np.ndarray:
    times = [timed_ms(partial(call, shot)) for shot in case.played(SETTLING + case.count)]
    return np.mean(times[SETTLING:], axis=0)


def round_trip_ms(
    session: Session, nodes: list[Process], source: str, case: Case, messages: Callable[[Shot], Any]
) -> tuple[np.ndarray, dict[str, str]]:
    """Return the ms until all outputs have come and the nodes' CPU ms, and the last stats."""
    types = RIG_TYPES if source == "rig" else MESSAGE_TYPES
    names = [name for name in ("stats", *GRAPH) if name in types]
    outputs = [session.collect(f"{source}/{name}", types[name]) for name in names]
    publishers = {x: session.publisher(x, type(y), 5) for x, y in messages(case.shots[0]).items()}

    def answer(shot: Shot, patience_s: float = TIMEOUT_S) -> float | None:
        built, stamp = messages(shot), time.monotonic_ns()
        for output in outputs:
            output.clear()
        for topic, message in built.items():
            message.header = header(stamp)
            publishers[topic].publish(message)
        if session.spin(patience_s, lambda: all(x and read_stamp(x[-1]) == stamp for x in outputs)):
            return (time.monotonic_ns() - stamp) / 1e6
        return None

    session.wait_for(lambda: answer(case.shots[0], 2.0))  # until all have found each other
    played = case.played(SETTLING + case.count)
    times = np.array([(answer(x), sum(cpu_s(node.popen) for node in nodes)) for x in played], float)
    means = times[SETTLING:, 0].mean(), 1000 * np.diff(times[SETTLING - 1 :, 1]).mean()
    return np.array(means), read_values(outputs[0][-1])


def node_ms(options: dict[str, Any], case: Case) -> np.ndarray:
    def messages(shot: Shot) -> dict[str, Any]:
        return {topic: frame(image) for topic, image in shot.items()}

    with Session() as session:
        node = session.start_ready(n_segments=REGIONS, budget_ms=0, **options)
        times, stats = round_trip_ms(session, [node], NODE_NAME, case, messages)
    if unused := [x for x in case.shots[0] if x != "image" and not stats[f"{x}_stamp"]]:
        raise RuntimeError(f"the node did not use {unused}, so its time says nothing")
    return times


def rig_nodes_ms(file: Path, lens: dict[str, Any], case: Case) -> np.ndarray:
    """Time a node for each camera and the joining node, for a frame of the rig."""

    def messages(shot: Shot) -> dict[str, Any]:
        infos = {f"{name}/camera_info": CameraInfo(**lens) for name in shot}
        return infos | {f"{name}/image": frame(image) for name, image in shot.items()}

    with Session() as session:
        places = (("--ros-args", "-r", f"__ns:={session.namespace}/{x}") for x in case.shots[0])
        nodes = [session.start((*NODE, *x), n_segments=REGIONS, budget_ms=0) for x in places]
        nodes.append(session.start(RIG_NODE, rig=file))
        times, stats = round_trip_ms(session, nodes, "rig", case, messages)
    if len(set(stats.values())) > 1:
        raise RuntimeError(f"the rig's frame lacks a camera, so its time says nothing: {stats}")
    return times


def bag_ms(case: Case, entries: Callable[[Shot, int], list[Entry]], *flags: str) -> np.ndarray:
    """Subtract a short bag's time from a longer one's, which leaves out start-up."""
    times = []
    for count in 2, 2, 2 + case.count:  # The first run loads modules and kernels.
        with tempfile.TemporaryDirectory() as folder:
            shots = enumerate(case.played(count), 1)
            recorded = (entry for n, shot in shots for entry in entries(shot, n * PERIOD_NS))
            bag = write_bag(Path(folder) / "bag", recorded)
            times.append(timed_ms(partial(run_here, words_for(bag, *flags))))
    return (times[2] - times[1]) / case.count


def camera_entries(shot: Shot, stamp: int) -> list[Entry]:
    return [image_entry(f"/{topic}", stamp, image) for topic, image in shot.items()]


def feature_row(feature: str, data: Path, size: Size, count: int) -> list[object]:
    case = Case(shots_of(data, feature, size), count)
    options = {name: value for name, value in FEATURES[feature].items() if name != "use_depth"}
    flags = [f"--{x.replace('_', '-')}" + f"={y}" * (y is not True) for x, y in options.items()]
    flags += [f"--{topic}-topic=/{topic}" for topic in case.shots[0] if topic != "image"]
    segmenter = Segmenter(n_segments=REGIONS, **options)
    library = library_ms(lambda shot: segmenter(**shot), case)
    node = node_ms(FEATURES[feature], case)
    bag = bag_ms(case, camera_entries, "--topic=/image", *flags)
    return row(feature, case.shots[0]["image"].shape[1::-1], library, node, bag)


def rig_row(data: Path, size: Size, count: int) -> list[object]:
    lens = pinhole(100, *size)
    mounts = ring(4, lens)
    rays = {name: pixel_rays(mount) for name, mount in mounts.items()}
    panoramas = turned(read_frame(data / "panorama/large/spruit_sunrise_4k.jpg"), 8, 2)
    case = Case([{name: look(x, rays[name]) for name in rays} for x in panoramas], count)
    k = np.array([lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1])
    fields = {"width": size[0], "height": size[1], "k": k}

    def entries(shot: Shot, stamp: int) -> list[Entry]:
        infos = [calibration_entry(f"/{name}/camera_info", stamp) for name in shot]
        for info in infos:
            vars(info.message).update(fields, d=np.zeros(5))
        return infos + camera_entries({f"{name}/image": shot[name] for name in shot}, stamp)

    cameras = [{"namespace": name, "pose": mount.pose.tolist()} for name, mount in mounts.items()]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rig.yaml"
        file.write_text(json.dumps({"join": {"timeout_ms": 1000}, "cameras": cameras}))
        nodes, bag = rig_nodes_ms(file, fields, case), bag_ms(case, entries, f"--rig={file}")
    return row("rig of four", size, library_ms(Rig(mounts, n_segments=REGIONS), case), nodes, bag)


def coarsen_row(data: Path, size: Size, count: int) -> list[object]:
    segmenter, case = Segmenter(n_segments=REGIONS), Case(shots_of(data, "plain", size), count)
    results = (segmenter(**shot) for shot in case.played(SETTLING + count))
    times = [timed_ms(lambda result=result: result.coarsen(50).labels) for result in results]
    return row("`coarsen(50)` alone", size, np.mean(times[SETTLING:], axis=0), None, None)


def row(feature: str, size: Size, *pairs: Any) -> list[object]:
    cells = ("" if pair is None else "{:.2f} / {:.2f}".format(*pair) for pair in pairs)
    return [feature, "{}×{}".format(*size), *cells]


def main() -> None:
    makers = {name: partial(feature_row, name) for name in FEATURES}
    makers |= {"coarsen": coarsen_row, "rig": rig_row}
    parser = data_parser(__doc__)
    parser.add_argument("--frames", type=int, default=30, help="at 1080p; small ones get 5×")
    parser.add_argument("--features", nargs="+", choices=makers, default=makers)
    arguments = parser.parse_args()
    counts = dict(zip(SIZES, (5 * arguments.frames, arguments.frames), strict=True))
    keep_freed_memory()  # as the commands do
    print_table(
        "Mean ms per frame, as elapsed / CPU: plant, 1000 regions with the graph, no deadline. "
        "The node's elapsed time is from publishing a frame to receiving all outputs. "
        "1920×1080 has 27 times the pixels of 320×240",
        ("Feature", "Size", "Library", "Node", "`bag`"),
        (makers[x](arguments.data, *each) for x in arguments.features for each in counts.items()),
    )


if __name__ == "__main__":
    main()
