"""Which files make up a bag. Imports without numba and the bag libraries."""

from pathlib import Path
from typing import Any

from superpixel_ros.settings.user_text import natural_order
from superpixel_ros.settings.yaml_files import mapping, read_yaml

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
            return [folder / Path(name).name for name in metadata["relative_file_paths"]]
        except (KeyError, TypeError) as error:
            raise ValueError(f"{folder / METADATA} lists no files; move it away") from error
    files = [file for file in folder.iterdir() if file.is_file() and is_storage(file)]
    if not files:
        raise ValueError(f"{folder} is not a bag: it holds no {', '.join(SUFFIXES)} file")
    # `ros2 bag play` leaves what it unpacks, and `rosbag reindex` what it started from.
    copies = {file.with_suffix("") for file in files if file.suffix.lower() == ".zstd"}
    copies |= {file.with_suffix(".orig.bag") for file in files if file.suffix == ".bag"}
    return sorted(set(files) - copies, key=natural_order)


def listed_topics(bag: Path) -> dict[str, tuple[str, int]]:
    """Return each topic's type and number of messages by the bag's metadata, if it has any."""
    try:
        return {
            (topic := each["topic_metadata"])["name"]: (topic["type"], int(each["message_count"]))
            for each in read_metadata(bag)["topics_with_message_count"]
        }
    except (KeyError, TypeError):
        return {}


def read_metadata(bag: Path) -> dict[Any, Any]:
    """A bare file has none, and a recorder that was killed leaves none, or an empty file."""
    file = bag / METADATA if bag.is_dir() else bag
    if file.name != METADATA or not file.exists():
        return {}
    return mapping(read_yaml(file).get(INFORMATION), f"{file}: {INFORMATION}")
