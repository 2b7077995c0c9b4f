"""A command's side of the terminal: the options as flags, and progress and warnings."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tqdm import tqdm

from superpixel_ros.settings.options import OPTIONS, Option
from superpixel_ros.settings.parameter_files import preset_names, read_parameter_file
from superpixel_ros.settings.parameters import PARAMETERS, check_parameters, with_preset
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


def add_option_flags(parser: argparse.ArgumentParser, *node_only: str, **syntaxes: Any) -> None:
    """Add `--preset`, `--params-file`, `--node`, and a flag for each option and each name here.

    `syntaxes` has the argparse keywords of those that are not read as usual.
    """
    group = parser.add_argument_group(
        "options of the segmenter", "A flag wins over the parameter file, and that over the preset."
    )
    presets = ", ".join(preset_names())
    group.add_argument("--preset", metavar="NAME", help=f"One of {presets}, or a YAML file.")
    group.add_argument("--params-file", type=Path, metavar="YAML", help="A ROS 2 parameter file.")
    with suppress(argparse.ArgumentError):  # A command may have a --node that does more.
        group.add_argument("--node", type=node_name, help="Whose sections of those files apply.")
    for name in dict.fromkeys((*OPTIONS, *node_only, *syntaxes)):
        option = OPTIONS.get(name, PARAMETERS[name])
        unit = f" {option.unit}" if option.unit else ""
        default = "" if option.default in ((), "") else f" Default: {option.default}{unit}."
        described = (option.description + default).replace("%", "%%")
        syntax = syntaxes.get(name, value_syntax(option))
        group.add_argument(flag_name(name), help=described, **syntax)


def node_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return all that the flags, the parameter file and the preset set, or raise a ValueError."""
    node, file = arguments.node or "", arguments.params_file
    parameters = read_parameter_file(file, node) if file else {}
    parameters |= getattr(arguments, "parameters", {})  # what a rig file gives this camera
    flags = vars(arguments) | {"preset": arguments.preset or None}
    parameters |= {name: flags[name] for name in PARAMETERS if flags.get(name) is not None}
    check_parameters(parameters := with_preset(parameters, node))
    if parameters.get("preset") not in preset_names():
        parameters.pop("preset", None)  # The demo's node would look for its own name in the file.
    return parameters


def chosen_parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return those of them that are ours, for a command that starts no node.

    A deadline in a file is meant for a live camera. Offline it would only make results depend on
    the machine, so it counts only as a flag.
    """
    given = node_parameters(arguments)
    if arguments.budget_ms is None:
        given.pop("budget_ms", None)
    return {name: PARAMETERS[name].checked(given[name]) for name in PARAMETERS if name in given}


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


def add_file_flags(parser: argparse.ArgumentParser, *node_only: str) -> None:
    """Add the flags of a command that reads image files, and the options."""
    encoding = "What the files hold if not grey or colour, such as bayer_rggb8, or 16UC1 for depth."
    parser.add_argument("--encoding", help=encoding)
    parser.add_argument("--overwrite", action="store_true", help="Replace earlier outputs.")
    add_option_flags(parser, *SIDE_FILES, *node_only)


def progress(frames: Iterable[Item], total: int | None = None) -> Iterable[Item]:
    """Show a bar, if there is a terminal."""
    return tqdm(frames, total=total, unit="frame", disable=None, leave=False)


def warn(line: str) -> None:
    tqdm.write(f"superpixels: {line}", file=sys.stderr)
