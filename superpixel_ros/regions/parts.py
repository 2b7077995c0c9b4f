"""Statistics over the parts of each merged region."""

from collections.abc import Sequence

import numpy as np


class Parts:
    """Rows of a table, sorted by their group. Values have the parts along their last axis."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray) -> None:
        order = np.argsort(groups, kind="stable")
        self.rows, self.groups = rows.take(order), groups[order]
        self.sizes = np.bincount(groups)
        self.firsts = self.sizes.cumsum() - self.sizes

    def columns(self, names: Sequence[str]) -> np.ndarray:
        """Return fields × parts, as float64."""
        return np.array([self.rows[name] for name in names], float)

    def total(self, values: np.ndarray) -> np.ndarray:
        """Return each group's sum."""
        return np.add.reduceat(values, self.firsts, axis=-1)

    def mean(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each group's weighted mean of what is not NaN, or NaN if there is nothing."""
        if (unknown := np.isnan(values)).any():
            values, weights = np.where(unknown, 0, values), weights * ~unknown
        with np.errstate(invalid="ignore"):
            return self.total(values * weights) / self.total(weights)

    def median(self, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Return each group's weighted median of what is not NaN, or NaN if there is nothing."""
        order = np.lexsort((values, self.groups))  # NaN comes last.
        values = values[order]
        weights = np.where(np.isnan(values), 0, weights[order])
        reached = weights.cumsum()
        half = (reached - weights)[self.firsts] + self.total(weights) / 2
        return values[
            np.searchsorted(reached, half).clip(self.firsts, self.firsts + self.sizes - 1)
        ]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale 3 × N vectors to a length of 1. One without a direction becomes NaN."""
    with np.errstate(invalid="ignore"):
        return vectors / np.sqrt(np.square(vectors).sum(axis=0))


def store(table: np.ndarray, names: Sequence[str], columns: np.ndarray) -> None:
    """Write fields × rows into a table."""
    for name, column in zip(names, columns, strict=True):
        table[name] = column
