"""The region graph as rviz2 markers: at the regions' true places, or one metre from the camera."""

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

EDGE_COLOUR = ColorRGBA(r=0.6, g=0.6, b=0.6, a=1.0)
DOT_SIZE, LINE_WIDTH = 0.5, 0.05  # of the usual distance between neighbours
LONE_SPACING = 0.1  # metres; that distance in a graph without edges
LONGEST_CHORD = 0.3  # metres; one so long dips 1% into the sphere


def graph_markers(
    header: Header, regions: np.ndarray, edges: np.ndarray, height: int, width: int
) -> MarkerArray:
    """Draw a dot in each region's colour, and a line for each edge.

    Regions stand at their centroids in space, or else at their bearings on the unit sphere. One
    that lacks its place is left out. If all do, they stand on the plane z = 1.
    """
    pairs = np.column_stack((edges["source"], edges["target"])).astype(np.intp)
    has_points = "point_z" in (regions.dtype.names or ()) and np.isfinite(regions["point_z"]).any()
    prefix = "point_" if has_points else ""
    places = np.column_stack([regions[prefix + axis] for axis in "xyz"]).astype(np.float64)
    if (known := np.isfinite(places[:, 2])).any():
        pairs = (known.cumsum() - 1)[pairs[known[pairs].all(axis=1)]]
        regions, places = regions[known], places[known]
    else:
        x, y = (regions["u"] + 0.5 - width / 2) / width, (regions["v"] + 0.5 - height / 2) / width
        places = np.column_stack((x, y, np.ones(len(regions))))
    spacing = float(np.median(lengths(places, pairs))) if len(pairs) else 0.0
    spacing = min(spacing or LONE_SPACING, LONGEST_CHORD)
    if known.any() and not has_points:
        places, pairs = along_arcs(places, pairs)
    points = [Point(x=x, y=y, z=z) for x, y, z in places.tolist()]
    dots = marker(header, "regions", Marker.SPHERE_LIST, points[: len(regions)])
    dots.scale.x = dots.scale.y = dots.scale.z = DOT_SIZE * spacing
    packed = np.ascontiguousarray(regions["rgb"]).view(np.uint8).reshape(-1, 4) / 255
    dots.colors = [ColorRGBA(r=r, g=g, b=b, a=1.0) for b, g, r, _ in packed.tolist()]
    lines = marker(header, "edges", Marker.LINE_LIST, [points[i] for i in pairs.ravel().tolist()])
    lines.scale.x = LINE_WIDTH * spacing
    return MarkerArray(markers=[dots, lines])


def along_arcs(places: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Halve long lines, with new places on the sphere, until all of them follow its surface."""
    while (is_long := lengths(places, pairs) > LONGEST_CHORD).any():
        starts, ends = pairs[is_long].T
        middles = places[starts] + places[ends]
        opposite = np.linalg.norm(middles, axis=1) < 1e-6  # Any great circle joins such places.
        across = np.eye(3)[abs(places[starts[opposite]]).argmin(axis=1)]
        middles[opposite] = np.cross(places[starts[opposite]], across)
        new = len(places) + np.arange(len(middles))
        places = np.vstack((places, middles / np.linalg.norm(middles, axis=1, keepdims=True)))
        pairs = np.vstack((pairs[~is_long], np.c_[starts, new], np.c_[new, ends]))
    return places, pairs


def lengths(places: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    return np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)


def marker(header: Header, name: str, shape: int, points: list[Point]) -> Marker:
    # rviz2 reports an empty list as an error, so the last one is deleted instead.
    action = Marker.ADD if points else Marker.DELETE
    return Marker(
        header=header, ns=name, type=shape, action=action, points=points, color=EDGE_COLOUR
    )
