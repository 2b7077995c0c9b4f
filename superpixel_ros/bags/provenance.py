"""What made an output bag. It is kept in the `custom_data` of the bag's metadata."""

import json
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from mcap.reader import make_reader

from superpixel_ros.bags.paths import METADATA, read_metadata, storage_files
from superpixel_ros.bags.storage.sqlite_file import connect
from superpixel_ros.pipeline.work import LABELS_VERSION
from superpixel_ros.settings.parameters import DEPTH_TOLERANCE_MS
from superpixel_ros.settings.topics import SIDE_INPUTS
from superpixel_ros.settings.yaml_files import parse

KEY = "superpixel_ros"  # our mark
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
    depth_aligned: bool = False
    calibration_file: str = ""
    calibrated_as: str = ""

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
    """Tell whether a bag carries our mark, and was not written again by rosbag2."""
    marks = metadata.get("custom_data")
    return isinstance(marks, dict) and KEY in marks and metadata.get("ros_distro") == WRITER


def original_metadata(bag: Path) -> Metadata:
    """Return a bag's metadata as it was written, which outlasts a reindex in the storage file."""
    files = storage_files(bag)
    with suppress(Exception):  # Split, older and damaged bags have no one such copy.
        (file,) = files
        if file.suffix.lower() == ".db3":
            with closing(connect(file)) as database:
                texts = [text for (text,) in database.execute("SELECT metadata FROM metadata")]
        else:
            with file.open("rb") as opened:
                records = make_reader(opened).iter_metadata()
                texts = [each.metadata.get("serialized_metadata", "") for each in records]
        return dict(parse(texts[-1])[0])
    return read_metadata(bag)
