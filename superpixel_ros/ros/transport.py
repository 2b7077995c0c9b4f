"""What a process needs in order to move whole frames quickly. Needs no ROS."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from superpixel_ros.settings.parameter_files import CONFIG

# Fast DDS 3 (Kilted) reads the first name, Fast DDS 2 the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
IMPLICIT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")

MIB = 1 << 20

SHARED_MEMORY = "/dev/shm"
STOCK_MIB = 16  # the segment in config/fastdds.xml: two 1080p frames
LARGEST_MIB = 64  # three frames of 3840x1920. Fast DDS touches all of it, so it costs memory.
STEP_MIB = 4
SHARES = 8  # A rig's processes start at once, so each sees the same free memory.


def transport_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that select our Fast DDS profile, or none if the user has chosen."""
    if (
        "fastrtps" not in (environ.get("RMW_IMPLEMENTATION") or "fastrtps")
        or any(environ.get(name) for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
        or any(Path(name).exists() for name in IMPLICIT_PROFILES)
    ):
        return {}
    return {profile_variable(): str(fitted_profile(environ))}


def fitted_profile(environ: Mapping[str, str] = os.environ, least_mib: int = 1) -> Path:
    """Return our profile, or a copy in ROS's home folder whose segment suits this machine."""
    # Humble confines only the UDP transport that it adds itself, so ours would leave the machine.
    confined = environ.get("ROS_LOCALHOST_ONLY") == "1" and environ.get("ROS_DISTRO") == "humble"
    stock = CONFIG / ("fastdds_localhost.xml" if confined else "fastdds.xml")
    try:
        size = max(segment_mib(shutil.disk_usage(SHARED_MEMORY).free), least_mib)
        if size == STOCK_MIB:
            return stock
        home = Path(environ.get("ROS_HOME") or "~/.ros").expanduser().absolute()
        copy = home / "superpixel_ros" / f"{size}MiB" / stock.name
        text = stock.read_bytes().replace(b">%d<" % (STOCK_MIB * MIB), b">%d<" % (size * MIB))
        if not copy.exists() or copy.read_bytes() != text:
            write_at_once(copy, text)
    except (OSError, RuntimeError):  # a read-only home, or none
        return stock
    return copy


def segment_mib(free_bytes: int) -> int:
    """Return the size of the shared-memory segment. One that does not fit is not made at all."""
    free = free_bytes // MIB
    size = min(max(free // SHARES, STOCK_MIB), LARGEST_MIB, free - 2)  # Ports take memory too.
    return max(size // STEP_MIB * STEP_MIB, 1)


def write_at_once(path: Path, content: bytes) -> None:
    """Write a file that another process may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)


def profile_variable() -> str:
    """Return the name that this ROS reads. Kilted, whose rclpy is 9, warns of the older one."""
    versions = [int(each.version.partition(".")[0]) for each in distributions(name="rclpy")]
    return PROFILE_VARIABLES[0] if versions and versions[0] >= 9 else PROFILE_VARIABLES[1]
