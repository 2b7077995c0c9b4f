"""The value that ROS 2's parser, rcl, sees in a piece of YAML. Its rules are C's, not YAML's."""

import math
import re
import sys
from typing import Any

import yaml

from superpixel_ros.settings.options import Option

TRUTHS = {
    spelling: truth
    for truth, words in ((True, "y yes true on"), (False, "n no false off"))
    for word in words.split()
    for spelling in (word, word.title(), word.upper())
}
INTEGERS = {16: r"[-+]?0[xX][\da-fA-F]+", 8: r"[-+]?0[0-7]*", 10: r"[-+]?[1-9]\d*"}  # by base
DECIMAL = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
HEXADECIMAL = r"(?i)[-+]?0x([\da-f]+\.?[\da-f]*|\.[\da-f]+)(p[-+]?\d{1,3})?"
NOT_FINITE = r"(?i:[-+]?(nan|inf|infinity))|\.(nan|NaN|NAN)|[-+]?\.(inf|Inf|INF)"


class Pairs(tuple[tuple[str, Any], ...]):
    """A YAML mapping in the file's order, with its repeated keys."""


class RosLoader(yaml.SafeLoader):
    """Reads scalars as rcl does, and mappings as `Pairs`."""

    def compose_scalar_node(self, anchor: Any) -> Any:
        is_tagged_text = self.peek_event().tag == self.DEFAULT_SCALAR_TAG
        node = super().compose_scalar_node(anchor)
        if is_tagged_text:
            node.style = '"'
        return node

    def construct_object(self, node: Any, deep: bool = False) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return node.value if node.style in ("'", '"') else unquoted(node.value)
        if node not in self.constructed_objects:  # An alias is built once.
            self.constructed_objects[node] = self.construct_collection(node)
        return self.constructed_objects[node]

    def construct_collection(self, node: Any) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [self.construct_object(each) for each in node.value]
        self.flatten_mapping(node)
        return Pairs((self.construct_scalar(k), self.construct_object(v)) for k, v in node.value)


def unquoted(text: str) -> Any:
    """Return the bool, int or float that the text spells, or else the text. None if it is empty."""
    if text in TRUTHS:
        return TRUTHS[text]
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
    return text or None


def from_text(value: Any, option: Option) -> Any:
    """Check a value that may have come as text, alone or in a list, and return it in its type."""

    def parsed(each: Any) -> Any:
        try:
            return yaml.load(each, RosLoader) if isinstance(each, str) and each.strip() else each
        except (yaml.YAMLError, ValueError, OverflowError, RecursionError):
            return each

    if not isinstance(option.default, str):
        value = [parsed(each) for each in value] if isinstance(value, list) else parsed(value)
    return option.checked(value)
