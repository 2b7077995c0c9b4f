"""Write options.md from the declarations in the source. Run it with `make options`."""

import json
from collections.abc import Iterable
from pathlib import Path

from superpixel_ros.settings.options import OPTIONS, Option
from superpixel_ros.settings.parameters import FIXED_AT_START, NODE_OPTIONS, PARAMETERS

PAGE = """\
# Options

<!-- Written by `make options`; edit options.py or parameters.py in superpixel_ros/settings. -->

An option has one name everywhere:

| Where | Example |
| --- | --- |
| Library | `Segmenter(n_segments=800, refine=False)` |
| Node | `--ros-args -p n_segments:=800`, or live: `ros2 param set /superpixels n_segments 800` |
| [Launch](launch.md) | `n_segments:=800 refine:=false` |
| [Command line](command-line.md) | `--n-segments 800 --no-refine` |

## The segmenter

{segmenter}

In the node, `budget_ms` defaults to {budget:g}.

## The node only

{node}

These are fixed once the node has started: {fixed}.
"""


def page() -> str:
    return PAGE.format(
        segmenter=table(OPTIONS.values()),
        budget=PARAMETERS["budget_ms"].default,
        node=table(NODE_OPTIONS.values()),
        fixed=", ".join(f"`{name}`" for name in FIXED_AT_START),
    )


def table(options: Iterable[Option]) -> str:
    rows = [("Name", "Default", "Values", "Meaning"), ("---",) * 4]
    rows += [(f"`{o.name}`", f"`{default(o)}`", accepted(o), o.description) for o in options]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def default(option: Option) -> str:
    return json.dumps(option.default).strip('"') or '""'


def accepted(option: Option) -> str:
    if option.choices:
        return ", ".join(f"`{choice}`" for choice in option.choices)
    if option.limits:
        return "{:g} to {:g} {}".format(*option.limits, option.unit).strip()
    kinds = {bool: "`true`, `false`", str: "text", tuple: "a list of numbers"}
    return kinds.get(type(option.default), "a number")


if __name__ == "__main__":
    Path(__file__).with_name("options.md").write_text(page(), encoding="utf-8")
