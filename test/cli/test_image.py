"""`superpixels image`."""

import errno
import signal
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import pytest

from superpixel_ros import segment
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.io.overlay import BORDER_COLOUR
from superpixel_ros.regions.labels import MASKED

COLOUR, DEEP = SCENES["soccer"](96, 64).draw(0), SCENES["thermal"](80, 60).draw(0)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    cv2.imwrite("in/colour.png", COLOUR), cv2.imwrite("in/deep.tif", DEEP)


def labels_in(name):
    return cv2.imread(f"{name}_labels.png", cv2.IMREAD_UNCHANGED)


@pytest.mark.parametrize(("name", "image"), [("colour", COLOUR), ("deep", DEEP)])
def test_the_files_read_back_as_the_librarys_result(name, image):
    assert main(["image", "in", "-o", "out", "--n-segments=30"]) == 0
    expected = segment(image, n_segments=30)
    assert labels_in(f"out/{name}").dtype == np.uint16
    assert np.array_equal(labels_in(f"out/{name}"), expected.labels)
    assert (cv2.imread(f"out/{name}_overlay.png") == BORDER_COLOUR).all(axis=2).any()
    for part, table in ("regions", expected.regions), ("edges", expected.edges):
        written = np.genfromtxt(f"out/{name}_{part}.csv", delimiter=",", names=True)
        for field in set(table.dtype.names) - {"rgb"}:
            np.testing.assert_array_equal(written[field].astype(table[field].dtype), table[field])


def test_an_images_labels_do_not_depend_on_its_folder():
    cv2.imwrite("in/deep2.tif", DEEP + 90)
    main(["image", "in", "-o", "out"])
    assert np.array_equal(labels_in("out/deep2"), segment(DEEP + 90).labels)


def test_an_encoding_and_a_mask_file_apply():
    cv2.imwrite("mask.png", np.array([[0, 255]], np.uint8))
    main(["image", "in/deep.tif", "-o", "out", "--encoding=bayer_rggb16", "--mask-file=mask.png"])
    assert np.array_equal((labels_in("out/deep") == MASKED).all(axis=0), np.arange(80) < 40)
    assert "mean_r" in Path("out/deep_regions.csv").read_text()


@pytest.mark.parametrize(
    ("name", "encoding", "kind"),
    [
        ("band.tiff", "8UC4", "u1"),
        ("band.tiff", "16UC4", "u2"),
        ("band.tiff", "32FC4", "f4"),
        ("band.png", "16UC4", "u2"),
        ("band.png", "bgra8", "u1"),
    ],
)
def test_a_file_keeps_the_fourth_channel_that_its_encoding_has(name, encoding, kind):
    image = np.dstack([COLOUR, COLOUR[::-1, ::-1, 1]]).astype(kind)
    cv2.imwrite(name, image)
    assert main(["image", name, "-o", "out", f"--encoding={encoding}"]) == 0
    assert np.array_equal(labels_in("out/band"), segment(image, encoding).labels)
    assert ("band_mean" in Path("out/band_regions.csv").read_text()) == ("C4" in encoding)


def test_a_bad_image_is_skipped_and_fails_the_run(capsys):
    Path("in/broken.jpg").write_bytes(cv2.imencode(".jpg", COLOUR)[1][:-50].tobytes())
    assert main(["image", "in", "-o", "out"]) == 1
    printed = capsys.readouterr()
    assert "broken.jpg skipped" in printed.err and "Wrote 2 of 3" in printed.out


def test_images_of_one_stem_keep_apart():
    cv2.imwrite("in/deep.png", COLOUR)
    main(["image", "in", "-o", "out"])
    assert (labels_in("out/deep.png").shape, labels_in("out/deep.tif").shape) == (
        (64, 96),
        (60, 80),
    )


