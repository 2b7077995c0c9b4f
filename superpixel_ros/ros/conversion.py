"""rclpy messages, built from the plain fields that `superpixel_ros.io.messages` lays out."""

from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from sensor_msgs.msg import Image, PointCloud2, PointField
from std_msgs.msg import Header


def image_message(header: Header, fields: dict[str, Any]) -> Image:
    """Build what `image_fields` or `labels_fields` laid out."""
    return with_data(Image, header, **fields)


def cloud_message(header: Header, fields: dict[str, Any]) -> PointCloud2:
    """Build what `cloud_fields` laid out."""
    columns = [PointField(**column) for column in fields["fields"]]
    return with_data(PointCloud2, header, **{**fields, "fields": columns})


def diagnostics_message(header: Header, fields: dict[str, Any]) -> DiagnosticArray:
    """Build an array of the one status that `stats_fields` or `status_fields` laid out."""
    values = [KeyValue(**pair) for pair in fields["values"]]
    status = DiagnosticStatus(**{**fields, "level": bytes([fields["level"]]), "values": values})
    return DiagnosticArray(header=header, status=[status])


def with_data(message_type: Any, header: Header, data: Any, **fields: Any) -> Any:
    """Build a message that has a byte array, `data`."""
    message = message_type(header=header, **fields)
    message.data.frombytes(data)  # Assigning to it would check every byte in Python.
    return message
