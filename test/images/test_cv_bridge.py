"""Our decoding beside Debian's cv_bridge, an independent reader under the system's Python."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from benchmarks.encoders import ENCODINGS, YUV, arranged, image_message
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.stream import read_frame

SYSTEM_PYTHON = "/usr/bin/python3"
KNOWN = [name for name in ENCODINGS if name not in YUV or name == "yuv422"]
SCENE = np.random.default_rng(0).integers(0, 256, (12, 16, 3), np.uint8)
MESSAGES = {
    f"{encoding}-{is_bigendian}": image_message(SCENE, encoding, is_bigendian=is_bigendian)
    for encoding in KNOWN
    for is_bigendian in (False, True)
}


def wanted(encoding):
    if encoding[0].isdigit() or "mono" in encoding:
        return "passthrough"
    return "bgr16" if encoding.endswith("16") else "bgr8"


@pytest.fixture(scope="module")
def converted(tmp_path_factory):
    probe = [SYSTEM_PYTHON, "-s", "-c", "import cv_bridge.boost.cv_bridge_boost"]
    if not shutil.which(SYSTEM_PYTHON) or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("the system's Python has no cv_bridge; install python3-cv-bridge")
    folder, fields = tmp_path_factory.mktemp("cv_bridge"), {}
    for name, message in MESSAGES.items():
        fields[name] = {**vars(message), "wanted": wanted(message.encoding)}
        (folder / f"{name}.bin").write_bytes(fields[name].pop("data"))
    (folder / "messages.json").write_text(json.dumps(fields))
    reader = Path(__file__).with_name("cv_bridge_reader.py")
    subprocess.run([SYSTEM_PYTHON, "-s", reader, folder], check=True, timeout=120)
    return folder


@pytest.mark.parametrize("name", MESSAGES)
def test_cv_bridge_sees_the_same_pixels(converted, name):
    picture = decode(*read_frame(MESSAGES[name]))
    ours = picture.values[..., ::-1] if picture.rgb else picture.values
    theirs = np.load(converted / f"{name}.npy")
    theirs = theirs[..., :3] if theirs.ndim == 3 else theirs
    if "bayer" in name:  # Interpolations differ, but both keep what each pixel measured.
        ours, theirs = (arranged(each, name.split("-")[0].rstrip("168")) for each in (ours, theirs))
        ours, theirs = ours[1:-1, 1:-1], theirs[1:-1, 1:-1]
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1 if "yuv" in name else 0)
