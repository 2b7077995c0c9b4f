"""Results as Markdown tables, ready for the docs."""

from collections.abc import Iterable, Sequence

from superpixel_ros.evaluation.scores import SCORE_HEADINGS, score_cells

__all__ = ["SCORE_HEADINGS", "print_table", "score_cells"]


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table, row by row as they come. Floats get three significant digits or more."""
    print(f"\n**{title}**\n")
    for row in (headings, ["---"] * len(headings)):
        print(_line(row))
    for row in rows:
        print(_line(row), flush=True)


def _line(row: Sequence[object]) -> str:
    return f"| {' | '.join(map(_cell, row))} |"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"
    return str(value)
