"""How right `scan` is, how long `previous=` keeps an id, and what both cost."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from benchmarks.decisions import Rgbd, rgbd_frames
from benchmarks.frames import FULL_HD, VGA, data_parser, load_frames, read_frame, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from examples.hot_spots import hot_regions
from examples.laser_scan import Settings, clear_by_height
from superpixel_ros import Segmenter
from superpixel_ros.demo.scenes.lenses import pinhole
from superpixel_ros.images.files import image_paths
from testbed.courts import LENSES, Court, share_right, shoot, tilted

COURTS, BEAMS = 3, 360
NYU_FLOOR, LEAST_FLOOR = 11, 2000  # its class; pixels
BLOB_RADIUS, BLOB_RISE = 14, 4000  # pixels; counts, which make it warmer than all else


def drawn_rows() -> Iterator[list[object]]:
    for lens in LENSES:
        shots = [(court, shoot(court, lens)) for court in map(Court, range(COURTS))]
        shares = [[share_right(*each, with_depth=given) for each in shots] for given in (0, 1)]
        yield [lens, *(100 * np.mean(shares, axis=1)).tolist()]


def points_of(frame: Rgbd) -> np.ndarray:
    (v, u), camera = np.indices(frame.depth.shape), frame.camera
    rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1 + 0 * u])
    return rays * (frame.depth / 1000)[..., None]


def pose_over(floor: np.ndarray) -> np.ndarray:
    """Return the camera's pose over the plane of these points, less the farthest from it."""
    for _ in range(3):
        centre = floor.mean(axis=0)
        up = np.linalg.eigh(np.cov(floor.T))[1][:, 0]
        offsets = abs((floor - centre) @ up)
        floor = floor[offsets <= np.percentile(offsets, 80)]
    up *= -np.sign(centre @ up)
    left = np.cross(up, (0, 0, 1)) / np.hypot(*up[:2])
    return np.block([[np.array([np.cross(left, up), left, up]), np.c_[[0, 0, -centre @ up]]]])


def scan_of_readings(points: np.ndarray, settings: Settings) -> np.ndarray:
    """Return each beam's nearest point between the two heights."""
    x, y, _ = points[
        (points[:, 2] >= settings.min_height) & (points[:, 2] <= settings.max_height)
    ].T
    ranges = np.full(BEAMS, np.inf)
    beams = np.rint((np.arctan2(y, x) + np.pi) * BEAMS / (2 * np.pi)).astype(int) % BEAMS
    np.minimum.at(ranges, beams, np.hypot(x, y))
    return ranges


def nyu_row(data: Path) -> list[object]:
    """Score the example's rule on the frames whose labelled floor gives a pose."""
    paths = [path for path in image_paths(data / "rgbd/labels") if path.name.startswith("nyu")]
    segmenter, settings, errors = Segmenter("rgbd"), Settings(), []
    for frame, path in zip(rgbd_frames(data, "nyu"), paths, strict=True):
        if (is_floor := read_frame(path) == NYU_FLOOR).sum() < LEAST_FLOOR:
            continue
        points = points_of(frame)
        pose = np.vstack((pose_over(points[is_floor]), (0, 0, 0, 1)))
        truth = scan_of_readings(points[frame.depth > 0] @ pose[:3, :3].T + pose[:3, 3], settings)
        result = segmenter(frame.image, depth=frame.depth, camera=frame.camera)
        free = clear_by_height(result.regions, pose, frame.camera.fx, settings)
        found = result.scan(free, pose, frame.camera, BEAMS, frame.depth)
        errors.append(found[np.isfinite(truth)] - truth[np.isfinite(truth)])
    error = np.concatenate(errors)
    return [len(errors), len(error), 100 * np.mean(~(error <= 0.1)), 100 * np.mean(error < -0.1)]


def id_changes(frames: list[np.ndarray], speed: int) -> list[int]:
    """Draw a warm disc that crosses the frames, and count how often its patch gets another id."""
    plain, temporal, ids = Segmenter("thermal"), Segmenter("thermal", temporal=True), []
    alone = tracked = None
    for index, frame in enumerate(frames):
        u, v = 100 + speed * index, 380 - speed * index // 3
        disc = cv2.circle(np.zeros(frame.shape, np.float32), (u, v), BLOB_RADIUS, (BLOB_RISE,), -1)
        image = frame + cv2.GaussianBlur(disc, None, 2).astype(np.uint16)
        one, other = plain(image), temporal(image)
        hot, also_hot = (hot_regions(each.regions, 0.75 * BLOB_RISE) for each in (one, other))
        if not (hot[one.labels[v, u]] and also_hot[other.labels[v, u]]):
            raise RuntimeError(f"the disc is no hot spot in frame {index}")
        alone = one.merge_by_class(hot, previous=alone)
        tracked = other.merge_by_class(also_hot, previous=tracked)
        ways = alone, tracked, other.merge_by_class(also_hot)
        ids.append([patches.regions["track"][patches.labels[v, u]] for patches in ways])
    return [speed, *np.count_nonzero(np.diff(ids, axis=0), axis=0)]


def times(data: Path, size: tuple[int, int]) -> dict[str, float]:
    """Time each method on a new result. The darker half of 50 patches is free."""
    segmenter, camera, pose = Segmenter(n_segments=1000), pinhole(75, *size), tilted(20)
    depth, cases = np.full(size[::-1], 2000, np.uint16), []
    for frame in timing_frames(data, size)[:4]:
        result = segmenter(frame)
        patches = result.coarsen(50)
        free = (patches.regions["mean_b"] < np.median(patches.regions["mean_b"]))[patches.parents]
        cases.append((frame, result, free, result.merge_by_class(free, previous=None)))
    uses = {
        "The frame": lambda frame, *_: segmenter(frame),
        "`scan`": lambda _, result, free, __: result.scan(free, pose, camera),
        "`scan` with depth": lambda _, result, free, __: result.scan(
            free, pose, camera, depth=depth
        ),
        "`merge_by_class`": lambda _, result, free, __: result.merge_by_class(free),
        "With `previous`": lambda _, result, free, last: result.merge_by_class(free, previous=last),
        "`colour_spread`": lambda frame, result, *_: replace(result).colour_spread(frame),
    }
    return typical_ms({name: lambda case, use=use: use(*case) for name, use in uses.items()}, cases)


def main() -> None:
    data = data_parser(__doc__).parse_args().data
    headings = "Lens", "By the ground", "By depth"
    print_table("Percent of beams within 5% of the truth, on drawn courts", headings, drawn_rows())
    headings = "Frames", "Beams", "Percent empty or 10 cm too far", "10 cm too near"
    print_table("NYU, against a scan of all readings", headings, [nyu_row(data)])
    frames = load_frames(data / "thermal/sequence_raw16")
    rows = (id_changes(frames, speed) for speed in (1, 3, 10))
    headings = "Pixels a frame", "`previous`", "With `temporal` too", "`temporal` alone"
    print_table("Changes of a warm disc's id, drawn on thermal/sequence_raw16", headings, rows)
    small, large = times(data, VGA), times(data, FULL_HD)
    rows = ([name, small[name], large[name]] for name in small)
    print_table("Milliseconds, 1000 regions", ("", "640×480", "1920×1080"), rows)


if __name__ == "__main__":
    main()
