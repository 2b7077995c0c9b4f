"""What holds for every algorithm, frame and mask, wherever the deadline falls."""

import subprocess
import sys
from copy import deepcopy
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numba.core.dispatcher import Dispatcher

from superpixel_ros import CameraModel, Segmenter, segment
from superpixel_ros.images.encodings import LAYOUTS
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.catalogue import ALGORITHMS
from testbed.pieces import count_pieces, neighbours
from testbed.process import ROOT

seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
sides = st.one_of(st.integers(1, 5), st.integers(1, 100))


def blobs(random, shape):
    return cv2.resize(random.random((4, 5, 3)), shape[::-1]).reshape(*shape, 3)


@st.composite
def frames(draw):
    """Draw an image, and a mask or None."""
    shape, random = (draw(sides), draw(sides)), np.random.default_rng(draw(st.integers(0, 999)))
    contents = {
        "flat": np.full((*shape, 3), 0.4),
        "noise": random.random((*shape, 3)),
        "blobs": (blobs(random, shape) * 4).round() / 4,
    }
    image = contents[draw(st.sampled_from(list(contents)))][..., : draw(st.sampled_from([3, 1]))]
    dtype, white = draw(st.sampled_from([(np.uint8, 255), (np.uint16, 65535), (np.float32, 1)]))
    image = (image * white).astype(dtype)
    if dtype == np.float32 and draw(st.booleans()):
        image[random.random(image.shape) < 0.03] = draw(st.sampled_from([np.nan, np.inf]))
    masks = [None, None, blobs(random, shape)[..., 0] > 0.4, np.zeros(shape, bool)]
    masks += [random.random(shape) < share for share in (0.4, 0.9)]
    return image, masks[draw(st.integers(0, len(masks) - 1))]


@st.composite
def options(draw, algorithm):
    chosen = {
        "algorithm": algorithm,
        "n_segments": draw(st.sampled_from([1, 2, 7, 30, 200, 60_000])),
        "downscale": draw(st.sampled_from([0, 1, 2, 4, 8])),
        "compactness": draw(st.sampled_from([10, 0, 1000])),
        "refine": draw(st.sampled_from([True, True, False])),
        "merge_threshold": draw(st.sampled_from([0, 0, 0.1])),
        "min_priority": draw(st.sampled_from([0, 0, 1e-5])),
    }
    if algorithm != "ssce" and draw(st.booleans()):
        chosen |= {"projection": "equirectangular", "vertical_fov_deg": 180}
    return chosen


def assert_whole_regions(result, valid, wraps):
    labels = result.labels
    assert labels.dtype == np.uint16 and np.array_equal(labels != MASKED, valid)
    assert np.array_equal(np.unique(labels[valid]), np.arange(len(result.regions)))
    assert count_pieces(labels, wraps) == len(result.regions)


def assert_exact_tables(result, image, wraps):
    labels, regions, edges = result.labels, result.regions, result.edges
    v, u = np.nonzero(labels != MASKED)
    owner, values = labels[v, u], image[v, u].astype(float)
    area = np.bincount(owner)

    def mean(column):
        return np.bincount(owner, column) / area

    def extreme(function, column):
        return function.reduceat(column[np.argsort(owner)], area.cumsum() - area)

    names = ["mean_b", "mean_g", "mean_r"] if image.shape[2] == 3 else ["mean"]
    means = np.array([mean(channel) for channel in values.T])
    expected = {"area": area, "v": mean(v), **dict(zip(names, means, strict=True))}
    spans = {"v_": v}
    if not wraps:
        expected["u"], spans["u_"] = mean(u), u
    if names == ["mean"]:
        spans[""] = values[:, 0]
    for prefix, column in spans.items():
        expected[f"{prefix}min"] = extreme(np.minimum, column)
        expected[f"{prefix}max"] = extreme(np.maximum, column)
    for name, column in expected.items():
        np.testing.assert_allclose(regions[name], column, rtol=1e-6, err_msg=name)

    pairs = np.sort(neighbours(labels, wraps), axis=0).T
    pairs = pairs[(pairs[:, 0] != pairs[:, 1]) & (pairs[:, 1] != MASKED)]
    pairs, lengths = np.unique(pairs, axis=0, return_counts=True)
    assert np.array_equal(np.c_[edges["source"], edges["target"]], pairs)
    assert np.array_equal(edges["length"], lengths)
    contrast = np.linalg.norm(means[:, pairs[:, 0]] - means[:, pairs[:, 1]], axis=0)
    np.testing.assert_allclose(edges["contrast"], contrast, rtol=1e-5, atol=1e-9)


def assert_guarantees(result, image, mask):
    wraps = result.stats.work.options.projection == "equirectangular"
    valid = np.isfinite(image).all(axis=2) & (True if mask is None else mask)
    assert_whole_regions(result, valid, wraps)
    if valid.any():
        assert_exact_tables(result, image, wraps)
    else:
        assert len(result.edges) == 0


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@seeded
@given(frames(), st.data())
def test_regions_are_whole_and_tables_exact(algorithm, frame, data):
    image, mask = frame
    assert_guarantees(segment(image, mask=mask, **data.draw(options(algorithm))), image, mask)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@seeded
