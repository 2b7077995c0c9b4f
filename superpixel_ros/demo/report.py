"""What the demo's subscriber saw, in a few lines."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from superpixel_ros.stream.rig import STAMP_KEY


class ReceivedFrame(NamedTuple):
    """One frame's labels and tables, as they reached the subscriber."""

    latency_ms: float  # from the camera's stamp
    shape: tuple[int, ...]
    regions: int
    edges: int
    stats: Mapping[str, str]


def report(sent: Collection[int], answers: Sequence[ReceivedFrame]) -> str:
    """Summarise the frames whose stamps, in nanoseconds, are `sent`."""
    if len(sent) < 2 or not answers:
        counts = f"{len(answers)} of {len(sent)} frames were answered"
        raise ValueError(f"{counts}, too few to measure; give the demo more --seconds")
    rate, share = (len(sent) - 1) / (max(sent) - min(sent)) * 1e9, len(answers) / len(sent)
    latencies_ms, shapes, regions, edges, stats = zip(*answers, strict=True)
    lines = {
        "Camera": f"{len(sent)} frames of {shapes[-1][1]}x{shapes[-1][0]} at {rate:.1f} Hz",
        "Answered": f"{len(answers)} frames ({share:.1%}) at {rate * share:.1f} Hz",
        "Graph": f"{np.median(regions):.0f} regions and {np.median(edges):.0f} edges a frame",
        "In the node": "",
        "Latency": percentiles_text(latencies_ms) + ", camera to subscriber",
    }
    if cameras := stamps_joined(stats[0]):
        whole = sum(all(stamps_joined(each).values()) for each in stats)
        lines["Joined"] = f"{whole} of {len(stats)} frames with all {len(cameras)} cameras"
    else:
        in_time = sum(each["overran"] == "false" for each in stats)
        cut = sum(each["stopped_by"] == "deadline" for each in stats)
        lines["In the node"] = percentiles_text([float(each["elapsed_ms"]) for each in stats])
        lines["Budget"] = f"{in_time} of {len(stats)} frames in time, {cut} cut short to fit"
    return "\n".join(f"{name:13}{text}" for name, text in lines.items() if text)


def stamps_joined(stats: Mapping[str, str]) -> dict[str, int]:
    """Return the stamp of each camera in a frame of a rig, or 0 if it was left out."""
    keys = [key for key in stats if key.startswith(STAMP_KEY)]
    return {key.removeprefix(STAMP_KEY): int(stats[key] or 0) for key in keys}


def percentiles_text(times_ms: Sequence[float]) -> str:
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(times_ms, (50, 99)))
