"""What the demo's subscriber saw, in a few lines."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Answer(NamedTuple):
    """One frame's labels and tables, as they reached the subscriber."""

    latency_ms: float  # from the camera's stamp
    shape: tuple[int, ...]
    regions: int
    edges: int


def report(
    sent: Collection[int], answers: Sequence[Answer], stats: Sequence[Mapping[str, str]]
) -> str:
    """Summarise the frames whose stamps, in nanoseconds, are `sent`."""
    if len(sent) < 2 or not answers or not stats:
        counts = f"{len(answers)} of {len(sent)} frames were answered"
        raise ValueError(f"{counts}, too few to measure; give the demo more --seconds")
    rate = (len(sent) - 1) / (max(sent) - min(sent)) * 1e9
    share = len(answers) / len(sent)
    height, width = answers[-1].shape
    regions, edges = np.median([(answer.regions, answer.edges) for answer in answers], axis=0)
    overran = sum(each["overran"] == "true" for each in stats)
    cut = sum(each["stopped_by"] == "deadline" for each in stats)
    lines = {
        "Camera": f"{len(sent)} frames of {width}x{height} at {rate:.1f} Hz",
        "Answered": f"{len(answers)} frames ({share:.1%}) at {rate * share:.1f} Hz",
        "Graph": f"{regions:.0f} regions and {edges:.0f} edges a frame",
        "In the node": spread([float(each["elapsed_ms"]) for each in stats]),
        "Latency": spread([answer.latency_ms for answer in answers]) + ", camera to subscriber",
        "Budget": f"{len(stats) - overran} of {len(stats)} frames in time, {cut} cut short to fit",
    }
    return "\n".join(f"{name:13}{text}" for name, text in lines.items())


def spread(times_ms: Sequence[float]) -> str:
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(times_ms, (50, 99)))
