"""Speed against quality, as a picture for the docs."""

from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from superpixel_ros.settings.catalogue import ALGORITHMS

Point = tuple[float, float]  # milliseconds, and a score
PEER_MARKERS = "s^vD<>PX*"


def save_plot(path: Path, errors: dict[str, list[Point]], curves: dict[str, list[Point]]) -> None:
    """Draw two panels, which have the same methods in the same order."""
    figure = Figure(figsize=(11, 4), layout="constrained")
    panels = (
        (errors, "ms at 640×480", "Undersegmentation error (lower is better)"),
        (curves, "ms at 1920×1080; lines follow budget_ms", "Explained variation"),
    )
    for axes, (methods, across, up) in zip(figure.subplots(1, 2), panels, strict=True):
        markers = iter(PEER_MARKERS)
        for name, points in methods.items():
            peer = (
                {} if name in ALGORITHMS else {"color": "0.35", "marker": next(markers), "ls": ""}
            )
            axes.plot(*zip(*points, strict=True), label=name, **{"marker": "o", **peer})
        axes.set(xscale="log", xlabel=across, ylabel=up)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.savefig(path, dpi=90)
