"""What each middleware needs in order to move whole frames. Needs no ROS."""

import fcntl
import os
import shutil
import stat
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path

from superpixel_ros.settings.parameter_files import CONFIG

# Fast DDS 3 (Kilted) reads the first name, Fast DDS 2 the second.
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
IMPLICIT_PROFILES = ("DEFAULT_FASTDDS_PROFILES.xml", "DEFAULT_FASTRTPS_PROFILES.xml")

MIB = 1 << 20

CYCLONE_CONFIG = CONFIG / "cyclonedds.xml"
RECEIVE_BUFFER_BYTES = 64 * MIB  # what that file asks for
RECEIVE_BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")

SHARED_MEMORY = Path("/dev/shm")
SEGMENT_NAME = "fast*_" + "[0-9a-f]" * 16  # fastrtps_ or fastdds_, and a random number
OUR_MARK = stat.S_ISVTX  # The sticky bit, which on a file means nothing to Linux.
STOCK_MIB = 16  # the segment in config/fastdds.xml: two 1080p frames
LARGEST_MIB = 64  # three frames of 3840x1920. Fast DDS touches all of it, so it costs memory.
STEP_MIB = 4
SHARES = 8  # A rig's processes start at once, so each sees the same free memory.


def middleware(environ: Mapping[str, str] = os.environ) -> str:
    """Return the name of the middleware, such as rmw_cyclonedds_cpp."""
    with suppress(ImportError):
        if not environ.get("RMW_IMPLEMENTATION"):  # The default depends on what is installed.
            from rclpy.utilities import get_rmw_implementation_identifier

            return get_rmw_implementation_identifier()
    return environ.get("RMW_IMPLEMENTATION") or "rmw_fastrtps_cpp"


def transport_environment(environ: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that select our settings, or none if the user has chosen their own."""
    name = middleware(environ)
    if "cyclonedds" in name and not environ.get("CYCLONEDDS_URI"):
        return {"CYCLONEDDS_URI": cyclone_uri(environ)}
    if (
        "fastrtps" not in name
        or any(environ.get(each) for each in (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS"))
        or any(Path(each).exists() for each in IMPLICIT_PROFILES)
    ):
        return {}
    return {profile_variable(): str(fitted_profile(environ))}


def transport_cure(environ: Mapping[str, str] = os.environ) -> str:
    """Say what to change when this middleware loses large frames on the way."""
    name = middleware(environ)
    if "fastrtps" in name:
        path = fitted_profile(environ, STOCK_MIB)  # A driver that restarts frees its own segment.
        cure = f"start the camera's driver with {profile_variable()}={path}"
        is_small = path.parent == CONFIG
        return cure + " (frames above 1080p also need a /dev/shm of 256 MB or more)" * is_small
    if "cyclonedds" not in name:
        return f"see what {name} advises for large messages (superpixel_ros has not been run on it)"
    steps = []
    with suppress(OSError):  # A container may hide the limit.
        if int(RECEIVE_BUFFER_LIMIT.read_text()) < RECEIVE_BUFFER_BYTES:
            steps.append(f"run `sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER_BYTES}`")
    if environ.get("CYCLONEDDS_URI") != cyclone_uri(environ):
        steps.append(f"set CYCLONEDDS_URI={cyclone_uri(environ)}")
    if not steps:
        return "send smaller or compressed frames, as Cyclone's receive buffer is large already"
    return f"enlarge the socket's receive buffer: {', '.join(steps)}, and restart the subscriber"


def cyclone_uri(environ: Mapping[str, str]) -> str:
    """Return our Cyclone configuration, followed by the user's, which wins where they differ."""
    own = environ.get("CYCLONEDDS_URI", "")
    return own if str(CYCLONE_CONFIG) in own else f"{CYCLONE_CONFIG},{own}".rstrip(",")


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


def mark_segments() -> None:
    """Mark this process's Fast DDS segments as ours. They exist from its first node on.

    Fast DDS keeps a lock on `<segment>_el` for as long as the segment's owner lives.
    """
    for descriptor in Path("/proc/self/fd").glob("*"):
        with suppress(OSError):
            lock = descriptor.readlink()
            if lock.match(f"{SHARED_MEMORY}/{SEGMENT_NAME}_el"):
                segment = lock.with_name(lock.name.removesuffix("_el"))
                segment.chmod(segment.stat().st_mode | OUR_MARK)


def reclaim_segments() -> None:
    """Delete the marked segments whose owners were killed. Fast DDS would leave them for good."""
    for segment in SHARED_MEMORY.glob(SEGMENT_NAME):
        with suppress(OSError):  # Its owner lives, or is another user.
            if segment.stat().st_mode & OUR_MARK:
                # A peer that has noticed the death has deleted the lock, and left the segment.
                with suppress(FileNotFoundError), Path(f"{segment}_el").open() as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    Path(lock.name).unlink()
                segment.unlink()
