"""What made an output bag. It is kept in the `custom_data` of the bag's metadata."""

import json
import sqlite3
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from posixpath import basename
from typing import Any, NamedTuple

import yaml
from mcap.reader import make_reader

from superpixel_ros.bags.paths import INFORMATION, METADATA, listed_topics, storage_files
from superpixel_ros.bags.records import DIAGNOSTICS, IMAGE, POINT_CLOUD
from superpixel_ros.pipeline.work import LABELS_VERSION
from superpixel_ros.settings.parameters import DEPTH_TOLERANCE_MS
from superpixel_ros.settings.topics import SIDE_INPUTS
from superpixel_ros.settings.yaml_files import read_yaml

KEY = "superpixel_ros"
OUTPUT_TYPES = {"labels": IMAGE, "regions": POINT_CLOUD, "edges": POINT_CLOUD, "stats": DIAGNOSTICS}
WRITER = "rosbags"  # what the bag library gives as `ros_distro`, where a recorder gives its own

Metadata = Mapping[str, Any]


class OutputOrigin(NamedTuple):
    """What made the outputs of one camera. It holds no time or host, so equal runs are equal."""

    image_topic: str
    options: dict[str, Any]  # as `Options.to_record` gives them
    mask_file: str = ""
    calibration: str = "auto"
    side_topics: Mapping[str, str | None] = {}  # by side input; None if it was left to be found
    replayed: bool = False  # If so, the options are those of the run's first frame.
    labels_version: int = LABELS_VERSION
    attention_file: str = ""
    depth_tolerance_ms: float = DEPTH_TOLERANCE_MS

    def to_record(self) -> dict[str, Any]:
        sides = {f"{name}_topic": topic for name, topic in self.side_topics.items()}
        record: dict[str, Any] = {}
        for name, value in self._asdict().items():
            record |= sides if name == "side_topics" else {name: value}
        return record

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> "OutputOrigin":
        sides = {name: record.get(f"{name}_topic") for name in SIDE_INPUTS}
        known = {name: record[name] for name in cls._fields if name in record}
        return cls(**known, side_topics=sides)


def custom_data(origins: Mapping[str, OutputOrigin]) -> dict[str, str]:
    """Return the `custom_data` of a bag, given the origin of each node's topics."""
    record = {node: origin.to_record() for node, origin in origins.items()}
    return {KEY: json.dumps(record, allow_nan=False)}


def stored_origins(metadata: Metadata) -> dict[str, OutputOrigin]:
    """Return the origin of each node's topics. Bags of labels version 1 have none."""
    try:
        record = json.loads((metadata.get("custom_data") or {}).get(KEY, "{}"))
        return {node: OutputOrigin.from_record(fields) for node, fields in record.items()}
    except (AttributeError, TypeError, ValueError) as error:
        raise ValueError(f"the custom_data in its {METADATA} is damaged") from error


def is_our_output(metadata: Metadata) -> bool:
    """Tell whether `superpixels bag` wrote a bag, in this version or an earlier one."""
    try:
        topics = listed_topics(metadata)
        is_stamped = KEY in (metadata.get("custom_data") or {})
        has_whole_frames = len({count for *_, count in topics}) == 1
        return (
            metadata["ros_distro"] == WRITER
            and (is_stamped or has_whole_frames)
            and all(OUTPUT_TYPES.get(basename(name)) == kind for name, kind, _ in topics)
        )
    except (KeyError, TypeError):
        return False


def original_metadata(bag: Path) -> Metadata:
    """Return a bag's metadata as it was written, which outlasts a reindex in the storage file."""
    files = storage_files(bag)
    return (embedded_metadata(files[0]) if len(files) == 1 else {}) or folder_metadata(bag)


def folder_metadata(folder: Path) -> Metadata:
    with suppress(KeyError, TypeError, ValueError):
        return dict(read_yaml(folder / METADATA)[INFORMATION])
    return {}


def embedded_metadata(file: Path) -> Metadata:
    """Return the copy of the metadata that a storage file holds."""
    with suppress(Exception):  # Older and damaged files have none. The reader reports damage.
        if file.suffix.lower() == ".db3":
            uri = f"{file.resolve().as_uri()}?immutable=1"
            with closing(sqlite3.connect(uri, uri=True)) as database:
                texts = [text for (text,) in database.execute("SELECT metadata FROM metadata")]
        else:
            with file.open("rb") as opened:
                records = make_reader(opened).iter_metadata()
                texts = [each.metadata.get("serialized_metadata", "") for each in records]
        return dict(yaml.safe_load(texts[-1]))
    return {}
