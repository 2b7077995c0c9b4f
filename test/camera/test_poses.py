from types import SimpleNamespace as Message

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from superpixel_ros.camera.poses import TransformTree, as_pose

RPY, PLACE = [0.3, -0.5, 2.0], [1, -2, 0.5]
TURN = Rotation.from_euler("xyz", RPY)
POSE = np.block([[TURN.as_matrix(), np.c_[PLACE]], [0, 0, 0, 1]])
QUATERNION = dict(zip("xyzw", TURN.as_quat(), strict=True))


@pytest.mark.parametrize(
    "written",
    [
        POSE.round(3).tolist(),
        POSE[:3],
        {"matrix": POSE.ravel()},
        {"translation": PLACE, "rpy": RPY},
        {"translation": "1 -2 0.5", "rpy_deg": np.degrees(RPY)},
        {"translation": PLACE, "quaternion": TURN.as_quat().round(3)},
        {"translation": dict(zip("xyz", PLACE, strict=True)), "rotation": QUATERNION},
        {"translation": PLACE, "rotation": TURN.as_matrix().ravel()},
    ],
)
def test_every_spelling_gives_the_same_rigid_pose(written):
    pose = as_pose(written)
    np.testing.assert_allclose(pose, POSE, atol=3e-3)
    np.testing.assert_allclose(pose[:3, :3] @ pose[:3, :3].T, np.eye(3), atol=1e-12)


def test_body_axes_look_along_x():
    left = as_pose({"rpy_deg": [0, 0, 90], "axes": "body"})
    np.testing.assert_allclose(left[:3, 1:3].T, [[0, 0, -1], [0, 1, 0]], atol=1e-12)


@pytest.mark.parametrize(
    "written, cause",
    [
        (POSE.T, "transposed"),
        (POSE * np.nan, "finite"),
        ({"quaternion": [0, 0, 0, 0]}, "no rotation"),
        ({"rpy": [0, 0, 90]}, "write rpy_deg"),
        ({"rpy": RPY, "quaternion": QUATERNION}, "one of"),
        ({"translation": PLACE}, "one of"),
        ({"rpy": RPY, "xyz": PLACE}, "but not xyz"),
    ],
)
def test_what_is_no_pose_says_why(written, cause):
    with pytest.raises(ValueError, match=cause):
        as_pose(written)


def transform(parent, child, pose):
    turn = dict(zip("xyzw", Rotation.from_matrix(pose[:3, :3]).as_quat(), strict=True))
    place = dict(zip("xyz", pose[:3, 3], strict=True))
    moved = Message(translation=Message(**place), rotation=Message(**turn))
    return Message(header=Message(frame_id=parent), child_frame_id=child, transform=moved)


def test_a_tree_resolves_up_and_down_in_any_order_and_leaves_out_a_loop():
    lift = as_pose({"translation": [0, 0, 1], "rpy": [0, 1, 0]})
    links = [("/mast", "eye", POSE), ("base", "mast", lift), ("base", "imu", POSE)]
    tree = TransformTree(transform(*link) for link in [*links, ("eye", "base", POSE)])
    np.testing.assert_allclose(tree.pose("eye", "imu"), np.linalg.inv(POSE) @ lift @ POSE)
    cause = r"join 'eye' to 'map'.* base, eye, imu, mast.*from eye to base: it would close a loop"
    with pytest.raises(ValueError, match=cause):
        tree.pose("eye", "map")
