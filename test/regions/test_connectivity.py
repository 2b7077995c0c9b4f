import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.regions.connectivity import enforce_connectivity
from superpixel_ros.regions.labels import MASKED

X = MASKED


@pytest.mark.parametrize(
    ("before", "wraps", "after"),
    [
        ([0, 0, 1, 1, 0], False, [0, 0, 1, 1, 1]),
        ([0, 0, 1, 1, 0], True, [0, 0, 1, 1, 0]),
        ([1, 1, X, 1, X, 0], False, [0, 0, X, 1, X, 2]),
    ],
)
def test_a_stray_piece_joins_a_neighbour_or_else_becomes_a_region(before, wraps, after):
    labels = np.uint16([before])
    count, _ = enforce_connectivity(labels, 2, wraps)
    assert (labels.tolist(), count) == ([after], len(set(after) - {X}))


def test_more_islands_than_labels_are_refused():
    chequered = np.indices((400, 400)).sum(axis=0) % 2
    with pytest.raises(ValueError, match="need 80000 regions"):
        segment(np.zeros((400, 400), np.uint8), mask=chequered)
