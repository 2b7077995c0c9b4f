"""Where each camera of a rig file gets its lens and its pose."""

import pytest

from superpixel_ros.rigs.mounts import RigMounts
from superpixel_ros.ros.launching.rig import plan_rig
from testbed.rig_files import write_camchain, write_rig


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
    assert RigMounts(rig.join).needs_camera_info("left") != is_filed


def test_only_a_camera_that_is_not_joined_may_have_a_calibration_file_of_its_own(tmp_path):
    own = {"calibration_file": write_camchain(tmp_path), "calibrated_as": "cam1"}
    plan = plan_rig(write_rig(tmp_path, left=own | {"join": False})).cameras[1]
    assert plan.parameters["calibration_file"] == str(tmp_path / "camchain.yaml")
    assert plan.parameters["calibrated_as"] == "cam1"
    with pytest.raises(ValueError, match="left is joined, so its calibration_file belongs under"):
        plan_rig(write_rig(tmp_path, left=own))
