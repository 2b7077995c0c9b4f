"""Every parameter of the node, and how a preset and explicit values combine. Needs no ROS."""

import difflib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from superpixel_ros.settings.options import OPTIONS, Option, Options
from superpixel_ros.settings.parameter_files import read_preset
from superpixel_ros.settings.topics import SIDE_FILES, TRANSPORTS
from superpixel_ros.settings.user_text import concerning

# Over half a period at 30 Hz, for sensors that are not triggered together.
DEPTH_TOLERANCE_MS = 20.0
NODE_OPTIONS = {
    each.name: each
    for each in (
        Option("preset", "", "A preset's name or YAML file. Other parameters win over it."),
        Option(
            "image_transport",
            "auto",
            "auto reads image in the type that it has, and raw as Image. The others read "
            "CompressedImage on image/compressed or image/compressedDepth.",
            choices=("auto", "raw", *TRANSPORTS),
        ),
        Option(
            "input_reliability",
            "auto",
            "auto is reliable when every publisher offers that, and best effort otherwise.",
            choices=("auto", "reliable", "best_effort"),
        ),
        Option(
            "queue_depth",
            1,
            "Frames that may wait. 1 always takes the newest, so lag never builds.",
            unit="frames",
            limits=(1, 5000),
        ),
        Option(
            "queue_mb",
            512,
            "Memory for the frames that wait. Beyond it, the oldest are dropped.",
            unit="megabytes",
            limits=(1, 1_000_000),
        ),
        Option(
            "pair_by_stamp",
            False,
            "Wait for each frame's camera_info, mask and attention, instead of using the latest.",
        ),
        Option(
            "input_mode",
            "auto",
            "replay segments and draws every frame, and expects a player that starts late and "
            "ends. auto is replay with pair_by_stamp and no budget, and live otherwise.",
            choices=("auto", "live", "replay"),
        ),
        Option(
            "max_rate_hz",
            0.0,
            "Skip live frames beyond this rate. 0 means no limit.",
            unit="Hz",
            limits=(0, 10_000),
        ),
        Option(
            "thread_priority",
            0,
            "A SCHED_FIFO priority for the thread that segments, on a busy computer. 0 leaves "
            "the scheduler alone.",
            limits=(0, 99),
        ),
        Option("autostart", True, "Activate at once. false waits for a lifecycle manager."),
        Option(
            "calibration",
            "auto",
            "raw uses K and D; rectified uses P and R. auto is rectified on topics named "
            "image_rect* or image_undistorted*.",
            choices=("auto", "raw", "rectified"),
        ),
        Option("calibration_file", "", "A rig's calibration file, read in place of camera_info."),
        Option("calibrated_as", "", "This camera's name in calibration_file."),
        Option(
            "replay_frames",
            0,
            "How many frames a replay's bag holds, so that losses are counted. 0 is unknown.",
            unit="frames",
            limits=(0, 2**31 - 1),
        ),
        Option("mask_file", "", "An image that is 0 where pixels are masked; scaled to the frame."),
        Option("attention_file", "", "An image that is brightest where regions should be densest."),
        Option("use_depth", False, "Read the topic depth. Remapping that topic does so too."),
        Option("depth_aligned", False, "Take depth as aligned, whatever its frame_id says."),
        Option(
            "depth_tolerance_ms",
            DEPTH_TOLERANCE_MS,
            "How far the stamp of a frame's depth may be from its own.",
            unit="milliseconds",
            limits=(0, 10_000),
        ),
        Option(
            "depth_wait_ms",
            100.0,
            "How long a live frame waits for its depth, before it goes on in colour.",
            unit="milliseconds",
            limits=(0, 10_000),
        ),
        Option("overlay_graph", False, "Draw the graph on ~/overlay."),
    )
}
PARAMETERS = {**OPTIONS, "budget_ms": replace(OPTIONS["budget_ms"], default=25.0), **NODE_OPTIONS}
FIXED_AT_START = (
    "use_depth",
    "depth_tolerance_ms",
    "preset",
    "queue_depth",
    "queue_mb",
    "pair_by_stamp",
    "input_mode",
    "autostart",
    "thread_priority",
)
MISSPELT = 0.8  # difflib's similarity, from which an unknown name is taken for one of ours
READY = "ready for frames"  # logged once, when the kernels are warm and the node has subscribed


def is_ros_parameter(name: str) -> bool:
    """Tell whether ROS itself, and not this package, gives the name a meaning."""
    built_in = ("use_sim_time", "start_type_description_service")
    return name in built_in or name.startswith("qos_overrides.")


def queue_bytes(settings: Mapping[str, Any]) -> int:
    return settings["queue_mb"] * 1_000_000


def is_replay(settings: Mapping[str, Any]) -> bool:
    """Tell whether frames come from a bag, which starts late and ends, and not from a camera."""
    if settings["input_mode"] == "auto":
        return settings["pair_by_stamp"] and not settings["budget_ms"]
    return settings["input_mode"] == "replay"


def refuse_misspelt(name: str) -> None:
    """Raise a ValueError if this name is nearly one of ours.

    Other unknown names pass, since a robot's parameter file may set them for every node.
    """
    for similar in difflib.get_close_matches(name, PARAMETERS, n=1, cutoff=MISSPELT):
        if similar != name:
            raise ValueError(f"unknown parameter {name}; did you mean {similar}?")


def check_parameters(parameters: Mapping[str, Any]) -> None:
    """Raise the ValueError that would stop a node with these parameters. Files are not opened."""
    for name, value in parameters.items():
        if name in NODE_OPTIONS:
            NODE_OPTIONS[name].checked(value)
        refuse_misspelt(name)
    Options().changed(**{name: parameters[name] for name in OPTIONS if name in parameters})


def library_options(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the parameters that only the node knows. Unknown names stay, to be refused."""
    return {
        name: value
        for name, value in parameters.items()
        if name not in NODE_OPTIONS and not is_ros_parameter(name)
    }


def with_preset(explicit: Mapping[str, Any], node: str = "") -> dict[str, Any]:
    """Add the values of the `preset` that these parameters name, if any, beneath them."""
    preset = NODE_OPTIONS["preset"].checked(explicit.get("preset", ""))
    if not preset:
        return dict(explicit)
    values = read_preset(preset, node)
    with concerning(f"preset {preset}"):
        Options().changed(**library_options(values))
    return {**values, **explicit}


def preset_options(preset: str | Path) -> dict[str, Any]:
    """Return the options of a preset, given its name or a path, or none for "".

    Its deadline is for a live node, and is left out: it would make labels depend on the machine.
    """
    if not isinstance(preset, str | Path):
        raise ValueError(f"preset must be a name or a path, got {preset!r}")
    parameters = read_preset(preset) if preset else {}
    for name in filter(parameters.get, SIDE_FILES):
        taken = "a mask" if name == "mask_file" else "attention"
        raise ValueError(f"preset {preset} sets {name}; the library takes {taken} with each frame")
    parameters.pop("budget_ms", None)
    return library_options(parameters)
