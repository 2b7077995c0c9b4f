"""The rig's tables: the fields of all its cameras' tables, and a few more."""

from functools import lru_cache
from typing import Any

import numpy as np

from superpixel_ros.depth.fields import NORMAL, POINT
from superpixel_ros.graph.tables import COLOUR_MEANS, EDGE, as_bytes
from superpixel_ros.rigs.links import Looks

RIG_FIELDS = {"solid_angle": np.float32, "camera": np.uint32, "label": np.uint32}
NO_TRACK = np.iinfo(np.uint32).max  # of a camera without `temporal`, in a rig where others have it


def fields_of(*types: np.dtype) -> dict[str, np.dtype]:
    return {name: each[name].newbyteorder("=") for each in types for name in each.names or ()}


@lru_cache(maxsize=16)
def rig_region_type(*types: np.dtype) -> np.dtype:
    return np.dtype(list((fields_of(*types) | RIG_FIELDS).items()))


@lru_cache(maxsize=16)
def rig_edge_type(*types: np.dtype) -> np.dtype:
    others = [name for name in fields_of(*types) if name not in (*fields_of(EDGE), "overlap")]
    return np.dtype(EDGE.descr + [(name, np.float32) for name in (*others, "overlap")])


def copy_rows(source: np.ndarray, target: np.ndarray) -> None:
    """Copy by field name. What the source lacks is NaN, or 0 for whole numbers and `overlap`."""
    shared, others, missing = copy_plan(source.dtype, target.dtype)
    as_bytes(target)[:, :shared] = as_bytes(np.ascontiguousarray(source))[:, :shared]
    for name in others:
        target[name] = source[name]
    for name, value in missing:
        target[name] = value


@lru_cache(maxsize=64)
def copy_plan(source: np.dtype, target: np.dtype) -> tuple[int, list[str], list[tuple[str, float]]]:
    """Return the bytes that start both rows alike, the other shared fields, and the fillers.

    NumPy copies bytes many times faster than fields.
    """
    theirs: Any = source.fields
    shared, others, missing = 0, [], []
    for name, (kind, offset, *_) in (target.fields or {}).items():
        if name not in theirs:
            filler = {"track": NO_TRACK, "overlap": 0}.get(name, np.nan if kind.kind == "f" else 0)
            missing.append((name, filler))
        elif offset == shared and theirs[name][:2] == (kind, offset):
            shared += kind.itemsize
        else:
            others.append(name)
    return shared, others, [each for each in missing if each[0] not in RIG_FIELDS]


def write_measures(regions: np.ndarray, measures: np.ndarray) -> None:
    regions["x"], regions["y"], regions["z"], regions["solid_angle"] = measures.T


def move_to_rig_frame(regions: np.ndarray, pose: np.ndarray) -> None:
    """Transform the fields that depth gives, if there are any."""
    for names, shift in (POINT, pose[:3, 3:]), (NORMAL, 0):
        if names[0] in (regions.dtype.names or ()):
            moved = pose[:3, :3] @ [regions[name] for name in names] + shift
            for name, column in zip(names, moved, strict=True):
                regions[name] = column


def looks_of(regions: np.ndarray, units: np.ndarray) -> Looks:
    """`units` numbers each region's kind of pixel, and tells colour from grey."""
    names, means = regions.dtype.names or (), np.zeros((len(regions), 3), np.float32)
    if COLOUR_MEANS[0] in names:
        for channel, name in enumerate(COLOUR_MEANS):
            means[:, channel] = regions[name]
    if "mean" in names:
        is_grey = ~np.isnan(regions["mean"])
        means[is_grey] = regions["mean"][is_grey, None] * (1, 0, 0)
    return Looks(means, units, (regions["solid_angle"] / regions["area"]).astype(np.float32))
