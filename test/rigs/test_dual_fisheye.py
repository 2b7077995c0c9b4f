"""Two lenses in one frame, rendered here by the textbook formula."""

import warnings

import cv2
import numpy as np
import pytest
import yaml

from superpixel_ros import Segmenter, segment
from superpixel_ros.camera.poses import OPTICAL_TO_BODY
from superpixel_ros.images.projection import ProjectionWarning
from superpixel_ros.io.rig_view import draw_dual_fisheye
from superpixel_ros.regions.labels import MASKED
from testbed.rigs import (
    bearings_of,
    count_components,
    degrees_between,
    drawn_panorama,
    is_across,
    look,
)

SIDE = 256


def circles(fov_deg=195, turns=(0, 0)):
    """Return a frame and its rays. `turns` are clockwise quarters."""
    y, x = (np.indices((SIDE, SIDE)) + 0.5) / SIDE * 2 - 1
    radius = np.hypot(x, y)
    angle = radius * np.radians(fov_deg / 2)
    front = np.dstack((x / radius * np.sin(angle), y / radius * np.sin(angle), np.cos(angle)))
    rays = np.hstack((np.rot90(front, -turns[0]), np.rot90(front * (-1, 1, -1), -turns[1])))
    image = look(drawn_panorama(), rays @ OPTICAL_TO_BODY[:3, :3].T)
    return image * np.tile(radius <= 1, 2)[..., None], rays


def assert_is_one_true_graph(result, rays):
    assert np.percentile(degrees_between(bearings_of(result.regions), result.pool(rays)), 95) < 0.3
    assert count_components(result) == 1
    across = result.edges[is_across(result)]
    gaps = degrees_between(*(result.pool(rays)[across[end]] for end in ("source", "target")))
    assert np.median(gaps) < 25  # between their middles


@pytest.mark.parametrize("algorithm", ["plant", "snic", "ssce", "cici"])
def test_the_preset_gives_one_label_image_and_one_graph(algorithm):
    image, rays = circles()
    result = Segmenter("dual_fisheye", algorithm=algorithm)(image)
    assert_is_one_true_graph(result, rays)
    assert result.labels.shape == image.shape[:2] and result.labels[0, 0] == MASKED
    np.testing.assert_array_equal(result.regions["camera"], result.regions["u_min"] >= SIDE)
    np.testing.assert_array_equal(result.regions["camera"], result.regions["u_max"] >= SIDE)
    twice = result.edges["overlap"].sum()
    assert result.regions["solid_angle"].sum() - twice == pytest.approx(4 * np.pi, rel=0.01)


@pytest.mark.parametrize("fov, turns", [(180, (0, 0)), (200, (1, -1)), (220, (-1, -1))])
def test_lenses_may_lie_on_their_side_and_need_only_touch(fov, turns):
    image, rays = circles(fov, turns)
    lenses = {"lens_fov_deg": fov, "lens_roll_deg": np.multiply(turns, 90)}
    assert_is_one_true_graph(segment(image, preset="dual_fisheye", **lenses), rays)


def test_other_layouts_are_stacked_or_need_image_circles():
    image, rays = circles()
    stacked = (np.vstack(np.hsplit(each, 2)) for each in (image, rays))
    assert_is_one_true_graph(segment(next(stacked), preset="dual_fisheye"), next(stacked))
    image, rays = (np.pad(each, ((0, 32), (0, 0), (0, 0))) for each in (image, rays))
    with pytest.raises(ValueError, match="512x288; set image_circles"):
        segment(image, preset="dual_fisheye")
    where = [0.25, 4 / 9, 4 / 9, 0.75, 4 / 9, 4 / 9]
    assert_is_one_true_graph(segment(image, preset="dual_fisheye", image_circles=where), rays)


