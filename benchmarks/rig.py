"""Camera rigs: bearings, edges across seams, whole objects, time, and real calibrations.

    python -m benchmarks.rig PANORAMAS [--rigs FOLDER] [--only time]

PANORAMAS holds equirectangular images, from which rigs are rendered. FOLDER has a folder for each
real rig: `calibration.yaml` with an image per camera, or NAME.yaml with dual-fisheye NAME_*.jpg.
"""

import argparse
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Rig, Segmenter
from superpixel_ros.demo.scenes.lenses import pinhole
from testbed.rigs import Truth, count_components, fisheye, is_across, render, ring

RINGS = {
    "6 pinholes of 75°": ring(6),
    "4 pinholes of 90°, which only touch": ring(4, pinhole(90, 640, 480)),
    **{
        f"4 fisheyes, {model}": ring(4, fisheye(model, 480, 360))
        for model in ("equidistant", "omni", "double_sphere")
    },
}
TRIALS = 8  # objects in each panorama


def share(flags):
    return f"{np.mean(flags):.1%}" if len(flags) else "none overlap"


def accuracy(panoramas):
    for title, mounts in RINGS.items():
        truth, rig, random = Truth(mounts), Rig(mounts), np.random.default_rng(0)
        errors, found, gaps, whole = [], [], [], []
        for panorama in panoramas:
            images = truth.render(panorama)
            graph = rig(images)
            errors += list(truth.bearing_errors(graph))
            found += truth.overlaps_found(graph)
            gaps += list(truth.edge_gaps(graph))
            whole += [truth.is_one_group(rig, images, random) for _ in range(TRIALS)]
        near = share(np.less(errors, 0.3)), float(np.percentile(errors, 95))
        yield title, *near, share(found), share(np.less(gaps, 2)), share(whole)


def each_alone(segmenters, camera, images):
    return [segmenters[name](image, camera=camera) for name, image in images.items()]


def times(panoramas):
    for fov, width, height in (75, 640, 480), (90, 640, 480), (75, 1280, 720):
        mounts = ring(6, pinhole(fov, width, height))
        segmenters = {name: Segmenter() for name in mounts}

        camera = mounts["cam0"].camera
        methods = {
            "alone": partial(each_alone, segmenters, camera),
            "uncalibrated": partial(each_alone, segmenters, None),
            "rig": Rig(mounts),
        }
        frames = [render(panorama, mounts) for panorama in panoramas]
        ms = typical_ms(methods, frames, rounds=15)
        ratios = ms["rig"] / ms["alone"], ms["rig"] / ms["uncalibrated"]
        yield f"{width}×{height}, {fov}°", ms["alone"], ms["rig"], *ratios


def budgets(panorama):
    mounts = ring(6)
    images = render(panorama, mounts)
    for budget_ms in 10, 15, 25:
        rig = Rig(mounts, budget_ms=budget_ms)
        outcomes = [(graph.stats.overran, graph.count) for graph in map(rig, [images] * 70)]
        overran, counts = np.transpose(outcomes[20:])  # once it has learnt its costs
        yield budget_ms, share(overran == 0), int(np.median(counts))


def real_graphs(folder):
    for path in sorted(folder.glob("*/*.yaml")):
        if path.stem == "calibration":
            rig = Rig(path)
            files = {name: path.with_name(f"{name}.jpg") for name in rig.joiner.mounts}
            graph = rig({name: cv2.imread(str(files[name])) for name in files})
            found = Truth(rig.joiner.mounts, on_ground=True).overlaps_found(graph)
            yield real_row(path.parent.name, graph, share(found))
        for frame in sorted(path.parent.glob(f"{path.stem}_*.jpg")):
            segmenter = Segmenter("dual_fisheye", lens_calibration=str(path))
            yield real_row(frame.stem, segmenter(cv2.imread(str(frame))), "")


def real_row(name, graph, on_ground):
    counts = graph.count, np.isnan(graph.regions["x"]).sum(), is_across(graph).sum()
    largest = graph.coarsen(30).regions["area"].max() / graph.regions["area"].sum()
    return name, *counts, count_components(graph), on_ground, f"{largest:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("panoramas", type=Path)
    parser.add_argument("--rigs", type=Path)
    parser.add_argument("--count", type=int, default=3, help="panoramas to use")
    parser.add_argument("--only", choices=("accuracy", "time", "real"))
    arguments = parser.parse_args()
    files = sorted(arguments.panoramas.iterdir())[: arguments.count]
    panoramas = [cv2.imread(str(file)) for file in files]
    if arguments.only in (None, "accuracy"):
        headings = "Bearings within 0.3°", "95th percentile, °", "Overlaps with an edge"
        headings = "Rig", *headings, "Edges within 2°", "Objects in one group"
        print_table("Rendered rigs, 400 regions a camera", headings, accuracy(panoramas))
    if arguments.only in (None, "time"):
        headings = (
            "Cameras",
            "Alone, ms",
            "As a rig, ms",
            "Ratio",
            "Ratio to cameras without bearings",
        )
        print_table("A ring of six, on one thread", headings, times(panoramas))
        headings = "Budget, ms", "Frames in time", "Regions"
        print_table("One budget for six cameras of 640×480", headings, budgets(panoramas[0]))
    if arguments.rigs:
        headings = "Rig", "Regions", "NaN bearings", "Edges across seams", "Components"
        headings += "Overlaps on the ground with an edge", "Largest after coarsen(30)"
        print_table("Real rigs", headings, real_graphs(arguments.rigs))


if __name__ == "__main__":
    main()
