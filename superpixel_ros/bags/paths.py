"""Which files make up a bag. Imports without numba and the bag libraries."""

from pathlib import Path
from typing import Any

from superpixel_ros.settings.user_text import natural_order
from superpixel_ros.settings.yaml_files import read_yaml

METADATA, INFORMATION = "metadata.yaml", "rosbag2_bagfile_information"  # a file, and its one key
SUFFIXES = (".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag", ".bag.active")


def is_bag(path: str | Path) -> bool:
    """Tell, by names alone, whether a file or folder is a bag."""
    path = Path(path)
    files = filter(Path.is_file, path.iterdir()) if path.is_dir() else [path]
    return any(file.name == METADATA or is_storage(file) for file in files)


def is_storage(file: Path) -> bool:
    return file.name.lower().endswith(SUFFIXES) and not file.name.startswith(".")


def storage_files(bag: Path) -> list[Path]:
    """Return a bag's files in the order of recording, with those that it lists but has lost."""
    if not bag.exists():
        raise ValueError(f"{bag} does not exist")
    if not bag.is_dir() and bag.name != METADATA:
        return [bag]
    folder = bag if bag.is_dir() else bag.parent
    if metadata := read_metadata(bag):
        try:
            names = metadata[INFORMATION]["relative_file_paths"]
            return [folder / Path(name).name for name in names]
        except (KeyError, TypeError) as error:
            raise ValueError(f"{folder / METADATA} lists no files; move it away") from error
    files = [file for file in folder.iterdir() if file.is_file() and is_storage(file)]
    if not files:
        raise ValueError(f"{folder} is not a bag: it holds no {', '.join(SUFFIXES)} file")
    # `ros2 bag play` leaves what it unpacks, and `rosbag reindex` what it started from.
    copies = {file.with_suffix("") for file in files if file.suffix.lower() == ".zstd"}
    copies |= {file.with_suffix(".orig.bag") for file in files if file.suffix == ".bag"}
    return sorted(set(files) - copies, key=natural_order)


def recorded_counts(bag: Path) -> dict[str, int]:
    """Return the number of messages on each topic by the bag's metadata; empty if it has none."""
    try:
        return {name: count for name, _, count in listed_topics(read_metadata(bag)[INFORMATION])}
    except (KeyError, TypeError):
        return {}


def listed_topics(information: Any) -> list[tuple[str, str, int]]:
    """Return each topic's name, type and number of messages, or raise a KeyError or TypeError."""
    return [
        (each["topic_metadata"]["name"], each["topic_metadata"]["type"], int(each["message_count"]))
        for each in information["topics_with_message_count"]
    ]


def read_metadata(bag: Path) -> dict[Any, Any]:
    """A bare file has none, and a recorder that was killed leaves none, or an empty file."""
    file = bag / METADATA if bag.is_dir() else bag
    return read_yaml(file) if file.name == METADATA and file.exists() else {}
