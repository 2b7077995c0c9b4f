"""Sampling windows under attention: rectangles that each hold an equal share of it."""

import cv2
import numpy as np

from superpixel_ros.kernels.jit import inline, kernel

STEP = 0.2  # Rows or columns whose attention differs by this share of their sum are not joined.


def attended_windows(attention: np.ndarray, wanted: int) -> np.ndarray:
    """Label `wanted` windows, or fewer where cells run out."""
    labels, stack = np.empty(attention.shape, np.uint16), np.empty((wanted, 5), np.int64)
    stack[0] = 0, 0, *attention.shape, wanted
    bisect(cv2.integral(attention, sdepth=cv2.CV_64F), stack, labels)
    return labels


@kernel
def bisect(sums: np.ndarray, stack: np.ndarray, labels: np.ndarray) -> None:
    """Cut boxes across their longer side. Each is top, left, bottom, right, and its windows."""
    size, label = 1, 0
    while size:
        box = stack[size - 1]
        height, width, count = box[2] - box[0], box[3] - box[1], box[4]
        if count == 1 or height * width == 1:
            for y in range(box[0], box[2]):
                for x in range(box[1], box[3]):
                    labels[y, x] = label
            size, label = size - 1, label + 1
            continue
        axis = int(width > height)
        step, cut, share = find_cut(sums, box, axis)
        other_step, other_cut, other_share = find_cut(sums, box, 1 - axis)
        if other_step > step:
            axis, cut, share = 1 - axis, other_cut, other_share
        for field in range(4):
            stack[size, field] = box[field]
        stack[size, axis + 2], stack[size, 4] = cut, share
        box[axis], box[4] = cut, count - share
        size += 1


@inline
def find_cut(sums: np.ndarray, box: np.ndarray, axis: int) -> tuple[float, int, int]:
    """Return the step in attention that is cut, or 0; the cut; and the windows before it."""
    lines = sums.T if axis else sums[:, :]
    near, far = lines[:, box[1 - axis]], lines[:, box[3 - axis]]
    start, end, count = box[axis], box[axis + 2], box[4]
    first = far[start] - near[start]
    per_window = (far[end] - near[end] - first) / count
    step, place, share = 0.0, start + 1, count // 2
    for cut in range(start + 1, end if per_window else 0):
        reached = far[cut] - near[cut]
        before = reached - (far[cut - 1] - near[cut - 1])
        after = far[cut + 1] - near[cut + 1] - reached
        windows = int((reached - first) / per_window + 0.5)
        jump = abs(after - before) / (after + before) if min(before, after) else 0.0
        if jump > max(step, STEP) and 0 < windows < count:
            step, place, share = jump, cut, windows
        elif not step and reached - before / 2 - first < share * per_window:
            place = cut
    return step, place, share
