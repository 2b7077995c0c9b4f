import numpy as np
import pytest

from superpixel_ros.camera.calibration import read_camera_info
from superpixel_ros.cli.main import main
from superpixel_ros.demo.sources import SourceFrame, calibrated

TEXT = """\
image_width: 64
image_height: 48
camera_name: narrow_stereo/left
camera_matrix:
  rows: 3
  cols: 3
  data: [50.5    ,  0.     , 32.     ,
          0.     , 51.     , 24.     ,
          0.     ,  0.     ,  1.     ]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-.25, 0.06, 1e-05, -2.5e-4, 0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [0, 1, 0, -1, 0, 0, 0, 0, 1]
projection_matrix:
  rows: 3
  cols: 4
  data: [45, 0, 31, -3, 0, 46, 23, 0, 0, 0, 1, 0]
"""


@pytest.fixture
def read(tmp_path):
    def read_text(text, prefix=""):
        (tmp_path / "ost.yaml").write_bytes(text.encode())
        return read_camera_info(f"{prefix}{tmp_path}/ost.yaml")

    return read_text


def test_every_field_is_read(read):
    info = read(TEXT, "file://")
    assert (info.width, info.height, info.distortion_model) == (64, 48, "plumb_bob")
    assert info.k == (50.5, 0, 32, 0, 51, 24, 0, 0, 1)
    assert info.d == (-0.25, 0.06, 0.00001, -0.00025, 0)
    assert info.r == (0, 1, 0, -1, 0, 0, 0, 0, 1)
    assert info.p == (45, 0, 31, -3, 0, 46, 23, 0, 0, 0, 1, 0)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "%YAML:1.0\n---\n" + TEXT.replace("_matrix:", "_matrix: !!opencv-matrix\n  dt: d"),
        TEXT.replace("distortion_model: plumb_bob\n", ""),
        TEXT.replace("64", "64.0"),
    ],
)
def test_other_tools_files_read_the_same(read, text):
    assert read(text) == read(TEXT)


def test_a_file_without_r_and_p_is_of_a_lone_camera(read):
    info = read(TEXT.partition("rectification_matrix")[0])
    assert info.r == (1, 0, 0, 0, 1, 0, 0, 0, 1)
    assert info.p == (50.5, 0, 32, 0, 0, 51, 24, 0, 0, 0, 1, 0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "lacks image_width"),
        (TEXT.replace("45, 0,", ""), "projection_matrix must be 12 finite numbers"),
        (TEXT.replace("0.06", ".nan"), "distortion_coefficients must be finite"),
        (TEXT.replace("64", "4e12"), "image_width and image_height must be whole"),
        (TEXT.replace("data: [-.25", "date: [-.25"), "distortion_coefficients has no data"),
        (TEXT + TEXT, "image_width a second time"),
    ],
)
def test_a_faulty_file_is_refused_with_its_cause(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


def test_frames_must_have_the_calibrated_size_after_binning(read):
    whole, half = (
        SourceFrame(np.zeros((48, 64), np.uint8), "mono8"),
        SourceFrame(np.zeros((36, 32), "B"), "nv12"),
    )
    binned = read(TEXT + "binning_x: 2\nbinning_y: 2\n")
    assert next(calibrated([half], binned)).camera_info == binned
    with pytest.raises(ValueError, match="for frames of 64x48, but a frame is 32x24"):
        list(calibrated([whole, half], read(TEXT)))


def test_the_command_refuses_another_size_before_it_publishes(tmp_path, capsys):
    (tmp_path / "ost.yaml").write_text(TEXT)
    assert main(["camera", "--size=80x60", f"--calibration-file={tmp_path}/ost.yaml"]) == 1
    assert "64x48, but a frame is 80x60" in capsys.readouterr().err
