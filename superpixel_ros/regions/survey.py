"""Moments and shared sides in one pass over a label image, which finds its cracks only once."""

from itertools import count as counter
from threading import get_ident

import numpy as np

from superpixel_ros.images.picture import Picture
from superpixel_ros.images.yuv import MATRICES, Matrix, Yuv, convert_row
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.jit import bind, kernel, read_only
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.regions.adjacency import (
    RowBorders,
    SideTable,
    add_sides,
    add_table,
    borders_below,
    borrow_table,
    clear,
    row_borders,
    shared_sides,
    sort_entries,
)
from superpixel_ros.regions.moments import (
    MOMENTS,
    Columns,
    add_geometry,
    add_moments,
    add_values,
    begin,
    must_hand_over,
    new_columns,
    open_moments,
)

NS_PER_PIXEL = 0.9
NS_PER_REGION = 40  # for each further thread's own totals


class Surveyor:
    """One thread's totals, and the kernels that are bound to them."""

    def __init__(
        self, like: tuple, count: int, wraps: bool, buffers: BufferPool, place: int
    ) -> None:
        rows, yuv, labels = like
        self.moments, self.table = np.empty(count + 1, MOMENTS), borrow_table(count, buffers, place)
        scratch = new_columns(rows, labels.shape[1]), row_borders(labels.shape[1])
        like = rows if yuv else read_only(rows), yuv, labels, True, 0, 0
        self.add = bind(survey_band, wraps, *scratch, self.moments, self.table, like=like)
        self.sort = bind(sort_entries, self.table)


def survey(
    source: Picture | np.ndarray,
    labels: np.ndarray,
    count: int,
    wraps: bool,
    buffers: BufferPool,
    threads: ThreadPool,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each region's MOMENTS, and what `shared_sides` would, until the next survey.

    `source` is a picture, or a level's planes.
    """
    labels, (height, width) = np.ascontiguousarray(labels, np.uint16), labels.shape
    frame = yuv = None
    if isinstance(source, np.ndarray):
        frame = np.ascontiguousarray(source)
    elif isinstance(source.samples, Yuv):
        yuv = source.samples, MATRICES[source.yuv_range]
    else:
        frame = np.ascontiguousarray(source.pixels).reshape(1, height, -1)
    dtype, places = source.dtype, counter()
    layout = source.shape, dtype, yuv is None, count, wraps
    of_thread: dict[int, Surveyor] = {}

    def band(top: int, bottom: int) -> None:
        # YUV is converted a row at a time, where it is summed, and never leaves the cache.
        given = np.empty((1, 1, 3 * width), np.uint8) if frame is None else frame, yuv, labels
        if is_new := (thread := get_ident()) not in of_thread:
            purpose = Surveyor, type(source), (place := next(places))
            of_thread[thread] = buffers.kept(
                purpose, layout, Surveyor, given, count, wraps, buffers, place
            )
        of_thread[thread].add(*given, is_new, top, bottom)

    is_exact = dtype.kind == "u"  # Sums of floats would depend on how rows are shared out.
    threads.in_bands(band, height, is_exact * (NS_PER_PIXEL * labels.size - NS_PER_REGION * count))
    first, *others = of_thread.values()
    for other in others:
        add_moments(first.moments, other.moments, len(source.shape) == 2)
        add_table(first.table, other.table)
    if first.table.room[0] < 0:
        return first.moments[:count], shared_sides(labels, count, wraps, buffers)
    return first.moments[:count], first.table.entries[: first.sort()]


@kernel
def survey_band(
    wraps: bool,
    columns: Columns,
    borders: RowBorders,
    moments: np.ndarray,
    table: SideTable,
    rows: np.ndarray,
    yuv: tuple[Yuv, Matrix] | None,
    labels: np.ndarray,
    is_new: bool,
    top: int,
    bottom: int,
) -> None:
    """Add rows `top` to `bottom` to the totals of rows above them."""
    if is_new:
        clear(table)
        open_moments(columns, moments)
    begin(rows, labels, top, columns, moments)
    for y in range(top, bottom):
        below, changed, cracks = borders_below(labels, y, borders)
        add_sides(labels[y], below, y + 1, cracks, wraps, table)
        add_geometry(cracks, y + 1, moments)
        row = y
        if yuv is not None:
            row = 0
            convert_row(yuv[0], yuv[1], y, rows[0, 0])
        ending = borders.every_column if must_hand_over(y, bottom) else changed
        add_values(rows, row, labels[y], ending, columns, moments)
