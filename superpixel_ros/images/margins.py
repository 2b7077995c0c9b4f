"""Margins around a level's planes, so that a filter sees across a panorama's seam."""

import cv2
import numpy as np


def with_margin(
    plane: np.ndarray, margin: int, wraps: bool, out: np.ndarray | None = None
) -> np.ndarray:
    """Return a plane with `margin` more cells all round: the nearest, or those over the seam."""
    sideways = cv2.BORDER_WRAP if wraps else cv2.BORDER_REPLICATE
    padded = cv2.copyMakeBorder(plane, margin, margin, margin, margin, sideways, dst=out)
    if wraps:  # but not over the poles
        padded[:margin], padded[len(padded) - margin :] = padded[margin], padded[-1 - margin]
    return padded