@given(frames(), st.data())
def test_a_frame_cut_at_any_point_keeps_the_guarantees(algorithm, frame, data):
    image, mask = frame
    work = segment(image, mask=mask, **data.draw(options(algorithm))).stats.work
    passes = tuple(data.draw(st.integers(0, done)) for done in work.passes)
    cut = replace(work, steps=data.draw(st.integers(0, work.steps)), passes=passes)
    assert_guarantees(segment(image, mask=mask, replay=cut), image, mask)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("masked", [False, True])
def test_a_frame_under_any_budget_keeps_the_guarantees_and_replays(algorithm, masked):
    random = np.random.default_rng(0)
    image = (blobs(random, (200, 300)) * 200 + random.random((200, 300, 3)) * 50).astype(np.uint8)
    mask = blobs(random, (200, 300))[..., 0] > 0.3 if masked else None
    stream = Segmenter(algorithm=algorithm)
    for budget_ms in np.geomspace(0.001, 30, 24):
        stream.configure(budget_ms=budget_ms)
        result = stream(image, mask=mask)
        assert_guarantees(result, image, mask)
        again = segment(image, mask=mask, replay=result.stats.work.to_json())
        assert np.array_equal(again.labels, result.labels)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@seeded
@given(frames(), st.data())
def test_masked_pixels_leave_no_trace(algorithm, frame, data):
    (image, mask), chosen = frame, data.draw(options(algorithm))
    mask = np.tri(*image.shape[:2], 3, bool) if mask is None else mask
    other = np.where(mask[..., None], image, image.dtype.type(1))
    one, two = (segment(each, mask=mask, **chosen) for each in (image, other))
    assert np.array_equal(one.labels, two.labels)
    assert one.regions.tobytes() == two.regions.tobytes()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("threads", [2, 7])
def test_results_depend_on_neither_threads_nor_earlier_frames(algorithm, threads):
    random, shape = np.random.default_rng(1), (601, 1203)
    image = (blobs(random, shape) * 200 + random.random((*shape, 3)) * 50).astype(np.uint8)
    projection = "planar" if algorithm == "ssce" else "equirectangular"
    chosen = {"algorithm": algorithm, "projection": projection}
    stream = Segmenter(threads=threads, **chosen)
    for mask in None, blobs(random, shape)[..., 0] > 0.3, None:
        alone, shared = segment(image, mask=mask, **chosen), stream(image, mask=mask)
        assert np.array_equal(alone.labels, shared.labels)
        assert alone.regions.tobytes() == shared.regions.tobytes()
    assert_guarantees(shared, image, None)


def kernel_versions():
    """Count what is compiled, since a version that comes from the cache costs a wait too."""
    modules = [module for name, module in sys.modules.items() if name.startswith("superpixel_ros")]
    members = (member for module in modules for member in vars(module).values())
    return {each: len(each.signatures) for each in members if isinstance(each, Dispatcher)}


@settings(seeded, max_examples=400)
@given(frames(), st.data())
def run_every_kind_of_frame(frame, data):
    image, mask = frame
    if encoding := data.draw(st.one_of(st.none(), st.sampled_from(list(LAYOUTS)))):
        layout, mask = LAYOUTS[encoding], None
        image = np.arange(24 * 20 * layout.channels).reshape(24, 20, -1).astype(layout.dtype)
    stream = Segmenter(
        **data.draw(options(data.draw(st.sampled_from(list(ALGORITHMS))))),
        budget_ms=data.draw(st.sampled_from([0, 0.001, 1])),
        temporal=data.draw(st.booleans()),
    )
    attention = data.draw(st.sampled_from([None, np.eye(3), np.eye(3, dtype=bool)]))
    for view in image, image[::-1], np.asfortranarray(image), np.broadcast_to(image, image.shape):
        result = stream(view, encoding, mask, attention=attention)
    deepcopy(stream)(image, encoding, mask, attention=attention)
    dtype = data.draw(st.sampled_from([*"?bBhHiIlLefd", ">u2", ">f4"]))
    planes = np.ones((2, *result.labels.shape), dtype)
    result.pool(planes[0], "max"), result.pool(planes.transpose(1, 2, 0))
    result.merge(10, previous=result.merge(10, previous=None))
    for depth in None, planes[0].astype(np.uint16), planes[0].astype(float):
        pose, camera = {"translation": (0, 0, 1), "axes": "body"}, CameraModel(9, 9, 5, 5)
        result.scan(result.regions["area"] > 9, pose, camera, depth=depth)
    result.colour_spread(image, encoding)


def check_warm_up():
    Segmenter().warmup()
    warm = kernel_versions()
    run_every_kind_of_frame()
    added = [kernel for kernel, count in kernel_versions().items() if count != warm.get(kernel, 0)]
    assert not added, added


def test_nothing_compiles_after_warm_up():
    """In a new process, since other tests have compiled kernels in this one."""
    script = f"import runpy; runpy.run_path({__file__!r})['check_warm_up']()"
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
