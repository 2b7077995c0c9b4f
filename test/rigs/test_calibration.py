import numpy as np
import pytest
import yaml

from superpixel_ros import CameraModel, Rig
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.rigs.calibration import cameras_in, read_lens
from superpixel_ros.rigs.views import as_mount
from superpixel_ros.settings.join import open_calibration
from testbed.rigs import ring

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
    return {name: as_mount(each) for name, each in cameras_in(open_calibration(path)).items()}


def test_a_camchain_is_in_the_first_cameras_frame(tmp_path):
    first, second = read(tmp_path, CHAIN).values()
    assert first.camera == CameraModel(
        600, 601, 320, 240, "omni", (-0.1, 0.01, 1e-4, 0), WINDOW, xi=1.5
    )
    assert second.camera == CameraModel(150, 151, 320, 240, "ds", (), WINDOW, xi=-0.2, alpha=0.6)
    np.testing.assert_array_equal(first.pose, np.eye(4))
    np.testing.assert_allclose(second.pose[:3, 2:].T, [[1, 0, 0], [0.1, 0, 0]], atol=1e-12)
    assert list(Rig(tmp_path / "my rig.yaml").joiner.mounts) == ["cam0", "cam1"]


POSES = [mount.pose for mount in ring(4, radius=0.1, height=0.05).values()]


def chain(*keys, without="", **changes):
    """Return a camchain of POSES with these keys. `changes` replace matrices of cam2."""
    cameras = {}
    for index, pose in enumerate(POSES):
        away = np.linalg.inv(pose)
        matrices = {"T_imu_cam": pose, "T_cam_imu": away, "T_cn_cnm1": away @ POSES[index - 1]}
        matrices |= changes if index == 2 else {}
        lens = {"camera_model": "pinhole", "intrinsics": [70, 70, 80, 60], "resolution": [160, 120]}
        cameras[f"cam{index}"] = lens | {key: matrices[key].tolist() for key in keys}
    cameras.pop(without, None)
    return yaml.safe_dump(cameras)


def turned(degrees):
    return POSES[2] @ as_pose({"rpy_deg": [degrees, 0, 0]})


@pytest.mark.parametrize(
    "keys", [["T_cam_imu"], ["T_imu_cam"], ["T_cam_imu", "T_imu_cam", "T_cn_cnm1"]]
)
def test_a_camchain_with_an_imu_is_in_its_frame(tmp_path, keys):
    poses = [mount.pose for mount in read(tmp_path, chain(*keys)).values()]
    np.testing.assert_allclose(poses, POSES, atol=1e-12)


def test_poses_on_the_imu_may_be_half_a_degree_off_the_chain_or_leave_a_gap_in_it(tmp_path):
    mounts = read(tmp_path, chain("T_imu_cam", "T_cn_cnm1", T_imu_cam=turned(0.5)))
    np.testing.assert_allclose(mounts["cam2"].pose, turned(0.5), atol=1e-12)
    mounts = read(tmp_path, chain("T_cam_imu", "T_cn_cnm1", without="cam1"))
    np.testing.assert_allclose(mounts["cam2"].pose, POSES[2], atol=1e-12)


def test_a_contradiction_is_found_across_a_camera_that_is_not_on_the_imu(tmp_path):
    cameras = yaml.safe_load(chain("T_imu_cam", "T_cn_cnm1", T_imu_cam=turned(90)))
    del cameras["cam1"]["T_imu_cam"], cameras["cam3"]
    with pytest.raises(ValueError, match=r"cam2 .*T_imu_cam and T_cn_cnm1 disagree by 90"):
        read(tmp_path, yaml.safe_dump(cameras))


def test_a_chain_may_begin_at_any_camera(tmp_path):
    pose = read(tmp_path, chain("T_cn_cnm1", without="cam0"))["cam3"].pose
    np.testing.assert_allclose(POSES[1] @ pose, POSES[3], atol=1e-12)


def test_one_lens_is_read_whatever_is_wrong_with_the_poses(tmp_path):
    (path := tmp_path / "chain.yaml").write_text(
        CHAIN.replace("T_cn_cnm1", "T").replace(": ds", ": eucm").replace("-0.2, 0.6", "0.6, 1.1")
    )
    eucm = CameraModel(150, 151, 320, 240, "eucm", window=WINDOW, alpha=0.6, beta=1.1)
    assert read_lens(path, "cam1") == eucm
    with pytest.raises(
        ValueError, match="no camera 'left'; set calibrated_as to one of cam0, cam1"
    ):
        read_lens(path, "left")


def test_a_list_of_cameras_has_their_poses(tmp_path):
    camera, pose = read(tmp_path, LIST)["front"]
    assert camera == CameraModel(500, 501, 320, 240, window=WINDOW)
    np.testing.assert_allclose(pose[:3, 2:].T, [[1, 0, 0], [1, 0, 2]], atol=1e-12)


@pytest.mark.parametrize(
    "text, cause",
    [
        (CHAIN.replace(": ds", ": fov"), "camera cam1 .*'fov'; use one of pinhole"),
        (CHAIN.replace("[640,", "[4e12,"), "camera cam0 .*resolution must be whole numbers"),
        (chain("T_cam_imu", "T_cn_cnm1", T_cam_imu=POSES[2]), "cam2 .*T_cam_imu and T_cn_cnm1 dis"),
        (chain("T_imu_cam", "T_cn_cnm1", T_imu_cam=turned(1)), "T_imu_cam and T_cn_cnm1 .* 1.0°"),
        (chain("T_imu_cam", "T_cam_imu", T_cam_imu=POSES[2]), "T_cam_imu and T_imu_cam disagree"),
        (chain("T_cn_cnm1", without="cam1"), "camera cam2 .*from cam1, which is missing"),
        (LIST.replace("640.0", "4e12"), "camera front .*from 1 to 65535"),
        (LIST.replace("640.0", "9" * 400), "camera front .*width and height must be"),
        (LIST.replace("320, 0, 501, 240, 0, 0", "0, 0, 501, 0, 320, 240"), "K is transposed"),
        (CHAIN.replace("T_cn_cnm1", "T"), "camera cam1 .*lacks T_cn_cnm1"),
        (CHAIN.replace("1.5, ", ""), "camera cam0 .*intrinsics must be 5"),
        (LIST.replace("pinhole", "cylinder"), "camera front .*'cylinder'"),
        (LIST.replace("pinhole", "omni"), "camera front .*omni needs"),
        (LIST.replace("translation", "translaton"), "camera front .*did you mean translation"),
        (LIST.replace("640.0", "0"), "camera front .*whole numbers"),
        ("cameras: [a, b]", "must be a Kalibr camchain"),
    ],
    ids=lambda value: "" if "\n" in value else value,
)
def test_a_fault_names_the_camera(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)
