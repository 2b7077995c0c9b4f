"""The overlay shows the frame as it is, with borders exactly where labels change."""

from dataclasses import replace

import numpy as np
import pytest

import superpixel_ros
from superpixel_ros import segment
from superpixel_ros.images.encodings import decode
from superpixel_ros.io.messages import OK, WARN, stats_fields
from superpixel_ros.io.overlay import (
    BORDER_COLOUR,
    CENTRE_COLOUR,
    EDGE_COLOUR,
    WARNING_COLOUR,
    draw_overlay,
)

SCENE = np.full((60, 120, 3), (200, 150, 110), np.uint8)


def has(overlay, colour):
    return (overlay == colour).all(axis=2)


@pytest.mark.parametrize("encoding", ["bgr8", "rgb8"])
def test_borders_lie_where_labels_change_and_the_rest_is_the_frame(encoding):
    image = SCENE[..., ::-1].copy() if encoding == "rgb8" else SCENE.copy()
    before, result = image.copy(), segment(image, encoding, n_segments=12)
    overlay = draw_overlay(decode(image, encoding), result)
    labels = np.pad(result.labels, (0, 1), "edge")
    border = (labels[:-1, :-1] != labels[1:, :-1]) | (labels[:-1, :-1] != labels[:-1, 1:])
    np.testing.assert_array_equal(overlay, np.where(border[..., None], BORDER_COLOUR, SCENE))
    np.testing.assert_array_equal(image, before)


def test_deep_pixels_are_stretched_and_masked_ones_are_dim():
    counts = np.tile(np.linspace(7000, 7300, 120).astype(np.uint16), (60, 1))
    mask = np.indices(counts.shape)[0] < 40
    overlay = draw_overlay(decode(counts), segment(counts, mask=mask, n_segments=1))
    assert overlay[10, 5, 0] < 50 and overlay[10, 115, 0] > 170
    assert overlay[50, 115, 0] < overlay[10, 115, 0] - 50


def test_the_graph_has_a_dot_on_each_centroid_and_a_line_along_each_edge():
    result = segment(SCENE, n_segments=2)
    overlay = draw_overlay(decode(SCENE), result, graph=True)
    v, u = (result.regions[axis].round().astype(int) for axis in "vu")
    assert has(overlay, CENTRE_COLOUR)[v, u].all()
    assert has(overlay, EDGE_COLOUR)[v.sum() // 2, u.sum() // 2]


def test_an_edge_across_the_seam_leaves_by_the_sides():
    mask = np.zeros((60, 120), bool)
    mask[20:40, :20] = mask[20:40, -20:] = True
    result = segment(SCENE, mask=mask, n_segments=8, projection="equirectangular")
    lines = has(draw_overlay(decode(SCENE), result, graph=True), EDGE_COLOUR)
    assert lines[:, 0].any() and lines[:, -1].any() and not lines[:, 25:95].any()


@pytest.mark.parametrize("options", [{"graph": False}, {"mask": np.zeros((1, 1))}, {}])
def test_one_pixel_and_no_graph_can_be_drawn(options):
    pixel = np.zeros((1, 1), np.uint8)
    assert draw_overlay(decode(pixel), segment(pixel, **options), graph=True).shape == (1, 1, 3)


def test_the_public_overlay_keeps_the_order_of_the_channels_and_takes_merged_results():
    result = segment(SCENE)
    merged = result.coarsen(5)
    drawn = superpixel_ros.overlay(SCENE, merged)
    assert np.array_equal(drawn, superpixel_ros.overlay(SCENE[..., ::-1], merged, "rgb")[..., ::-1])
    assert 0 < has(drawn, BORDER_COLOUR).mean() < 0.2
    assert np.array_equal(drawn[~has(drawn, BORDER_COLOUR)], SCENE[~has(drawn, BORDER_COLOUR)])
    assert np.array_equal(
        has(superpixel_ros.overlay(SCENE / 255, result), BORDER_COLOUR),
        has(superpixel_ros.overlay(SCENE, result), BORDER_COLOUR),
    )
    with pytest.raises(ValueError, match="the labels'"):
        superpixel_ros.overlay(SCENE[1:], merged)


def test_no_edge_is_drawn_from_one_fisheye_circle_to_the_other():
    overlay = superpixel_ros.overlay(SCENE, segment(SCENE, preset="dual_fisheye"), graph=True)
    assert has(overlay, EDGE_COLOUR).any() and not has(overlay[:20, 59:61], EDGE_COLOUR).any()


@pytest.mark.parametrize(
    ("stopped_by", "steps", "is_degraded"),
    [("deadline", 3, True), ("deadline", 39, False), ("priority", 3, False)],
)
def test_only_a_degraded_frame_has_a_banner_and_a_warning(stopped_by, steps, is_degraded):
    result = segment(SCENE, n_segments=40)
    work = replace(result.stats.work, steps=steps)
    result = replace(result, stats=replace(result.stats, stopped_by=stopped_by, work=work))
    for each in result, result.coarsen(5), result.coarsen(5).coarsen(2):
        red = has(superpixel_ros.overlay(SCENE, each), WARNING_COLOUR)
        assert red[0].all() == is_degraded and not red[10:].any()
    status = stats_fields(result.stats)
    assert status["level"] == (WARN if is_degraded else OK)
    assert status["message"].startswith("degraded: time for only 4") == is_degraded
