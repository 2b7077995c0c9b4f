"""The one YAML loader. Nothing is lost in silence, and numbers are spelt as ROS 2 takes them."""

import math
import re
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from superpixel_ros.settings.options import Option
from superpixel_ros.settings.user_text import one_line, user_path

OPENCV_HEADER = b"%YAML:1.0"  # OpenCV writes it, though it is not YAML.
TRUTHS = {
    spelling: truth
    for truth, words in ((True, "yes true on"), (False, "no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
YAML_WORDS = TRUTHS | dict.fromkeys(("", "~", "null", "Null", "NULL"))
ROS_WORDS = TRUTHS | {"": None, "y": True, "Y": True, "n": False, "N": False}
# The rules of ROS 2's parser, rcl, are C's. In YAML 1.1, `2e-5` and `nan` would be text.
INTEGERS = {16: r"[-+]?0[xX][\da-fA-F]+", 8: r"[-+]?0[0-7]*", 10: r"[-+]?[1-9]\d*"}  # by base
DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
HEXADECIMAL = r"(?i)[-+]?0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d{1,3})?"
NOT_FINITE = r"(?i:[-+]?(nan|inf|infinity))|\.(nan|NaN|NAN)|[-+]?\.(inf|Inf|INF)"


class Pairs(tuple[tuple[str, Any], ...]):
    """A YAML mapping in the file's order, with its repeated keys."""


class Loader(yaml.SafeLoader):
    """Builds plain values whatever the tags, such as OpenCV's, and refuses a repeated key.

    With `as_ros` it reads as rcl does: words are `ROS_WORDS`, and mappings are `Pairs`.
    """

    # What has no tag would get `!!str`, and could not be told from text that is tagged so.
    DEFAULT_SCALAR_TAG = "?"  # type: ignore[misc]

    def __init__(self, text: str | bytes, as_ros: bool) -> None:
        super().__init__(text)
        self.as_ros = as_ros

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen and not self.as_ros:
                raise yaml.YAMLError(
                    f"line {key.start_mark.line + 1} gives {key.value} a second time; "
                    "remove one, or begin a list's next entry with `-`"
                )
            seen.add(key.value)
        return node

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            words = ROS_WORDS if self.as_ros else YAML_WORDS
            is_text = node.style in ("'", '"') or node.tag == yaml.SafeLoader.DEFAULT_SCALAR_TAG
            return node.value if is_text else words.get(node.value, number_or_text(node.value))
        if node not in self.constructed_objects:  # An alias is built once.
            self.constructed_objects[node] = self.construct_collection(node)
        return self.constructed_objects[node]

    def construct_collection(self, node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return self.construct_sequence(node)
        if not self.as_ros:
            return self.construct_mapping(node)
        self.flatten_mapping(node)
        return Pairs((self.construct_scalar(k), self.construct_object(v)) for k, v in node.value)


def number_or_text(text: str) -> int | float | str:
    for base, pattern in INTEGERS.items():
        if re.fullmatch(pattern, text, re.ASCII) and -(2**63) <= int(text, base) < 2**63:
            return int(text, base)
    if re.fullmatch(NOT_FINITE, text):
        return float(text.replace(".", ""))
    if re.fullmatch(HEXADECIMAL, text, re.ASCII):
        return float.fromhex(text)
    if re.fullmatch(DECIMAL, text, re.ASCII):
        is_zero = not text.lower().partition("e")[0].strip("+-.0")
        if is_zero or sys.float_info.min <= abs(float(text)) < math.inf:
            return float(text)
    return text


def parse(text: str | bytes, as_ros: bool = False) -> list[Any]:
    """Return the documents that are not empty, or raise a ValueError of one line."""
    try:
        loader, documents = Loader(text, as_ros), []
        while loader.check_data():
            documents.append(loader.get_data())
    except (OverflowError, RecursionError, yaml.YAMLError) as error:
        has_nbsp = "\xa0" in (text if isinstance(text, str) else text.decode(errors="ignore"))
        cure = "; replace the no-break spaces with plain ones" if has_nbsp else ""
        raise ValueError(one_line(error).replace('in "<byte string>", ', "at ") + cure) from error
    return [each for each in documents if each is not None]


def read_documents(path: str | Path, as_ros: bool = False) -> list[Any]:
    file = user_path(path)
    try:
        return parse(file.read_bytes().removeprefix(OPENCV_HEADER), as_ros)
    except (OSError, ValueError) as error:
        raise ValueError(f"cannot read {path}: {one_line(error)}") from error


def read_yaml(path: str | Path) -> dict[Any, Any]:
    """Return the mapping in a YAML file, or raise a ValueError of one line."""
    documents = read_documents(path)
    if documents[1:]:
        raise ValueError(f"{path} holds several documents; remove the `---` between them")
    return mapping(documents[0] if documents else None, path)


def mapping(value: Any, name: str | Path) -> Any:
    if not isinstance(value, dict | Pairs | None):
        raise ValueError(f"{name} must hold lines of the form `name: value`")
    return value or {}


def from_text(value: Any, option: Option) -> Any:
    """Check a value that may have come as text, alone or in a list, and return it in its type."""

    def parsed(each: Any) -> Any:
        with suppress(ValueError):
            (each,) = parse(each, as_ros=True) if isinstance(each, str) else [each]
        return each

    if not isinstance(option.default, str):
        value = [parsed(each) for each in value] if isinstance(value, list) else parsed(value)
    return option.checked(value)
