"""One build for colcon and pip. Name, version and maintainer are in package.xml."""

import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

MANIFEST = ElementTree.parse("package.xml")
NAME = MANIFEST.findtext("name")


def files_in(folder):
    return sorted(str(path) for path in Path(folder).glob("*.*"))


def hold_numpy_1():
    """Require the NumPy 1.x that this Python already has, if it has one.

    A robot's cv_bridge, OpenCV and SciPy were built against it, and pip would replace it to suit
    the newest numba and OpenCV. `-E` sees past the isolated environment that pip builds in.
    """
    ask = "from importlib.metadata import version; print(version('numpy'))"
    installed = subprocess.run([sys.executable, "-E", "-c", ask], capture_output=True, text=True)
    if not installed.stdout.startswith("1."):
        return []
    python = "{}.{}".format(*sys.version_info)
    return [f"numpy=={installed.stdout.strip()}; python_version == '{python}'"]


setup(
    name=NAME,
    version=MANIFEST.findtext("version"),
    description=MANIFEST.findtext("description"),
    maintainer=MANIFEST.findtext("maintainer"),
    maintainer_email=MANIFEST.find("maintainer").get("email"),
    license=MANIFEST.findtext("license"),
    python_requires=">=3.10",
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.config"],
    # superpixel_ros/config links to config/, so presets are found without a ROS package index.
    package_data={f"{NAME}.config": ["*.yaml", "*.xml", "*.rviz"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/config", files_in("config")),
        (f"share/{NAME}/launch", files_in("launch")),
    ],
    # The tests run on the lower bounds: see .ci/humble.
    install_requires=[
        "llvmlite>=0.40.1",
        # The kernels use numba's internals. 0.58.0 claims NumPy 1.21, and does not import with it.
        "numba>=0.57.1,!=0.58.0,<0.69",
        "numpy>=1.21.5",
        *hold_numpy_1(),
        "opencv-python-headless>=4.5.4",
        "pyyaml>=5.3.1",
        "scipy>=1.8",
        "tqdm>=4.57",
    ],
    extras_require={
        "ros": [
            "ros-rclpy[fastrtps]",
            "ros-diagnostic-msgs",
            "ros-lifecycle-msgs",
            "ros-sensor-msgs",
            "ros-visualization-msgs",
        ],
        "bags": ["lz4>=4", "mcap>=1.2.1", "rosbags>=0.11", "zstandard>=0.17"],
        "train": ["pillow>=9", "scikit-learn>=1.0.2", "threadpoolctl"],
        "test": [
            f"{NAME}[train]",
            "hypothesis",
            "networkx",
            "pandas",
            "pytest>=7",
            "scikit-image>=0.20",
        ],
        # A new release of a linter may bring new findings, so those come by choice.
        "dev": [
            f"{NAME}[bags,test]",
            "import-linter>=2.15,<2.19",  # 2.15 is the last for Python 3.10.
            "mypy==2.5.*",
            "ruff==0.17.*",
            "types-PyYAML",
            "types-tqdm",
        ],
    },
    entry_points={
        "console_scripts": [
            "rig_node = superpixel_ros.ros.rig_node:main",
            "superpixel_node = superpixel_ros.ros.node.lifecycle:main",
            "superpixels = superpixel_ros.cli.main:main",
        ]
    },
    zip_safe=False,
)
