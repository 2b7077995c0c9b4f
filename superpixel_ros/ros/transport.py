"""What a process needs in order to move whole frames quickly. Needs no ROS."""

import ctypes
import platform
from collections.abc import Mapping
from importlib.metadata import distributions
from pathlib import Path

from superpixel_ros.parameter_files import CONFIG

# Fast DDS 3 (Kilted) reads the first name, Fast DDS 2 the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
IMPLICIT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h
MIB = 1 << 20


def transport_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that select our Fast DDS profile, or none if the user has chosen."""
    if (
        "fastrtps" not in (environ.get("RMW_IMPLEMENTATION") or "fastrtps")
        or any(environ.get(name) for name in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
        or any(Path(name).exists() for name in IMPLICIT_PROFILES)
    ):
        return {}
    # Humble confines only the UDP transport that it adds itself, so ours would leave the machine.
    confined = environ.get("ROS_LOCALHOST_ONLY") == "1" and environ.get("ROS_DISTRO") == "humble"
    profile = CONFIG / ("fastdds_localhost.xml" if confined else "fastdds.xml")
    return {profile_variable(): str(profile)}


def profile_variable() -> str:
    """Return the name that this ROS reads. Kilted, whose rclpy is 9, warns of the older one."""
    versions = [int(each.version.partition(".")[0]) for each in distributions(name="rclpy")]
    return PROFILE_VARIABLES[0] if versions and versions[0] >= 9 else PROFILE_VARIABLES[1]


def keep_freed_memory() -> None:
    """Have glibc reuse frame-sized buffers. Fresh ones cost more in page faults than in copying."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * MIB)  # the most that glibc accepts
        libc.mallopt(M_TRIM_THRESHOLD, 256 * MIB)
