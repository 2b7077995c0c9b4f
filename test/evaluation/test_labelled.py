import cv2
import numpy as np
import pytest

from superpixel_ros.evaluation.labelled import ClassLabels, labelled_images, read_truth


def lay_out(folder, images, labels):
    for subfolder, names in (("images", images), ("labels", labels)):
        (folder / subfolder).mkdir()
        for name in names:
            (folder / subfolder / name).touch()


def test_ground_truths_find_their_images_as_people_name_them(tmp_path):
    lay_out(
        tmp_path,
        ["my [1].JPG", "run_10.png", "run_2.png", "unlabelled.png", "run_2.txt", "._run_2.png"],
        ["my [1]_0.PNG", "my [1]_10.png", "run_10.png", "run_2_0.png", "orphan_0.png"],
    )
    found = labelled_images(tmp_path)
    assert [(image.name, [truth.name for truth in found[image]]) for image in found] == [
        ("my [1].JPG", ["my [1]_0.PNG", "my [1]_10.png"]),
        ("run_2.png", ["run_2_0.png"]),
        ("run_10.png", ["run_10.png"]),
    ]


def test_an_images_own_name_wins_over_a_numbered_one(tmp_path):
    names = ["frame.png", "frame_1.png", "frame_2.png"]
    lay_out(tmp_path, names, [*names, "frame_3.png"])
    found = {x.name: {y.name for y in truths} for x, truths in labelled_images(tmp_path).items()}
    assert found == {name: {name} for name in names} | {"frame.png": {"frame.png", "frame_3.png"}}


@pytest.mark.parametrize(("label", "cause"), [("b_0.png", "no names match"), ("a_0.jpg", "JPEG")])
def test_a_folder_that_cannot_be_scored_is_refused(tmp_path, label, cause):
    lay_out(tmp_path, ["a.png"], [label])
    with pytest.raises(ValueError, match=cause):
        labelled_images(tmp_path)


def test_colours_of_equal_brightness_are_different_ids(tmp_path):
    cv2.imwrite(str(tmp_path / "truth.png"), 255 * np.eye(3, dtype=np.uint8)[None, [0, 1, 2, 0]])
    assert read_truth(tmp_path / "truth.png").tolist() == [[0, 1, 2, 0]]


def classes_of(folder, pixels, unlabelled=None, by_colour=False):
    """Return the classes of a row of label pixels, and their names."""
    lay_out(folder, ["a.png"], [])
    cv2.imwrite(str(folder / "labels/a.png"), pixels[None])
    labels = ClassLabels(folder, unlabelled, by_colour)
    return labels.read(folder / "images/a.png", (1, len(pixels)))[0].tolist(), labels.names


GREYS, DEEP = np.uint8([0, 128, 255]), np.uint16([7, 300, 65_535])
BLACK_BLUE_WHITE = np.uint8([(0, 0, 0), (255, 0, 0), (255, 255, 255)])


@pytest.mark.parametrize(
    ("pixels", "unlabelled", "by_colour", "classes", "names"),
    [
        (np.tile(GREYS[:, None], 3), None, False, [0, 1, 2], ["#000000", "#808080", "#ffffff"]),
        (BLACK_BLUE_WHITE, 255, False, [0, 1, 255], ["#000000", "#0000ff"]),
        (GREYS, 255, True, [0, 1, 255], ["#000000", "#808080"]),
        (DEEP, None, True, [0, 1, 2], ["#070707", "300", "65535"]),
        (DEEP, 300, True, [0, 255, 1], ["#070707", "65535"]),
    ],
)
def test_each_colour_is_a_class_and_a_number_names_a_grey(
    tmp_path, pixels, unlabelled, by_colour, classes, names
):
    assert classes_of(tmp_path, pixels, unlabelled, by_colour) == (classes, names)


def test_deep_colours_are_refused_where_they_would_merge(tmp_path):
    (tmp_path / "far").mkdir()
    assert classes_of(tmp_path / "far", BLACK_BLUE_WHITE * np.uint16(257))[0] == [0, 1, 2]
    with pytest.raises(ValueError, match=r"a\.png has colours that 8 bits"):
        classes_of(tmp_path, np.tile(np.uint16([[1], [2], [900]]), 3))
