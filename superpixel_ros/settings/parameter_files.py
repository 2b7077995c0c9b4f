"""Presets and ROS parameter files, read without ROS but as ROS reads them."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from superpixel_ros.settings.user_text import user_path
from superpixel_ros.settings.yaml_files import Pairs, mapping, read_documents

CONFIG = Path(__file__).parents[1] / "config"
NODE_NAME = "superpixels"
SECTION = "ros__parameters"
TYPES = (bool, int, float, str)  # in the order in which rclpy looks for a parameter's value

Sections = dict[str, dict[str, Any]]  # parameters by node name as written, in order of appearance


def preset_names() -> list[str]:
    """Return the names of the presets that ship with the package."""
    return sorted(path.stem for path in CONFIG.glob("*.yaml") if SECTION in path.read_text("utf-8"))


def read_preset(preset: str | Path, node: str = "") -> dict[str, Any]:
    """Return the parameters of a preset, given its name or a path."""
    path = CONFIG / f"{preset}.yaml" if preset in preset_names() else user_path(preset)
    if not path.is_file():
        names = ", ".join(preset_names())
        raise ValueError(f"preset must be one of {names}, or a YAML file, got {str(preset)!r}")
    return read_parameter_file(path, node)


def read_parameter_file(path: str | Path, node: str = "") -> dict[str, Any]:
    """Return what a ROS parameter file, or a plain YAML mapping, gives the node of this full name.

    As in ROS, every section that matches applies, and a later one wins. Beyond ROS, a bare
    `superpixels` applies in any namespace, beneath the node's full name. With no name the node is
    /superpixels or, if nothing matches that, the only `superpixels` that the file names.
    """
    sections = read_sections(path)
    usual, names = f"/{NODE_NAME}", dict.fromkeys(map(full_name, sections))
    others = [x for x in names if x.endswith(usual) and x != usual and "*" not in x and not node]
    if (parameters := parameters_of(node or usual, sections)) is not None:
        if others:  # One may have been meant.
            unused = f"{path}: what is only for {' or '.join(others)} is not used"
            warnings.warn(f"{unused}; a command chooses its node with --node", stacklevel=1)
        return parameters
    if len(others) == 1:
        return read_parameter_file(path, others[0])
    raise ValueError(
        f"{path} has no section for this node, {node or usual}, but for "
        f"{', '.join(sections)}; call one /** or {NODE_NAME}, or name the node "
        "(--node for a command, namespace:= for a launch file)"
    )


def parameters_of(node: str, sections: Sections) -> dict[str, Any] | None:
    """Return None if no section applies."""
    own = {key for name, section in sections.items() if full_name(name) == node for key in section}
    applying = []
    for name, section in sections.items():
        if matches(name, node):
            applying.append(section)
        elif name == NODE_NAME:
            applying.append({key: value for key, value in section.items() if key not in own})
    return {key: value for each in applying for key, value in each.items()} if applying else None


def matches(name: str, node: str) -> bool:
    """Tell whether a section is for this node: `*` is one part of a name, and `**` any number."""
    wildcards = {"*": r"/\w+", "**": r"(/\w+)*"}
    parts = full_name(name).split("/")[1:]
    return bool(re.fullmatch("".join(wildcards.get(p, re.escape(f"/{p}")) for p in parts), node))


def full_name(name: str) -> str:
    return "/" + "/".join(filter(None, name.split("/")))


def read_sections(path: str | Path) -> Sections:
    """Return a file's sections. One whose name comes again is continued in its first place."""
    documents = read_documents(path, as_ros=True)
    tree = Pairs(pair for each in documents for pair in mapping(each, path))
    sections: Sections = {}
    if found := list(node_sections(tree, "", path)):
        for key, value in tree:
            if value is not None and not isinstance(value, Pairs):
                raise ValueError(f"{path}: {key} stands in no section; indent it below {SECTION}")
    elif repeated := [key for key, times in Counter(k for k, _ in tree).items() if times > 1]:
        raise ValueError(f"{path} gives {repeated[0]} a second time; remove one")  # no ROS file
    for name, parameters in found or [("/**", tree)]:
        section = sections.setdefault(name, {})
        for key, value in parameters:
            if isinstance(value, Pairs):
                section.update(flattened(value, f"{key}."))
            # rcl keeps the last value of each type, and rclpy takes the first type that it finds.
            elif key not in section or type_rank(value) <= type_rank(section[key]):
                section[key] = value
    return sections


def type_rank(value: Any) -> int:
    is_list = isinstance(value, list)
    kind = type(value[0] if is_list and value else value)
    return TYPES.index(kind) + is_list * len(TYPES) if kind in TYPES else 2 * len(TYPES)


def node_sections(tree: Pairs, node: str, path: str | Path) -> Iterator[tuple[str, Pairs]]:
    """Yield each section's name, with nested names joined, and its parameters."""
    has_section = any(key == SECTION for key, _ in tree)
    for key, value in tree:
        if key == SECTION:
            yield node or "/**", mapping(value, f"{path}: {SECTION}")
            continue
        name = f"{node.removesuffix('/')}/{key}" if node else key
        inner = list(node_sections(value, name, path)) if isinstance(value, Pairs) else []
        if has_section and not inner:
            raise ValueError(f"{path}: {key} stands beside {SECTION}; indent it to stand below")
        yield from inner


def flattened(tree: Pairs, prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in tree:
        if isinstance(value, Pairs):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
