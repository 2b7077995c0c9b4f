import numpy as np
import pytest

from superpixel_ros import CameraModel, Rig
from superpixel_ros.rigs.calibration import read_rig_calibration

CHAIN = """\
cam1:
  T_cn_cnm1: [[0, 0, -1, 0], [0, 1, 0, 0], [1, 0, 0, -0.1], [0, 0, 0, 1]]
  camera_model: ds
  distortion_coeffs: []
  distortion_model: none
  intrinsics: [-0.2, 0.6, 150, 151, 320, 240]
  resolution: [640, 480]
cam0:
  camera_model: omni
  distortion_coeffs: [-0.1, 0.01, 1e-04, 0]
  distortion_model: radtan
  intrinsics: [1.5, 600, 601, 320, 240]
  resolution: [640, 480]
  rostopic: /cam0/image_raw
"""
LIST = """\
cameras:
  front:
    image: front.jpg
    width: 640.0
    height: 480
    model: pinhole
    K: [500, 0, 320, 0, 501, 240, 0, 0, 1]
    translation: [1, 0, 2]
    rpy_deg: [0, 0, 0]
    axes: body
"""
WINDOW = 0, 0, 640, 480


def read(tmp_path, text):
    (path := tmp_path / "my rig.yaml").write_bytes(text.replace("\n", "\r\n").encode())
    return read_rig_calibration(path)


def test_a_camchain_is_in_the_first_cameras_frame(tmp_path):
    first, second = read(tmp_path, CHAIN).values()
    assert first.camera == CameraModel(
        600, 601, 320, 240, "omni", (-0.1, 0.01, 1e-4, 0), WINDOW, xi=1.5
    )
    assert second.camera == CameraModel(150, 151, 320, 240, "ds", (), WINDOW, xi=-0.2, alpha=0.6)
    np.testing.assert_array_equal(first.pose, np.eye(4))
    np.testing.assert_allclose(second.pose[:3, 2:].T, [[1, 0, 0], [0.1, 0, 0]], atol=1e-12)
    assert list(Rig(tmp_path / "my rig.yaml").joiner.mounts) == ["cam0", "cam1"]


def test_a_camchain_with_an_imu_is_in_its_frame(tmp_path):
    imu = "  T_cam_imu: [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 3], [0, 0, 0, 1]]\n  resolution"
    mounts = read(tmp_path, CHAIN.replace("  resolution", imu))
    assert [mount.pose[2, 3] for mount in mounts.values()] == [-3, -3]


def test_a_list_of_cameras_has_their_poses(tmp_path):
    camera, pose = read(tmp_path, LIST)["front"]
    assert camera == CameraModel(500, 501, 320, 240, window=WINDOW)
    np.testing.assert_allclose(pose[:3, 2:].T, [[1, 0, 0], [1, 0, 2]], atol=1e-12)


@pytest.mark.parametrize(
    "text, cause",
    [
        (CHAIN.replace(": ds", ": eucm"), "camera cam1 .*'eucm'; use one of pinhole"),
        (CHAIN.replace("T_cn_cnm1", "T"), "camera cam1 .*lacks T_cn_cnm1"),
        (CHAIN.replace("1.5, ", ""), "camera cam0 .*intrinsics must be 5"),
        (LIST.replace("pinhole", "cylinder"), "camera front .*'cylinder'"),
        (LIST.replace("pinhole", "omni"), "camera front .*omni needs"),
        (LIST.replace("translation", "translaton"), "camera front .*did you mean translation"),
        (LIST.replace("640.0", "0"), "camera front .*whole numbers"),
        ("cameras: [a, b]", "must be a Kalibr camchain"),
    ],
)
def test_a_fault_names_the_camera(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)
