"""A command's side of the terminal: the options as flags, and progress and warnings."""

import argparse
import sys
import warnings
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from superpixel_ros.settings.options import OPTIONS, Option, Options
from superpixel_ros.settings.parameter_files import (
    NODE_NAME,
    parameters_of,
    preset_names,
    read_parameter_file,
    read_sections,
    superpixel_nodes,
)
from superpixel_ros.settings.parameters import NODE_OPTIONS, refuse_misspelt, with_preset
from superpixel_ros.settings.topics import SIDE_FILES, is_ros_name

Item = TypeVar("Item")


def flag_name(option_name: str) -> str:
    return "--" + option_name.replace("_", "-")


def value_syntax(option: Option) -> dict[str, Any]:
    """Return the argparse keywords that read this option's type."""
    if isinstance(option.default, bool):
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(option.default, tuple):
        return {"type": float, "nargs": "*", "metavar": "X"}
    if isinstance(option.default, str):
        return {"choices": option.choices or None}
    return {"type": number, "metavar": "N"}


def add_option_flags(
    parser: argparse.ArgumentParser, syntax: Callable[[Option], dict[str, Any]] = value_syntax
) -> None:
    """Add `--preset`, `--params-file`, `--node` and one flag per option."""
    group = parser.add_argument_group(
        "options of the segmenter", "A flag wins over the parameter file, and that over the preset."
    )
    presets = ", ".join(preset_names())
    group.add_argument("--preset", metavar="NAME", help=f"One of {presets}, or a YAML file.")
    group.add_argument("--params-file", type=Path, metavar="YAML", help="A ROS 2 parameter file.")
    with suppress(argparse.ArgumentError):  # A command may have a --node that does more.
        group.add_argument("--node", type=node_name, help="Whose sections of those files apply.")
    for option in OPTIONS.values():
        unit = f" {option.unit}" if option.unit else ""
        default = "" if option.default == () else f" Default: {option.default}{unit}."
        described = (option.description + default).replace("%", "%%")
        group.add_argument(flag_name(option.name), help=described, **syntax(option))


def flagged_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the options that were given as flags."""
    given = {name: getattr(arguments, name) for name in OPTIONS}
    return {name: value for name, value in given.items() if value is not None}


def filed_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return all that the preset and the parameter file set, the node's own parameters too."""
    node, file = arguments.node or "", arguments.params_file
    parameters = read_parameter_file(file, node) if file else {}
    sections = read_sections(file) if file and not node else {}
    others = [name for name in superpixel_nodes(sections) if name != f"/{NODE_NAME}"]
    if others and parameters_of(f"/{NODE_NAME}", sections) is not None:  # One may have been meant.
        unused = f"{file}: what is only for {' or '.join(others)} is not used"
        warnings.warn(f"{unused}; choose a node with --node", stacklevel=1)
    parameters |= getattr(arguments, "parameters", {})  # what a rig file gives this camera
    for name in parameters:
        refuse_misspelt(name)
    parameters |= {"preset": arguments.preset} if arguments.preset else {}
    parameters = with_preset(parameters, node)
    if parameters.get("preset") not in preset_names():
        parameters.pop("preset", None)  # The demo's node would look for its own name in the file.
    return parameters


def chosen_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return the library options that the user chose, or raise a ValueError.

    A deadline in a file is meant for a live camera. Offline it would only make results depend on
    the machine, so it counts only as a flag.
    """
    filed = filed_parameters(arguments)
    options = {name: filed[name] for name in OPTIONS if name in filed and name != "budget_ms"}
    options |= flagged_options(arguments)
    checked = Options().changed(**options)
    return {name: getattr(checked, name) for name in options}


def node_name(text: str) -> str:
    if not is_ros_name(text.strip("/")):
        raise argparse.ArgumentTypeError(f"{text!r} is not a ROS name such as /front/superpixels")
    return "/" + text.strip("/")


def number(text: str) -> float:
    """Read a number. The option decides whether it must be whole, so `400.0` is a count."""
    return int(text) if text.lstrip("-").isdecimal() else float(text)


def positive(text: str) -> float:
    """Read a rate or a duration."""
    if not 1e-3 <= float(text) <= 1e6:
        raise argparse.ArgumentTypeError(f"must be from 0.001 to 1000000, got {text}")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be 1 or more, got {text}")
    return int(text)


def add_offline_flags(
    parser: argparse.ArgumentParser, per_camera: Callable[[str], dict[str, Any]] = lambda _: {}
) -> None:
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier outputs.")
    for name in SIDE_FILES:
        described = NODE_OPTIONS[name].description
        parser.add_argument(flag_name(name), metavar="IMAGE", help=described, **per_camera(name))
    add_parameter_flags(parser, "overlay_graph")
    add_option_flags(parser)


def add_parameter_flags(parser: argparse.ArgumentParser, *names: str) -> None:
    for option in (NODE_OPTIONS[name] for name in names):
        parser.add_argument(flag_name(option.name), help=option.description, **value_syntax(option))


def chosen_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return those of the node's own parameters that the user chose."""
    flagged = {name: value for name, value in vars(arguments).items() if value is not None}
    given = filed_parameters(arguments) | flagged
    return {name: NODE_OPTIONS[name].checked(given[name]) for name in NODE_OPTIONS if name in given}


def progress(frames: Iterable[Item], total: int | None = None) -> Iterable[Item]:
    """Show a bar, if there is a terminal."""
    return tqdm(frames, total=total, unit="frame", disable=None, leave=False)


def warn(line: str) -> None:
    tqdm.write(f"superpixels: {line}", file=sys.stderr)
