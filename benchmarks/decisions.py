"""What a consumer pays for the hierarchy, pooling and the depth fields, and how good they are."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
import yaml

from benchmarks.frames import VGA, data_parser, load_samples, read_frame, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import CameraModel, Result, Segmenter, segment
from superpixel_ros.depth.fields import NORMAL, describe_depth
from superpixel_ros.evaluation.scores import score
from superpixel_ros.images.files import image_paths
from superpixel_ros.kernels.buffers import BufferPool


class Rgbd(NamedTuple):
    image: np.ndarray
    depth: np.ndarray
    camera: CameraModel


def rgbd_frames(data: Path, prefix: str) -> Iterator[Rgbd]:
    """Yield the frames of one set."""
    folder = data / "rgbd"
    intrinsics = yaml.safe_load((folder / "camera.yaml").read_text())[prefix]
    camera = CameraModel(*(intrinsics[name] for name in ("fx", "fy", "cx", "cy")))
    for path in image_paths(folder / "images"):
        if path.name.startswith(prefix):
            yield Rgbd(read_frame(path), read_frame(folder / "depth" / f"{path.stem}.png"), camera)


def method_times(data: Path) -> dict[str, float]:
    """Time each method on a new result, as a consumer meets it."""
    segmenter, frames = Segmenter(n_segments=1000), timing_frames(data, VGA)
    planes = np.random.default_rng(0).random((384, 30, 40), np.float32).transpose(1, 2, 0)
    features = np.ascontiguousarray(planes)
    uses: dict[str, Callable[[Result], object]] = {
        "`coarsen(50)`": lambda result: result.coarsen(50),
        "`coarsen(50).labels`": lambda result: result.coarsen(50).labels,
        "`pool` of 30×40×384": lambda result: result.pool(features),
        "`pool` of 384×30×40, transposed": lambda result: result.pool(planes),
        "`second_moments()`": Result.second_moments,
        "`outlines()`": Result.outlines,
        "`interior_points()`": Result.interior_points,
    }
    pairs = [(frame, segmenter(frame)) for frame in frames]
    methods = {"The frame": lambda pair: segmenter(pair[0])}
    for name, use in uses.items():
        methods[name] = lambda pair, use=use: use(replace(pair[1]))
    return typical_ms(methods, pairs)


def depth_times(frames: list[Rgbd]) -> dict[str, float]:
    """Time the depth fields alone, beside the same frames in colour."""
    segmenter, buffers = Segmenter(n_segments=1000), BufferPool()
    pairs = [(each, segmenter(each.image, depth=each.depth, camera=each.camera)) for each in frames]

    def fields(pair: tuple[Rgbd, Result]) -> None:
        (_, depth, camera), result = pair
        describe_depth(depth, result.labels, result.regions, result.edges, camera, buffers)

    methods = {"An `osd` frame in colour": lambda pair: segmenter(pair[0].image)}
    return typical_ms({**methods, "Its depth fields": fields}, pairs)


def coarsening_errors(data: Path, limit: int | None) -> list[float]:
    """Return the UE of forming 50 regions, and of coarsening 1000 to 50."""
    errors = [
        [
            score(result.labels, truths).ue
            for result in (
                segment(image, n_segments=50),
                segment(image, n_segments=1000).coarsen(50),
            )
        ]
        for image, truths in load_samples(data / "bsds500" / "val", limit)
    ]
    return np.mean(errors, axis=0).tolist()


def snapping_accuracy(data: Path) -> list[float]:
    """Return the share of right pixels, for a perfect network at 1/16 of the frame's size.

    In order: hard classes enlarged, then snapped; soft scores enlarged bilinearly, then snapped.
    """
    shares = []
    for image, (truth, *_) in load_samples(data / "bsds500" / "val", 25):
        result, size = segment(image, n_segments=1000), truth.shape[::-1]
        small, classes = (size[0] // 16, size[1] // 16), np.unique(truth)
        masks = [(truth == each).astype(np.float32) for each in classes]
        planes = [cv2.resize(mask, small, interpolation=cv2.INTER_AREA) for mask in masks]
        hard = np.argmax(planes, axis=0).astype(np.uint16)
        answers = (
            cv2.resize(hard, size, interpolation=cv2.INTER_NEAREST),
            result.paint(result.pool(hard, "mode").astype(int)),
            np.argmax([cv2.resize(plane, size) for plane in planes], axis=0),
            result.paint(result.pool(np.dstack(planes)).argmax(axis=1)),
        )
        shares.append([(classes[answer] == truth).mean() for answer in answers])
    return np.mean(shares, axis=0).tolist()


def depth_accuracy(frames: list[Rgbd]) -> tuple[float, float]:
    """Return the shares of medians within 5 mm, and of normals within 1° on a plane 1.5 m away."""
    medians, normals, normal = [], [], np.array([0.2, -0.5, -np.sqrt(0.71)])
    for image, depth, camera in frames:
        result = segment(image, depth=depth, camera=camera, n_segments=400)
        exact = result.pool(np.where(depth > 0, depth / 1000, np.nan), "median")
        medians.append((abs(result.regions["depth"] - exact) <= 0.005)[~np.isnan(exact)])
        v, u = np.indices(depth.shape)
        rays = np.dstack([(u - camera.cx) / camera.fx, (v - camera.cy) / camera.fy, 1 + 0 * u])
        plane = np.rint(-1500 / (rays @ normal)).astype(np.uint16)
        regions = segment(image, depth=plane, camera=camera, n_segments=400).regions
        fitted = np.column_stack([regions[name] for name in NORMAL])
        normals.append(np.linalg.norm(fitted - normal, axis=1) <= np.radians(1))
    return float(np.concatenate(medians).mean()), float(np.concatenate(normals).mean())


def main() -> None:
    """Print the tables."""
    parser = data_parser(__doc__)
    parser.add_argument("--limit", type=int, help="score only this many BSDS500 images")
    arguments = parser.parse_args()
    sets = {prefix: list(rgbd_frames(arguments.data, prefix)) for prefix in ("osd", "nyu")}
    rows = []
    for times in method_times(arguments.data), depth_times(sets["osd"][::4]):
        rows += [(name, ms, ms / next(iter(times.values()))) for name, ms in times.items()]
    print_table("1000 regions at 640×480", ("", "ms", "Of the frame's time"), rows)
    formed, coarsened = coarsening_errors(arguments.data, arguments.limit)
    headings = "Forming 50", "`coarsen(50)` from 1000", "Ratio"
    print_table("UE on BSDS500 val", headings, [(formed, coarsened, coarsened / formed)])
    headings = "Hard classes", "Snapped", "Soft scores, bilinear", "Snapped"
    print_table("Right pixels from maps at 1/16", headings, [snapping_accuracy(arguments.data)])
    headings = "Frames", "Medians within 5 mm", "Normals within 1°"
    rows = [(prefix, *depth_accuracy(frames)) for prefix, frames in sets.items()]
    print_table("Depth fields, 400 regions", headings, rows)


if __name__ == "__main__":
    main()
