"""`superpixels train`, on small frames and with little training."""

import json
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

from superpixel_ros import segment
from superpixel_ros.cli.main import main
from superpixel_ros.evaluation import training

PALETTE = np.array([(0, 0, 0), (0, 128, 0), (128, 0, 0)], np.uint8)  # RGB


def scene(seed):
    """Return a noisy frame and its classes: sky, ground and a box."""
    random = np.random.default_rng(seed)
    classes = (np.indices((60, 80))[0] > random.integers(20, 40)).astype(np.uint8)
    top, left = random.integers(5, 35, 2)
    classes[top : top + 20, left : left + 24] = 2
    colours = np.array([(200, 140, 100), (50, 140, 60), (40, 40, 220)])
    return (colours[classes] + random.integers(0, 12, (60, 80, 3))).astype(np.uint8), classes


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, value in {"ROUNDS": 4, "ROUND_SAMPLES": 5000, "MOST_COPIES": 3}.items():
        monkeypatch.setattr(training, name, value)
    monkeypatch.chdir(tmp_path)
    save("images", lambda image, _: image)
    save("labels", lambda _, classes: classes)


def save(part, convert):
    Path("in", part).mkdir(parents=True, exist_ok=True)
    for seed in range(3):
        content, path = convert(*scene(seed)), f"in/{part}/frame {seed}.png"
        cv2.imwrite(path, content) if isinstance(content, np.ndarray) else content.save(path)


def train(*words):
    return main(["train", "in", "-o", "model.json", "--n-segments=60", *words])


def answers(convert=lambda image: image, **keywords):
    """Return the model's classes on a new frame, and the true ones."""
    image, classes = scene(9)
    return segment(convert(image), classifier="model.json", **keywords).class_image(), classes


def as_palette(classes):
    image = PIL.Image.fromarray(classes)
    image.putpalette(PALETTE.tobytes() + bytes(253 * 3))
    return image


def with_clear(image, value):
    image.info["transparency"] = value
    return image


def strokes(classes):
    return np.indices(classes.shape).sum(axis=0) % 20 < 2


@pytest.mark.parametrize(
    ("convert", "words"),
    [
        (lambda classes: classes, []),
        (lambda classes: classes.astype(np.uint16), []),
        (lambda classes: np.dstack([classes] * 3), []),
        (as_palette, []),
        (lambda classes: PIL.Image.fromarray(PALETTE[classes]), []),
        (lambda classes: np.where(strokes(classes), classes, 255).astype(np.uint8), []),
        (lambda classes: as_palette(classes | ~strokes(classes) * np.uint8(255)), []),
        (lambda classes: np.where(strokes(classes), classes, 9).astype("u1"), ["--unlabelled=9"]),
        (lambda x: with_clear(as_palette(np.where(strokes(x), x, 3)), 3), []),
        (lambda x: with_clear(PIL.Image.fromarray(np.where(strokes(x), x, 3)), 3), []),
        (lambda x: np.where(strokes(x), x, 128), ["--unlabelled=#808080"]),
        (lambda x: np.array([0, 128, 255], np.uint8)[x], ["--by-colour"]),
        (lambda x: PIL.Image.fromarray(np.dstack((PALETTE[x], strokes(x) * np.uint8(255)))), []),
        (
            lambda x: PIL.Image.fromarray(PALETTE[x] | ~strokes(x)[..., None] * np.uint8(255)),
            ["--unlabelled=#ffffff"],
        ),
    ],
)
def test_labels_are_read_as_tools_save_them(convert, words):
    save("labels", lambda _, classes: convert(classes))
    assert train(*words) == 0
    assert np.equal(*answers()).mean() > 0.97


def test_a_palette_in_another_order_is_noticed_and_can_be_read_by_colour(capsys):
    save("labels", lambda _, classes: as_palette(classes))
    as_palette(scene(1)[1]).remap_palette([2, 1, 0]).save("in/labels/frame 1.png")
    assert train() == 0 and "frame 1.png: class 0 has another colour" in capsys.readouterr().err
    assert train("--overwrite", "--by-colour") == 0 and "another" not in capsys.readouterr().err
    assert np.equal(*answers()).mean() > 0.97


def test_it_reports_held_out_scores_and_writes_the_same_file_again(capsys):
    assert train() == 0
    printed, first = capsys.readouterr(), Path("model.json").read_bytes()
    assert "held-out" in printed.out and "class 2: 0.9" in printed.out.replace("1.0", "0.9")
    assert "Fitting" in printed.err and cv2.imread("model.png").shape == (3 * 473, 1280, 3)
    assert train() == 1 and "--overwrite" in capsys.readouterr().err
    assert train("--overwrite", "--threads=2") == 0 and Path("model.json").read_bytes() == first
    assert json.loads(first)["options"]["n_segments"] == 60


def test_a_frame_is_scored_by_a_model_that_never_saw_it(capsys):
    cv2.imwrite("in/labels/frame 0.png", np.array([0, 1, 7], np.uint8)[scene(0)[1]])
    assert train() == 0 and "class 7: 0.000" in capsys.readouterr().out


