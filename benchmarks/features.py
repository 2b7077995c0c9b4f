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

from benchmarks.depth import load_set
from benchmarks.frames import FULL_HD, Size, data_parser, load_frames, read_frame, resized
from benchmarks.node import SETTLING, cpu_s
from benchmarks.offline import REGIONS, run_here, words_for
from benchmarks.relay import GRAPH
from benchmarks.tables import print_table
from superpixel_ros import Rig, Segmenter
from superpixel_ros.demo.scenes.lenses import look, pinhole, pixel_rays, ring
from superpixel_ros.io.messages import read_values
from superpixel_ros.kernels.buffers import keep_freed_memory
from testbed.camera_bag import Entry, calibration_entry, image_entry, write_bag
from testbed.footage import panned, turned
from testbed.session import Session, frame, header

SIZES = (320, 240), FULL_HD
FEATURES: dict[str, dict[str, Any]] = {
    "plain": {},
    "depth": {"use_depth": True},
    "attention": {},
    "temporal": {"temporal": True},
    "line_width": {"line_width": 8},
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


def node_ms(options: dict[str, Any], cases: list[Case]) -> Iterator[tuple[float, float]]:
    """Yield `elapsed_ms` and the CPU time of the whole process, for each case."""
    with Session() as session:
        node = session.start_ready(n_segments=REGIONS, budget_ms=0, **options)
        outputs = [session.output(name) for name in ("stats", *GRAPH)]
        cameras = {topic: session.publisher(topic, qos=5) for topic in cases[0].shots[0]}
        session.connect(cameras["image"], frame(cases[0].shots[0]["image"]), *outputs)
        used = {"image"}

        def elapsed_ms(shot: Shot) -> float:
            stamp = time.monotonic_ns()
            for topic, image in shot.items():
                cameras[topic].publish(frame(image, stamp))
            session.wait_for(
                lambda: all(x and x[-1].header.stamp == header(stamp).stamp for x in outputs)
            )
            stats = read_values(outputs[0][-1])
            for output in outputs:
                output.clear()
            used.update(topic for topic in shot if stats.get(f"{topic}_stamp"))
            return float(stats["elapsed_ms"])

        for case in cases:
            times = [(elapsed_ms(x), cpu_s(node.popen)) for x in case.played(SETTLING + case.count)]
            if unused := cameras.keys() - used:
                raise RuntimeError(f"the node did not use {unused}, so its time says nothing")
            elapsed, used_s = np.transpose(times)
            yield elapsed[SETTLING:].mean(), 1000 * np.diff(used_s)[SETTLING - 1 :].mean()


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


def feature_rows(data: Path, feature: str, counts: dict[Size, int]) -> Iterator[list[object]]:
    cases = [Case(shots_of(data, feature, size), count) for size, count in counts.items()]
    options = {name: value for name, value in FEATURES[feature].items() if name != "use_depth"}
    flags = [f"--{x.replace('_', '-')}" + f"={y}" * (y is not True) for x, y in options.items()]
    flags += [f"--{topic}-topic=/{topic}" for topic in cases[0].shots[0] if topic != "image"]
    for case, node in zip(cases, list(node_ms(FEATURES[feature], cases)), strict=True):
        segmenter = Segmenter(n_segments=REGIONS, **options)
        library = library_ms(lambda shot, stream=segmenter: stream(**shot), case)
        bag = bag_ms(case, camera_entries, "--topic=/image", *flags)
        yield row(feature, case.shots[0]["image"].shape[1::-1], library, node, bag)


def rig_row(data: Path, size: Size, count: int) -> list[object]:
    lens = pinhole(100, *size)
    mounts = ring(4, lens)
    rays = {name: pixel_rays(mount) for name, mount in mounts.items()}
    panoramas = turned(read_frame(data / "panorama/large/spruit_sunrise_4k.jpg"), 8, 2)
    case = Case([{name: look(x, rays[name]) for name in rays} for x in panoramas], count)
    k = np.array([lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1])

    def entries(shot: Shot, stamp: int) -> list[Entry]:
        infos = [calibration_entry(f"/{name}/camera_info", stamp) for name in shot]
        for info in infos:
            vars(info.message).update(width=size[0], height=size[1], k=k, d=np.zeros(5))
        return infos + camera_entries({f"{name}/image": shot[name] for name in shot}, stamp)

    cameras = [{"namespace": name, "pose": mount.pose.tolist()} for name, mount in mounts.items()]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "rig.yaml"
        file.write_text(json.dumps({"join": True, "cameras": cameras}))
        bag = bag_ms(case, entries, f"--rig={file}")
    return row("rig of four", size, library_ms(Rig(mounts, n_segments=REGIONS), case), None, bag)


def coarsen_row(data: Path, size: Size, count: int) -> list[object]:
    segmenter, case = Segmenter(n_segments=REGIONS), Case(shots_of(data, "plain", size), count)
    results = (segmenter(**shot) for shot in case.played(SETTLING + count))
    times = [timed_ms(lambda result=result: result.coarsen(50).labels) for result in results]
    return row("`coarsen(50)` alone", size, np.mean(times[SETTLING:], axis=0), None, None)


def row(feature: str, size: Size, *pairs: Any) -> list[object]:
    cells = ("" if pair is None else "{:.2f} / {:.2f}".format(*pair) for pair in pairs)
    return [feature, "{}×{}".format(*size), *cells]


def rows(data: Path, features: list[str], counts: dict[Size, int]) -> Iterator[list[object]]:
    for feature in features:
        if make_row := {"rig": rig_row, "coarsen": coarsen_row}.get(feature):
            yield from (make_row(data, size, count) for size, count in counts.items())
        else:
            yield from feature_rows(data, feature, counts)


def main() -> None:
    parser, names = data_parser(__doc__), [*FEATURES, "rig", "coarsen"]
    parser.add_argument("--frames", type=int, default=30, help="at 1080p; small ones get 5×")
    parser.add_argument("--features", nargs="+", choices=names, default=names)
    arguments = parser.parse_args()
    counts = dict(zip(SIZES, (5 * arguments.frames, arguments.frames), strict=True))
    keep_freed_memory()  # as the commands do
    print_table(
        "Mean ms per frame, as elapsed / CPU: plant, 1000 regions with the graph, no deadline. "
        "1920×1080 has 27 times the pixels of 320×240",
        ("Feature", "Size", "Library", "Node", "`bag`"),
        rows(arguments.data, arguments.features, counts),
    )


if __name__ == "__main__":
    main()
