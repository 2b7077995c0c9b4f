"""The node's outputs for one frame, as messages of the bag library."""

from collections.abc import Mapping
from typing import Any

from superpixel_ros.bags.records import DIAGNOSTICS, IMAGE, POINT_CLOUD, TYPES
from superpixel_ros.io.messages import cloud_fields, labels_fields, stats_fields
from superpixel_ros.result import Result, Stats

NESTED = {
    "fields": "sensor_msgs/msg/PointField",
    "status": "diagnostic_msgs/msg/DiagnosticStatus",
    "values": "diagnostic_msgs/msg/KeyValue",
}


def output_messages(result: Result, header: Any) -> dict[str, Any]:
    """Return `labels` and, with the graph, `regions` and `edges`."""
    messages = {"labels": build(IMAGE, header=header, **labels_fields(result.labels))}
    for name, table in ("regions", result.regions), ("edges", result.edges):
        if table is not None:
            messages[name] = build(POINT_CLOUD, header=header, **cloud_fields(table))
    return messages


def stats_message(stats: Stats, inputs: Mapping[str, str], header: Any) -> Any:
    return build(DIAGNOSTICS, header=header, status=[stats_fields(stats, inputs)])


def build(message_type: str, **fields: Any) -> Any:
    for name in fields.keys() & NESTED.keys():
        fields[name] = [build(NESTED[name], **each) for each in fields[name]]
    return TYPES.types[message_type](**fields)
