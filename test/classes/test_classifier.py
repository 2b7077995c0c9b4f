"""Running a stored model in the library."""

import json
import pickle
import warnings

import numpy as np
import pytest

from superpixel_ros import CameraModel, Rig, Segmenter, overlay, segment
from superpixel_ros.classes import NO_CLASS, ModelWarning
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.regions.labels import MASKED
from testbed.models import MODEL, altered_model, other_model

MATCH = SCENES["soccer"]()
IMAGE, TRUTH = MATCH.draw(2), MATCH.classes(2)
RECORD = json.loads(MODEL.read_text())


def test_a_model_of_format_1_still_finds_each_class():
    found = segment(IMAGE, classifier=MODEL).class_image()
    assert RECORD["format"] == 1
    for each in range(4):
        ours, true = found == each, each == TRUTH
        assert (ours & true).sum() > 0.7 * (ours | true).sum()


def test_classes_and_scores_are_those_of_the_stored_network():
    result = segment(IMAGE, classifier=MODEL)
    values = result.features()[:, [result.feature_names.index(x) for x in RECORD["features"]]]
    for layer in RECORD["layers"]:
        logits = values @ np.transpose(layer["weights"]) + layer["biases"]
        values = np.maximum(logits, 0)
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    assert np.array_equal(result.regions["class_id"], logits.argmax(axis=1))
    np.testing.assert_allclose(result.regions["score"], 1 / odds.sum(axis=1), atol=1e-4)


def test_a_classifier_changes_nothing_else():
    plain = segment(IMAGE, preset="soccer")
    for keywords in {}, {"threads": 2}:
        result = segment(IMAGE, classifier=MODEL, **keywords)
        assert np.array_equal(result.labels, plain.labels)
        assert result.regions.dtype.names == (*plain.regions.dtype.names, "class_id", "score")
    assert not plain.has_classes and "classes" in result.stats.stages_ms


def test_a_models_options_are_defaults_and_leave_with_it():
    assert Segmenter(classifier=MODEL).options.line_width == 8
    assert Segmenter(classifier=MODEL, n_segments=400).options.n_segments == 400
    assert Segmenter("thermal", classifier=MODEL).options.n_segments != 1000
    segmenter = Segmenter(n_segments=50)
    segmenter.configure(classifier=MODEL)
    assert (segmenter.options.n_segments, segmenter.options.line_width) == (50, 8)
    assert pickle.loads(pickle.dumps(segmenter))(IMAGE).has_classes
    segmenter.configure(classifier="")
    assert segmenter.options == Segmenter(n_segments=50).options


def test_a_chosen_option_wins_over_the_models_even_if_it_equals_the_default():
    segmenter = Segmenter(line_width=0)
    segmenter.configure(classifier=MODEL)
    assert (segmenter.options.n_segments, segmenter.options.line_width) == (1000, 0)
    segmenter.configure(n_segments=1000)
    segmenter.configure(classifier="")
    assert segmenter.options.n_segments == 1000

    mount = CameraModel(528, 528, 320, 240), np.eye(4), {"classifier": MODEL}
    used = Rig({"a": mount}, line_width=0)({"a": IMAGE}).stats.cameras["a"].work.options
    assert (used.n_segments, used.line_width) == (1000, 0)


def test_a_frame_of_another_kind_is_refused_by_name(tmp_path):
    segmenter = Segmenter(classifier=MODEL)
    for image, kind in (IMAGE[..., 0], "uint8 grey"), (IMAGE.astype("u2"), "uint16 colour"):
        with pytest.raises(ValueError, match=f"frames of uint8 colour, and this one is {kind};"):
            segmenter(image)
    assert segmenter(IMAGE, depth=np.full(TRUTH.shape, 2.0)).has_classes
    deep = altered_model(tmp_path / "deep.json", frame="uint8 colour with depth")
    with pytest.raises(ValueError, match="with depth, and this one is uint8 colour;"):
        segment(IMAGE, classifier=deep)