def test_two_classes_keep_their_values_on_deep_grey_frames():
    def deep(image):
        return 7000 + image[..., 2].astype(np.uint16)

    save("images", lambda image, _: deep(image))
    save("labels", lambda _, classes: np.array([3, 3, 200], np.uint8)[classes])
    assert train() == 0
    found, classes = answers(deep)
    assert (found == np.where(classes == 2, 200, 3)).mean() > 0.97


def test_depth_teaches_what_colour_cannot():
    def depth(classes):
        return np.array([4000, 2500, 900], np.uint16)[classes]

    save("images", lambda image, _: np.full_like(image, 99))
    save("depth", lambda _, classes: depth(classes).repeat(2, 0).repeat(2, 1))
    assert train("--preset=rgbd") == 0
    found, classes = answers(lambda image: np.full_like(image, 99), depth=depth(scene(9)[1]))
    assert (found == classes).mean() > 0.95
    with pytest.raises(ValueError, match="give it depth"):
        answers()


@pytest.mark.parametrize("number", [0, 2])
def test_the_frame_that_lacks_depth_is_named(capsys, number):
    save("depth", lambda _, classes: classes + np.uint16(900))
    Path(f"in/depth/frame {number}.png").unlink()
    assert train("--depth=in/depth") == 1
    assert f"in/images/frame {number}.png has no depth" in capsys.readouterr().err


def as_mosaic(image):
    v, u = np.indices(image.shape[:2])
    return image[v, u, 2 - v % 2 - u % 2]


def as_nv12(image):
    luma, chroma = np.split(cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420), [len(image)])
    return np.vstack((luma, chroma.reshape(2, -1).T.reshape(chroma.shape)))


@pytest.mark.parametrize(
    ("encoding", "convert"),
    [("bayer_rggb8", as_mosaic), ("nv12", as_nv12), ("rgb8", lambda x: x[..., ::-1].copy())],
)
def test_a_model_of_encoded_files_serves_that_camera(encoding, convert):
    save("images", lambda image, _: convert(image))
    assert train(f"--encoding={encoding}") == 0
    assert np.equal(*answers(convert, encoding=encoding)).mean() > 0.93


def test_what_the_mask_file_hides_teaches_nothing(capsys):
    save("labels", lambda _, classes: np.where(np.arange(80) < 60, classes, np.uint8(7)))
    cv2.imwrite("mask.png", np.uint8([[255, 255, 255, 0]]))
    assert train("--mask-file=mask.png") == 0
    assert "class 7: 0.000" in capsys.readouterr().out and 7 not in answers()[0]


def speck(classes):
    classes[30, 70] = 5
    return classes


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda: Path("in/labels/frame 1.png").unlink(), "frame 1.png has no labels/frame 1.png"),
        (
            lambda: cv2.imwrite("in/labels/frame 1_0.png", scene(1)[1]),
            "frame 1.png has 2 label images",
        ),
        (
            lambda: cv2.imwrite("in/labels/frame 1.png", scene(1)[1][:30]),
            "labels/frame 1.png is 80x30, and its image 80x60",
        ),
        (lambda: save("labels", lambda _, x: 0 * x), "frame 0.png: the labels have only the class"),
        (lambda: save("labels", lambda _, x: x | 255), "labels: the labels have no class"),
        (lambda: save("labels", lambda _, x: speck(0 * x)), "frame 0.png: class 5 is too small"),
        (lambda: save("labels", lambda image, _: image), "frame 0.png has too many colours"),
        (lambda: save("labels", lambda _, x: x * np.uint16(300)), "0.png has the class 300"),
        (
            lambda: cv2.imwrite("in/labels/frame 1.png", scene(1)[1] | 255),
            "labels/frame 1.png labels no pixel",
        ),
        (lambda: Path("in/labels/frame 2.png").write_text("text"), "cannot read in/labels/frame 2"),
        (
            lambda: cv2.imwrite("in/images/frame 2.png", scene(2)[0][..., 0]),
            "frame 2.png is uint8 grey, and in/images/frame 0.png uint8 colour",
        ),
    ],
)
def test_a_bad_folder_costs_one_line_that_names_the_file(capsys, spoil, cause):
    spoil()
    assert train() == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and [path.name for path in Path().iterdir()] == ["in"]


def test_one_class_that_is_too_small_does_not_cost_the_others(capsys):
    cv2.imwrite("in/labels/frame 1.png", speck(scene(1)[1]))
    assert train() == 0 and "frame 1.png: class 5 is too small" in capsys.readouterr().err
    assert np.equal(*answers()).mean() > 0.97


@pytest.mark.parametrize("name", ["model.json", "model.png"])
def test_a_users_file_is_never_replaced(capsys, name):
    Path(name).write_text("mine")
    assert train("--overwrite") == 1 and "did not write" in capsys.readouterr().err
    assert Path(name).read_text() == "mine"


def test_a_robots_file_may_name_the_model_that_is_to_be_trained_and_image_runs_it():
    Path("robot.yaml").write_text("classifier: model.json\nbudget_ms: 0.001\n")
    assert train("--params-file=robot.yaml") == 0
    assert main(["image", "in/images", "-o", "out", "--params-file=robot.yaml"]) == 0
    written = np.genfromtxt("out/frame 0_regions.csv", delimiter=",", names=True)
    expected = segment(scene(0)[0], classifier="model.json", n_segments=60).regions
    assert np.array_equal(written["class_id"], expected["class_id"])
