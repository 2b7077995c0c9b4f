"""`superpixels bag` with a classifier."""

import shutil
from pathlib import Path

import pytest

from superpixel_ros import segment
from superpixel_ros.demo.scenes import SCENES
from testbed.camera_bag import image_entry, write_bag
from testbed.models import MODEL, other_model

IMAGES = [SCENES["soccer"](160, 120).draw(seconds) for seconds in range(3)]


@pytest.fixture(autouse=True)
def inputs(in_a_folder_of_its_own):
    write_bag(Path("in"), [image_entry("/image", 1 + n, each) for n, each in enumerate(IMAGES)])
    shutil.copy(MODEL, "field.json")


def test_the_output_has_the_librarys_classes_with_the_models_options(run, read):
    assert run("in", "-o", "out", "--classifier=field.json").status == 0
    for image, message in zip(IMAGES, read("out", "classes"), strict=True):
        assert message.encoding == "mono8"
        assert bytes(message.data) == segment(image, classifier=MODEL).class_image().tobytes()


@pytest.mark.parametrize("words", [[], ["--budget-ms=0.2"]])
def test_a_check_passes_with_the_model_or_a_copy_and_names_another(run, words):
    run("in", "-o", "golden", "--classifier=field.json", "--n-segments=200", *words)
    assert run("in", "--check", "golden").status == 0
    Path("field.json").rename("moved.json")
    assert "field.json: there is no such file" in run("in", "--check", "golden").err
    assert run("in", "--check", "golden", "--classifier=moved.json").status == 0
    other_model(Path("field.json"))
    checked = run("in", "--check", "golden")
    assert checked.status == 1 and "class_id differs" in checked.err
    assert "another model" in checked.err


def test_a_replay_with_another_model_keeps_the_labels_and_says_so(run, read):
    run("in", "-o", "live", "--classifier=field.json", "--budget-ms=0.2")
    other = other_model(Path("other.json"))
    replayed = run("in", "-o", "again", "--replay-from=live", "--classifier", other)
    assert replayed.status == 0 and replayed.err.count("other.json is not the model") == 1
    for then, now in zip(read("live", "classes"), read("again", "classes"), strict=True):
        assert (now.data == then.data + 10).all()
