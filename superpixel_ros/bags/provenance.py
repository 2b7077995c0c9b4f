"""What made an output bag. It is kept in the `custom_data` of the bag's metadata."""

import json
from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from mcap.reader import make_reader

from superpixel_ros.bags.paths import METADATA, read_metadata, storage_files
from superpixel_ros.bags.storage.sqlite_file import connect
from superpixel_ros.pipeline.work import LABELS_VERSION
from superpixel_ros.settings.options import OPTIONS, Options
from superpixel_ros.settings.parameters import NODE_OPTIONS
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS
from superpixel_ros.settings.yaml_files import parse
from superpixel_ros.stream.processor import RECORDED_SETTINGS

KEY = "superpixel_ros"  # our mark
WRITER = "rosbags"  # what the bag library gives as `ros_distro`, where a recorder gives its own

Metadata = Mapping[str, Any]
Origin = dict[str, Any]  # what made one camera's outputs, with keys of `USUAL_ORIGIN`

SIDE_TOPICS = tuple(f"{name}_topic" for name in SIDE_INPUTS)
SETTINGS = (*RECORDED_SETTINGS, "depth_tolerance_ms", "depth_aligned")  # of the node's parameters
MOVABLE = (*SIDE_FILES, "depth_topic", "classifier")  # Another name may be a copy.
COMPARED = (*OPTIONS, *SIDE_FILES, "depth_topic", "calibration", "depth_tolerance_ms")
# It holds no time or host, so equal runs are equal.
USUAL_ORIGIN: Origin = {
    "image_topic": "",
    "options": {},  # as `Options.to_record` gives them
    **dict.fromkeys(SIDE_TOPICS),  # None if it was left to be found
    **{name: NODE_OPTIONS[name].default for name in SETTINGS},
    "model_checksum": None,
    "replayed": False,  # If so, the options are those of the run's first frame.
    "labels_version": LABELS_VERSION,
}


def repeatable(origin: Origin) -> dict[str, Any]:
    """Return the settings that do a run again, without what suits only the machine that did it."""
    settings = {name: origin[name] for name in SIDE_TOPICS + SETTINGS if name in origin}
    settings |= vars(Options.from_record(origin["options"]))
    return settings | {"budget_ms": 0.0, "threads": 1}


def differences(then: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Name the settings that both have, and in which they differ."""
    kinds = {name: bool if name in MOVABLE else repr for name in COMPARED if name in then}
    return [x for x, kind in kinds.items() if x in now and kind(then[x]) != kind(now[x])]


def stored_origins(metadata: Metadata) -> dict[str, Origin]:
    """Return the origin of each node's topics. Bags of labels version 1 have none."""
    try:
        record = json.loads((metadata.get("custom_data") or {}).get(KEY, "{}"))
        return {node: USUAL_ORIGIN | fields for node, fields in record.items()}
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