@pytest.mark.parametrize("whole_frame", [False, True])
def test_a_camchain_of_another_size_calibrates_the_lenses(tmp_path, whole_frame):
    focal, chain = SIDE / np.radians(105), {}
    for index in range(2):
        chain[f"cam{index}"] = {
            "camera_model": "pinhole",
            "distortion_model": "equidistant",
            "intrinsics": [float(focal)] * 2 + [SIDE * (1 + 2 * index * whole_frame) - 0.5, 255.5],
            "resolution": [2 * SIDE * (1 + whole_frame), 2 * SIDE],
            "T_cn_cnm1": np.diag([-1, 1, -1, 1]).tolist(),
        }
    (path := tmp_path / "camchain.yaml").write_text(yaml.safe_dump(chain))
    turns = (0, 0) if whole_frame else (1, -1)
    image, rays = circles(210, turns)
    options = {"lens_calibration": str(path), "lens_roll_deg": np.multiply(turns, 90)}
    segmenter = Segmenter("dual_fisheye", **options)
    result = segmenter(image)
    assert_is_one_true_graph(result, rays)
    replayed = segment(image, replay=result.stats.work.to_json())
    assert replayed.regions.tobytes() == result.regions.tobytes()
    with pytest.raises(ValueError, match="is for 1024x512, and a frame of 512x200"):
        segmenter(image[:200])
    with pytest.raises(ValueError, match=r"cannot read .*absent"):
        segmenter.configure(lens_calibration=str(tmp_path / "absent.yaml"))
    assert segmenter.options.lens_calibration == str(path)


def segment_with_listed_lenses(path, image, fov_deg=195):
    focal, centre = float(SIDE / np.radians(fov_deg)), (SIDE - 1) / 2
    lens = {"model": "equidistant", "K": [focal, 0, centre, 0, focal, centre, 0, 0, 1]}
    lens |= {"width": SIDE, "height": SIDE, "axes": "body", "translation": [0, 0, 1]}
    cameras = {"a": lens, "b": lens | {"rpy_deg": [0, 0, 180]}}
    path.write_text(yaml.safe_dump({"cameras": cameras}))
    return segment(image, preset="dual_fisheye", lens_calibration=str(path))


def test_bearings_are_in_the_first_lenss_frame_whatever_the_files_is(tmp_path):
    image, rays = circles()
    result = segment_with_listed_lenses(tmp_path / "lenses.yaml", image)
    assert_is_one_true_graph(result, rays)
    on_ground = result.ground_points({"translation": [0, 0, 1], "axes": "body"})
    assert np.isfinite(on_ground[result.regions["v"] > 0.6 * SIDE]).all()


def test_a_scan_follows_a_calibration_that_was_written_again(tmp_path):
    def scanned(path, fov_deg):
        result = segment_with_listed_lenses(path, circles()[0], fov_deg)
        pose = {"translation": [0, 0, 1], "axes": "body"}
        return result.scan(result.regions["v"] > 0.7 * SIDE, pose)

    before, after = (scanned(tmp_path / "lenses.yaml", fov_deg) for fov_deg in (195, 170))
    assert not np.array_equal(before, after, equal_nan=True)
    np.testing.assert_array_equal(after, scanned(tmp_path / "fresh.yaml", 170))


def test_masks_tracking_and_merging_work_across_the_lenses():
    image, _ = circles()
    segmenter, mask = Segmenter("dual_fisheye", temporal=True), np.indices(image.shape[:2])[0] < 200
    first, second = segmenter(image, mask=mask), segmenter(image, mask=mask)
    assert (second.labels[200:] == MASKED).all() and count_components(second) == 1
    assert np.isin(second.regions["track"], first.regions["track"]).mean() > 0.9
    merged = second.merge(15)
    assert len(np.intersect1d(*np.hsplit(merged.labels, 2))) > 1
    np.testing.assert_array_equal(merged.regions["label"], np.arange(merged.count))
    np.testing.assert_array_equal(merged.regions["camera"], merged.regions["u_min"] >= SIDE)


def test_the_picture_is_the_panorama_again():
    (image, _), segmenter = (
        circles(turns=(1, -1)),
        Segmenter("dual_fisheye", lens_roll_deg=[90, -90]),
    )
    picture = draw_dual_fisheye(segmenter.lenses(image.shape), segmenter(image), image, width=1024)
    assert np.median(cv2.absdiff(picture, drawn_panorama())) < 5


def test_the_panorama_preset_warns_of_two_circles_but_not_of_a_dark_sky():
    with pytest.warns(ProjectionWarning, match="use the dual_fisheye preset"):
        segment(circles()[0], preset="panorama")
    padded = np.pad(drawn_panorama(512)[50:-50], ((50, 50), (0, 0), (0, 0)))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for panorama in drawn_panorama(512), padded, 0 * padded:
            segment(panorama, preset="panorama")
