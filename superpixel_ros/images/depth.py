"""A caller's depth image, checked."""

import numpy as np


def checked_depth(depth: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """Return depth as native uint16 millimetres or float32 metres, or raise a ValueError.

    Any whole numbers are millimetres, and any floats metres.
    """
    if depth is None:
        return None
    depth = np.asarray(np.ma.filled(depth, 0))
    if depth.dtype.kind not in "uif" or depth.itemsize == 1:
        raise ValueError(
            f"depth must be uint16 millimetres or float32 metres, got {depth.dtype}; "
            "read a depth PNG with cv2.IMREAD_UNCHANGED"
        )
    if depth.shape not in (shape, (*shape, 1)):
        raise ValueError(
            f"depth must have the image's shape {shape}, got {depth.shape}; "
            "give one channel, aligned with the image and scaled to its size"
        )
    depth = depth.reshape(shape)
    if depth.dtype.char == "H":
        return depth.astype(np.uint16, copy=False)
    with np.errstate(over="ignore"):  # What float32 cannot hold becomes infinite: no reading.
        return (depth if depth.dtype.kind == "f" else depth / 1000).astype(np.float32, copy=False)
