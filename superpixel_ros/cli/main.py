"""Choose a subcommand, run it, and turn its failures into one line."""

import argparse
import importlib
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2

from superpixel_ros.cli.flags import chosen_parameters, warn
from superpixel_ros.kernels.buffers import keep_freed_memory
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.user_text import user_path

# Each names a module of this package that has `add_arguments(parser)` and `run(arguments)`.
COMMANDS = {
    "demo": "Run a camera, the node and a subscriber for a few seconds, and report.",
    "camera": "Publish images, a video, a V4L2 device, a bag or a drawn scene as a camera.",
    "image": "Write labels, tables and an overlay for an image or a folder of images.",
    "bag": "Segment every frame of a bag into a new bag, or check it against an earlier one.",
    "train": "Train a classifier of regions on a few labelled frames.",
    "evaluate": "Compare settings on your frames by time and quality, and suggest a budget.",
    "transport": "Print the line that lets your middleware carry large frames.",
    "warmup": "Compile every algorithm now, so that later starts are quick.",
}

ROS_CURE = "source your ROS 2 installation, or install this package with its [ros] extra"
EXTRAS = {
    **dict.fromkeys(("lz4", "mcap", "rosbags", "zstandard"), "bags"),
    **dict.fromkeys(("PIL", "sklearn", "threadpoolctl"), "train"),
}


class StoreOnce(argparse.Action):
    """Refuses a second file, topic or list, which would replace the first, and expands `~`.

    A later number or choice wins, as scripts expect that add flags to their defaults.
    """

    given: Any = None

    def __call__(self, _parser: Any, namespace: Any, values: Any, _flag: Any = None) -> None:
        is_setting = self.choices or isinstance(values, int | float)
        if not is_setting and self.given is not None and self.given != values:
            raise argparse.ArgumentError(
                self, f"given twice, as {self.given} and as {values}; give it once"
            )
        self.given = values
        setattr(namespace, self.dest, user_path(values) if isinstance(values, Path) else values)


def main(words: Sequence[str] | None = None) -> int:
    """Run the command line and return its exit status."""
    words = sys.argv[1:] if words is None else words
    try:
        arguments = parser_for(words).parse_args(words)
        with warnings.catch_warnings():  # Each is shown once, as a line of the command's own.
            warn_once = cache(warn)
            warnings.simplefilter("always", UserWarning)
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            # `bag` and `demo` may have several cameras, and see to their options themselves.
            has_options = "threads" in arguments and arguments.command not in ("bag", "demo")
            options = chosen_parameters(arguments) if has_options else {}
            cv2.setNumThreads(options.get("threads", Options.threads))
            keep_freed_memory()  # as the node does
            return arguments.run(arguments)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except ModuleNotFoundError as error:
        missing = str(error.name).partition(".")[0]
        warn(f"the Python module {missing} is missing; {cure_for_missing(missing)}")
    except (ValueError, OSError) as error:
        warn(" ".join(line.strip() for line in str(error).splitlines()))
    return 1


def parser_for(words: Sequence[str]) -> argparse.ArgumentParser:
    """Build the parser, importing only the subcommand that `words` begin with."""
    parser = argparse.ArgumentParser(
        prog="superpixels", description="Superpixels and their graph, within a time budget."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in words[:1]:
            command = importlib.import_module(f"superpixel_ros.cli.{name}")
            subparser.register("action", None, StoreOnce)  # for arguments that name no action
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def cure_for_missing(module: str) -> str:
    if module == "rclpy" or module.endswith(("_msgs", "_interfaces")):
        return ROS_CURE
    extra = EXTRAS.get(module)
    return f"install this package with its [{extra}] extra" if extra else "install it"