def test_the_order_of_the_channels_does_not_matter():
    bgr, rgb = segment(IMAGE, classifier=MODEL), segment(IMAGE[..., ::-1], "rgb8", classifier=MODEL)
    assert np.array_equal(bgr.class_image(), rgb.class_image())


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"format": 2}, "format version is 2.*upgrade"),
        ({"type": "other"}, "it is no model"),
        ({"layers": RECORD["layers"][:2]}, "layers do not fit"),
        ({"layers": []}, "layers do not fit"),
        ({"layers": None}, "damaged"),
        ({"layers": [{"weights": [[np.nan] * 35] * 4, "biases": [0] * 4}]}, "not finite"),
        ({"features": RECORD["features"][1:]}, "layers do not fit"),
        ({"features": ["smell", *RECORD["features"][1:]]}, "needs the feature smell"),
        ({"classes": [0, 1, 2, 255]}, "from 0 to 254"),
        ({"options": {"n_segments": 0}}, "n_segments must be"),
    ],
)
def test_a_damaged_model_is_refused_by_name(tmp_path, changes, cause):
    with pytest.raises(ValueError, match=f"classifier .*bad.json.*{cause}"):
        segment(IMAGE, classifier=altered_model(tmp_path / "bad.json", **changes))


def test_what_is_no_model_is_refused_and_changes_nothing(tmp_path):
    (tmp_path / "cut").write_bytes(MODEL.read_bytes()[:999])
    (tmp_path / "pickle").write_bytes(pickle.dumps(RECORD))
    segmenter = Segmenter(classifier=MODEL)
    causes = {"cut": "damaged", "pickle": "no model", "absent": "no such file", "": "no model"}
    for name, cause in causes.items():
        with pytest.raises(ValueError, match=cause):
            segmenter.configure(classifier=tmp_path / name)
    assert segmenter.options.classifier == str(MODEL) and segmenter(IMAGE).has_classes


def test_a_cut_frame_replays_with_its_model_or_a_copy_and_says_if_it_is_another(tmp_path):
    result = segment(IMAGE, classifier=MODEL, budget_ms=0.5)
    work, copy = result.stats.work.to_json(), tmp_path / "as an editor saves it.json"
    copy.write_text(json.dumps(RECORD, indent=2).replace("\n", "\r\n"), "utf-8-sig")
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        for path in "", copy:
            again = segment(IMAGE, classifier=path, replay=work)
            assert again.regions.tobytes() == result.regions.tobytes()
    with pytest.warns(ModelWarning, match="is not the model that the frame was recorded with"):
        again = segment(IMAGE, classifier=other_model(copy), replay=work)
    assert np.array_equal(again.regions["class_id"], result.regions["class_id"] + 10)


@pytest.mark.parametrize("options", [{"preset": "dual_fisheye"}, {"preset": "panorama"}, {}])
def test_every_projection_has_classes_and_masked_pixels_have_none(options):
    mask = np.indices((320, 640))[0] > 9
    result = segment(IMAGE[:320], mask=mask, classifier=MODEL, temporal=True, **options)
    for each in result, result.coarsen(20):
        assert np.array_equal(each.class_image() == NO_CLASS, each.labels == MASKED)
    assert not segment(IMAGE, mask=0 * TRUTH, classifier=MODEL).count


def test_merged_patches_keep_their_classes():
    result = segment(IMAGE, classifier=MODEL)
    merged = result.merge_by_class(result.regions["class_id"])
    assert merged.count < 200 and np.array_equal(merged.class_image(), result.class_image())


def test_each_camera_of_a_rig_has_its_own_classes_or_none():
    camera = CameraModel(528, 528, 320, 240)
    pose = [{"translation": [0, 0, 1], "rpy_deg": [0, 0, yaw], "axes": "body"} for yaw in (0, 50)]
    rig = Rig({"ahead": (camera, pose[0], {"classifier": MODEL}), "left": (camera, pose[1])})
    result, alone = rig({"ahead": IMAGE, "left": IMAGE}), segment(IMAGE, classifier=MODEL)
    classes, rows = result.regions["class_id"], result.rows
    assert np.array_equal(classes[rows["ahead"]], alone.regions["class_id"])
    assert (classes[rows["left"]] == NO_CLASS).all()
    own = [not name.endswith("_over_frame") for name in result.feature_names]
    assert np.array_equal(result.features()[rows["ahead"], own], alone.features()[:, own])


def test_the_overlay_tints_each_class_in_its_own_colour():
    result = segment(IMAGE, classifier=MODEL)
    u, v = result.interior_points().T
    colours = overlay(np.zeros_like(IMAGE), result)[v, u]
    inner = colours.max(axis=1) < 255  # not a border
    pairs = np.unique(np.column_stack((result.regions["class_id"], colours))[inner], axis=0)
    assert len(pairs) == len(np.unique(pairs[:, 1:], axis=0)) == 4