def test_outputs_are_replaced_only_when_asked_and_are_never_taken_for_inputs(capsys):
    assert main(["image", "in", "-o", "in"]) == 0
    assert main(["image", "in", "-o", "in", "--n-segments=1"]) == 1
    assert "--overwrite" in capsys.readouterr().err and labels_in("in/colour").any()
    assert main(["image", "in", "-o", "in", "--n-segments=1", "--no-graph", "--overwrite"]) == 0
    assert not labels_in("in/colour").any()
    assert len(list(Path("in").iterdir())) == 6  # each image, its labels and its overlay


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent", "-o", "out"], "absent does not exist"),
        ([".", "-o", "out"], "holds no images"),
        (["in", "-o", "in/deep.tif"], "the output is a folder"),
        (["in", "-o", "out", "--encoding=hsv8"], "unknown encoding"),
        (["in", "-o", "out", "--n-segments=0"], "n_segments must be from 1"),
    ],
)
def test_a_bad_argument_costs_one_line(capsys, words, cause):
    assert main(["image", *words]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not Path("out").exists()


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_every_image_gets_outputs_of_its_own_even_on_a_disk_that_ignores_case():
    names = ["a.png", "a.jpg", "a.png.jpg", "A.png", "a.PNG", "a.png_2.bmp", "a.png.jpg.tif"]
    Path("many").mkdir()
    for width, name in enumerate(names, 20):
        cv2.imwrite(f"many/{name}", COLOUR[:, :width])
    assert main(["image", "many", "-o", "out"]) == 0
    written = {file.name.lower(): file for file in Path("out").glob("*_labels.png")}
    assert sorted(cv2.imread(str(file)).shape[1] for file in written.values()) == [*range(20, 27)]


@pytest.mark.parametrize("name", ["deep_labels.png", "deep_overlay.png", "deep_regions.csv"])
def test_a_users_file_with_an_outputs_name_is_never_replaced(capsys, name):
    cv2.imwrite("truth.png", DEEP)
    Path("truth.png").rename(f"in/{name}")
    before = contents()
    assert main(["image", "in", "-o", "in", "--overwrite", "--no-graph"]) == 1
    assert (
        f"{name} exists and holds data that this command did not write" in capsys.readouterr().err
    )
    assert contents() == before


def test_a_users_pair_of_labels_and_overlay_is_never_replaced():
    cv2.imwrite("in/colour_labels.png", DEEP), cv2.imwrite("in/colour_overlay.png", COLOUR)
    before = contents()
    assert main(["image", "in/colour.png", "-o", "in", "--overwrite"]) == 1
    assert contents() == before


@pytest.mark.parametrize("ending", ["labels.png", "overlay.png", "regions.csv", "edges.csv"])
def test_an_output_that_was_edited_is_the_users_and_one_that_was_deleted_is_made_again(ending):
    words, file = (
        ["image", "in/colour.png", "-o", "out", "--overwrite"],
        Path(f"out/colour_{ending}"),
    )
    main(words)
    whole = file.read_bytes()
    file.write_bytes(whole[:200] + bytes([whole[200] ^ 1]) + whole[201:])
    before = contents()
    assert main(words) == 1 and contents() == before
    file.unlink()
    assert main(words) == 0 and file.read_bytes() == whole


def test_the_mark_is_a_valid_text_chunk():
    main(["image", "in/colour.png", "-o", "out"])
    with PIL.Image.open("out/colour_labels.png") as labels:
        labels.verify()
    with PIL.Image.open("out/colour_labels.png") as labels:
        assert labels.text["Software"].startswith("superpixel_ros")


def test_an_earlier_output_that_is_the_mask_is_not_replaced(capsys):
    main(["image", "in", "-o", "out"])
    assert main(["image", "in", "-o", "out", "--overwrite", "--mask-file=out/deep_labels.png"]) == 1
    assert "is being read" in capsys.readouterr().err


def before_writing_tables(monkeypatch, action):
    write = Path.write_bytes

    def act_and_write(path, data):
        if path.suffix == ".csv":
            action()
        return write(path, data)

    monkeypatch.setattr(Path, "write_bytes", act_and_write)


def test_a_full_disk_leaves_the_earlier_outputs_whole(monkeypatch, capsys):
    def fail():
        raise OSError(errno.ENOSPC, "No space left on device")

    main(["image", "in", "-o", "out"])
    before = contents()
    before_writing_tables(monkeypatch, fail)
    assert main(["image", "in", "-o", "out", "--overwrite", "--n-segments=1"]) == 1
    assert "No space left" in capsys.readouterr().err and contents() == before


def test_a_signal_leaves_whole_sets_of_outputs(monkeypatch):
    before_writing_tables(monkeypatch, lambda: signal.raise_signal(signal.SIGTERM))
    assert main(["image", "in", "-o", "out"]) == 128 + signal.SIGTERM
    assert [file.name.partition("_")[0] for file in Path("out").iterdir()] == ["colour"] * 4


def test_zero_is_a_value_in_a_deep_png_unless_it_is_called_depth():
    cv2.imwrite("holes.png", DEEP * (np.arange(80) >= 40).astype(np.uint16))
    main(["image", "holes.png", "-o", "plain"])
    main(["image", "holes.png", "-o", "depth", "--encoding=16UC1"])
    assert not (labels_in("plain/holes") == MASKED).any()
    assert (labels_in("depth/holes")[:, :40] == MASKED).all()
