"""YAML files, read so that nothing in them is lost in silence."""

import re
from pathlib import Path
from typing import Any

import yaml

from superpixel_ros.settings.user_text import user_path

OPENCV_HEADER = b"%YAML:1.0"  # OpenCV writes it, though it is not YAML.


class StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, and reads `2e-5` and `nan`, text in YAML 1.1, as numbers."""

    def compose_mapping_node(self, anchor: Any) -> Any:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.YAMLError(
                    f"line {key.start_mark.line + 1} gives {key.value} a second time; "
                    "remove one, or begin a list's next entry with `-`"
                )
            seen.add(key.value)
        return node

    def construct_matrix(self, node: Any) -> Any:
        return self.construct_mapping(node)


StrictLoader.add_implicit_resolver(
    "tag:yaml.org,2002:float",
    re.compile(r"[-+]?((\d+\.?\d*|\.\d+)e[-+]?\d+|\.\d+|nan)$", re.IGNORECASE),
    None,
)
StrictLoader.add_constructor("tag:yaml.org,2002:opencv-matrix", StrictLoader.construct_matrix)


def read_yaml(path: str | Path) -> dict[Any, Any]:
    """Return the mapping in a YAML file, or raise a ValueError of one line."""
    documents = [each for each in read_documents(path, StrictLoader) if each is not None]
    if documents[1:]:
        raise ValueError(f"{path} holds several documents; remove the `---` between them")
    return mapping(documents[0] if documents else None, str(path))


def read_documents(path: str | Path, loader: type[yaml.SafeLoader]) -> list[Any]:
    file = user_path(path)
    try:
        return list(yaml.load_all(file.read_bytes().removeprefix(OPENCV_HEADER), loader))
    except (OSError, ValueError, OverflowError, RecursionError, yaml.YAMLError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise ValueError(f"cannot read {path}: {cause}") from error


def mapping(value: Any, name: str) -> dict[Any, Any]:
    if not isinstance(value, dict | None):
        raise ValueError(f"{name} must hold lines of the form `name: value`")
    return value or {}
