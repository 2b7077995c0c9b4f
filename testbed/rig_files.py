"""A small ring of cameras, as a rig file, a camchain and a bag describe it."""

import json

import numpy as np
from scipy.spatial.transform import Rotation

from superpixel_ros import Rig
from superpixel_ros.bags.records import build
from superpixel_ros.demo.scenes.lenses import pinhole
from testbed.camera_bag import Entry, calibration_entry, image_entry, stamped
from testbed.rigs import drawn_panorama, render, ring

NAMES = ("front", "left", "back")
MOUNTS = dict(zip(NAMES, ring(3, pinhole(130, 96, 72), 0.1, 0.5).values(), strict=True))
IMAGES = render(drawn_panorama(), MOUNTS)
OPTIONS = {"n_segments": 40}


def expected(*names):
    """Return the library's graph of these cameras, or of all."""
    return Rig(MOUNTS, **OPTIONS)(dict.fromkeys(NAMES) | {x: IMAGES[x] for x in names or NAMES})


def assert_same_table(ours, theirs):
    assert ours.dtype.names == theirs.dtype.names
    for name in theirs.dtype.names:
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-5, err_msg=name)


def lens_fields(name):
    """Return the fields of a camera's `CameraInfo` that matter."""
    lens = MOUNTS[name].camera
    k = np.array([lens.fx, 0, lens.cx, 0, lens.fy, lens.cy, 0, 0, 1])
    sensor = {"width": lens.window[2], "height": lens.window[3], "k": k}
    return sensor | {"distortion_model": lens.distortion_model, "d": [lens.xi, 0.0, 0.0, 0.0, 0.0]}


def write_rig(folder, join=True, posed=NAMES, prefix="", **extras):
    """Write a rig file. `extras` has further keys by camera."""
    cameras = [
        {"namespace": prefix + name}
        | ({"pose": MOUNTS[name].pose.tolist()} if name in posed else {})
        | extras.get(name, {})
        for name in NAMES
    ]
    file = folder / "my rig.yaml"
    defaults = OPTIONS | {"budget_ms": 0}
    file.write_text(json.dumps({"defaults": defaults, "join": join, "cameras": cameras}))
    return file


def write_camchain(folder):
    chain, previous = {}, None
    for index, (name, (lens, pose)) in enumerate(MOUNTS.items()):
        chain[f"cam{index}"] = {
            "camera_model": "omni" if lens.xi else "pinhole",
            "intrinsics": [lens.xi] * bool(lens.xi) + [lens.fx, lens.fy, lens.cx, lens.cy],
            "resolution": lens.window[2:],
            "rostopic": f"/{name}/image",
            **({"T_cn_cnm1": (np.linalg.inv(pose) @ previous).tolist()} if index else {}),
        }
        previous = pose
    (folder / "camchain.yaml").write_text(json.dumps(chain))
    return "camchain.yaml"


def transforms():
    """Yield the parent, child, translation and quaternion of each link from base_link on."""
    yield "base_link", "mast", [0.0, 0.0, 0.5], [0.0, 0.0, 0.0, 1.0]
    for name, (_, pose) in MOUNTS.items():
        turn = Rotation.from_matrix(pose[:3, :3]).as_quat()
        yield "mast", f"{name}_optical", (pose[:3, 3] - (0, 0, 0.5)).tolist(), turn.tolist()


def tf_entries(time, links=None):
    """Return a message on /tf_static for each link."""
    entries = []
    for parent, child, translation, quaternion in links or transforms():
        transform = build(
            "geometry_msgs/msg/Transform",
            translation=build(
                "geometry_msgs/msg/Vector3", **dict(zip("xyz", translation, strict=True))
            ),
            rotation=build(
                "geometry_msgs/msg/Quaternion", **dict(zip("xyzw", quaternion, strict=True))
            ),
        )
        kind = "geometry_msgs/msg/TransformStamped"
        link = stamped("", 0, kind, child_frame_id=child, transform=transform).message
        link.header.frame_id = parent
        entries.append(
            Entry("/tf_static", time, build("tf2_msgs/msg/TFMessage", transforms=[link]))
        )
    return entries


def rig_entries(stamps, with_info=True):
    """Return the messages of cameras that have frames at these stamps, by name."""
    entries = []
    for name, own in stamps.items():
        for stamp in own:
            info = calibration_entry(f"/{name}/camera_info", stamp)
            vars(info.message).update(fields := lens_fields(name), d=np.array(fields["d"]))
            image = image_entry(f"/{name}/image", stamp, IMAGES[name])
            image.message.header.frame_id = info.message.header.frame_id = f"{name}_optical"
            entries += [info, image] if with_info else [image]
    return sorted(entries, key=lambda entry: entry.time)
