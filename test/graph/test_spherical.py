"""A panorama's region table, checked against sums over every pixel."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from superpixel_ros import segment
from superpixel_ros.graph.tables import describe
from superpixel_ros.images.encodings import decode
from superpixel_ros.settings.options import Options


def table(labels, **changes):
    options = Options(projection="equirectangular", **changes)
    picture = decode(np.zeros(labels.shape, np.uint8), None)
    return describe(picture, labels.astype(np.uint16), int(labels.max()) + 1, options)[0]


def bearing(region):
    return np.array([region["x"], region["y"], region["z"]])


@settings(derandomize=True, deadline=None, max_examples=100)
@given(
    st.sampled_from(["plant", "snic", "cici"]),
    st.tuples(st.integers(1, 40), st.integers(1, 70)),
    st.integers(1, 60),
    st.sampled_from([180, 60]),
    st.sampled_from([1, 0.8]),
)
def test_the_table_is_exact_on_the_sphere(algorithm, shape, count, degrees, share):
    random, (height, width) = np.random.default_rng(count), shape
    result = segment(
        random.integers(0, 256, shape, np.uint8),
        mask=random.random(shape) < share,
        algorithm=algorithm,
        n_segments=count,
        projection="equirectangular",
        vertical_fov_deg=degrees,
    )
    rims = np.radians(np.linspace(-degrees / 2, degrees / 2, height + 1))
    for label, region in enumerate(result.regions):
        v, u = np.nonzero(result.labels == label)
        weight = np.diff(np.sin(rims))[v] * 2 * np.pi / width
        down, right = (rims[v] + rims[v + 1]) / 2, (u + 0.5) / width * 2 * np.pi - np.pi
        total = [np.cos(down) * np.sin(right), np.sin(down), np.cos(down) * np.cos(right)] @ weight
        assert region["solid_angle"] == pytest.approx(weight.sum(), rel=1e-5)
        assert np.linalg.norm(bearing(region)) == pytest.approx(1, abs=1e-5)
        assert bearing(region) * np.linalg.norm(total) == pytest.approx(total, abs=2e-5)

        first = int(region["u_min"])
        from_first = (u - first) % width
        assert set(from_first) == set(range((int(region["u_max"]) - first) % width + 1))
        assert region["u"] == pytest.approx((first + from_first.mean()) % width, abs=1e-3)
        assert region["v"] == pytest.approx(v.mean(), abs=1e-3)


def test_a_region_across_the_seam_lies_behind_the_camera():
    labels = np.zeros((20, 40), int)
    labels[8:12, :3] = labels[8:12, -3:] = 1
    behind = table(labels)[1]
    assert bearing(behind) == pytest.approx([0, 0, -1], abs=1e-6)
    assert behind[["u_min", "u_max", "u"]].tolist() == (37, 2, 39.5)


def test_a_cap_looks_straight_up_and_spans_every_column():
    labels = np.zeros((30, 60), int)
    labels[:5] = 1
    cap = table(labels)[1]
    assert bearing(cap) == pytest.approx([0, -1, 0], abs=1e-6)
    assert cap["solid_angle"] == pytest.approx(2 * np.pi * (1 - np.cos(np.radians(30))))
    assert cap[["u_min", "u_max"]].tolist() == (0, 59)


def test_the_whole_sphere_looks_forward():
    (sphere,) = table(np.zeros((16, 32), int))
    assert sphere["solid_angle"] == pytest.approx(4 * np.pi)
    assert bearing(sphere).tolist() == [0, 0, 1]
