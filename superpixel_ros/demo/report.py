"""What the demo's subscriber saw, in a few lines."""

import textwrap
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from superpixel_ros.pipeline.work import USUAL_DEGRADED, Work, degradation


class ReceivedFrame(NamedTuple):
    """One frame's labels and tables, as they reached the subscriber."""

    latency_ms: float  # from the camera's stamp
    shape: tuple[int, ...]
    regions: int
    edges: int


def report(
    sent: Collection[int], answers: Sequence[ReceivedFrame], stats: Sequence[Mapping[str, str]]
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
    latencies_ms = [answer.latency_ms for answer in answers]
    lines = {
        "Camera": f"{len(sent)} frames of {width}x{height} at {rate:.1f} Hz",
        "Answered": f"{len(answers)} frames ({share:.1%}) at {rate * share:.1f} Hz",
        "Graph": f"{regions:.0f} regions and {edges:.0f} edges a frame",
        "In the node": percentiles_text([float(each["elapsed_ms"]) for each in stats]),
        "Latency": percentiles_text(latencies_ms) + ", camera to subscriber",
        "Budget": f"{len(stats) - overran} of {len(stats)} frames in time, {cut} cut short to fit",
    }
    if note := explanation(stats):
        lines["Note"] = note
    return "\n".join(f"{name:13}{text}" for name, text in lines.items())


def explanation(stats: Sequence[Mapping[str, str]]) -> str:
    """Say why the picture is blocky, or not the chosen algorithm's, if most frames were so."""
    works = [Work.from_json(each["work"]) for each in stats]
    costs = [degradation(each["stopped_by"], work) for each, work in zip(stats, works, strict=True)]
    costs = list(filter(None, costs))
    if len(costs) <= USUAL_DEGRADED * len(stats):
        return ""
    text = (
        f"This machine is too slow or too busy for a budget of {works[-1].options.budget_ms:g} ms: "
        f"in {len(costs)} of {len(stats)} frames there was {costs[-1]}. "
        "Raise --budget-ms, lower --size, or see the full result with --budget-ms 0."
    )
    return ("\n" + " " * 13).join(textwrap.wrap(text, 80, break_on_hyphens=False))


def percentiles_text(times_ms: Sequence[float]) -> str:
    return "p50 {:.1f} ms, p99 {:.1f} ms".format(*np.percentile(times_ms, (50, 99)))
