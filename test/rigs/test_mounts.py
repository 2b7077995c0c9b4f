"""Where each camera of a rig file gets its lens and its pose."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from superpixel_ros.rigs.mounts import RigMounts
from superpixel_ros.ros.launching.rig import plan_rig
from testbed.camera_bag import calibration_entry
from testbed.rig_files import NAMES, write_camchain, write_rig


@pytest.mark.parametrize(
    "calibrated_on, camera, is_filed",
    [
        ("image", {}, True),
        ("image", {"image": "image/compressed"}, True),
        ("image", {"image": "renamed", "calibrated_as": "cam1"}, True),
        ("image_rect_raw", {"image": "image_rect_raw"}, True),
        ("image", {"calibration": "rectified"}, True),
        ("image", {"image": "image_rect", "calibrated_as": "cam1"}, False),
        ("image_rect_raw", {"calibrated_as": "cam1"}, False),
    ],
)
def test_a_node_and_the_join_take_the_files_lens_if_it_describes_the_topic(
    tmp_path, calibrated_on, camera, is_filed
):
    chain = tmp_path / write_camchain(tmp_path)
    chain.write_text(chain.read_text().replace("/left/image", f"/left/{calibrated_on}"))
    rig = plan_rig(write_rig(tmp_path, {"calibration_file": chain.name}, (), left=camera))
    given = [rig.cameras[1].parameters.get(key) for key in ("calibration_file", "calibrated_as")]
    assert given == ([str(chain), "cam1"] if is_filed else [None, None])
    assert ("left" in RigMounts(rig.join).needing_camera_info) != is_filed


def test_only_a_camera_that_is_not_joined_may_have_a_calibration_file_of_its_own(tmp_path):
    own = {"calibration_file": write_camchain(tmp_path), "calibrated_as": "cam1"}
    plan = plan_rig(write_rig(tmp_path, left=own | {"join": False})).cameras[1]
    assert plan.parameters["calibration_file"] == str(tmp_path / "camchain.yaml")
    assert plan.parameters["calibrated_as"] == "cam1"
    with pytest.raises(ValueError, match="left is joined, so its calibration_file belongs under"):
        plan_rig(write_rig(tmp_path, left=own))


YAWS = dict(zip(NAMES, (0, 90, 180), strict=True))
AHEAD_LEFT_BACK = [1, 0, 0], [0, 1, 0], [-1, 0, 0]
TO_OPTICAL = -90, 0, -90


def link(parent, child, rpy_deg, z=0.0):
    turn = Rotation.from_euler("xyz", rpy_deg, degrees=True).as_quat()
    moved = SimpleNamespace(translation=[0, 0, z], rotation=turn)
    header = SimpleNamespace(frame_id=parent)
    return SimpleNamespace(header=header, child_frame_id=child, transform=moved)


def simulated(tmp_path, links=(), **keys):
    """Return the axes and the doubts of cameras whose images name their x-forward links."""
    mounts = RigMounts(plan_rig(write_rig(tmp_path, posed=(), **dict.fromkeys(NAMES, keys))).join)
    for name, yaw in YAWS.items():
        mounts.add_camera_info(name, calibration_entry("", 0).message)
        mounts.add_frame_id(name, name)
        mounts.add_transforms([link("base_link", name, (0, 0, yaw), 0.1)])
        mounts.add_transforms(link(name + a, name + b, *rest) for a, b, *rest in links)
    return [mounts.known[0][name].pose[:3, 2] for name in NAMES], mounts.doubts


@pytest.mark.parametrize(
    "links, keys",
    [
        ([("", "_optical", TO_OPTICAL)], {}),
        ([("", "_colour", (0, 0, 0), 0.01), ("_colour", "_lens", TO_OPTICAL)], {}),
        ([("", "_optical", TO_OPTICAL)], {"frame_axes": "body"}),
        ([], {"frame_axes": "body"}),
    ],
)
def test_an_x_forward_frame_id_gives_way_to_its_optical_frame(tmp_path, links, keys):
    axes, doubts = simulated(tmp_path, links, **keys)
    np.testing.assert_allclose(axes, AHEAD_LEFT_BACK, atol=1e-9)
    assert not doubts


@pytest.mark.parametrize("links", [[], [("", "_imu", (0, 0, 90))], [("", "_far", TO_OPTICAL, 1)]])
def test_cameras_that_look_at_the_sky_are_doubted_until_the_file_says_that_they_do(tmp_path, links):
    _, doubts = simulated(tmp_path, links)
    assert list(doubts) == list(NAMES) and "`frame_axes: body`" in doubts["left"]
    axes, doubts = simulated(tmp_path, links, frame_axes="optical")
    np.testing.assert_allclose(axes, [[0, 0, 1]] * 3, atol=1e-9)
    assert not doubts


def test_a_written_pose_is_doubted_unless_it_names_its_axes(tmp_path):
    pose = {"rpy_deg": [0, 0, 0]}
    assert "`axes: body`" in simulated(tmp_path, pose=pose)[1]["front"]
    axes, doubts = simulated(tmp_path, pose={"axes": "body"})
    np.testing.assert_allclose(axes, [[1, 0, 0]] * 3, atol=1e-9)
    assert not doubts
