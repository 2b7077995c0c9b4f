"""A rig's whole view in one picture, with borders and the edges between cameras, for people."""

from collections.abc import Mapping

import numpy as np

from superpixel_ros.camera.lenses import normalised
from superpixel_ros.camera.poses import OPTICAL_TO_BODY
from superpixel_ros.graph.ground import Panorama
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.tone.intensity import IntensityScale
from superpixel_ros.io.overlay import BORDER_COLOUR, borders, draw_graph, in_8bit_bgr
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result
from superpixel_ros.rigs.dual_fisheye import DualFisheye
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.views import UNSEEN, MatchingSurface, View

SEAM_COLOUR = (255, 0, 255)  # BGR
NOWHERE = -1


def draw_rig(
    joiner: Joiner,
    graph: RigGraph,
    images: Mapping[str, np.ndarray],
    encodings: Mapping[str, str] | None = None,
    width: int = 2048,
) -> np.ndarray:
    """Return a bgr8 panorama, seen from the middle of the cameras.

    Each direction shows the camera that faces it best. The edges drawn are those across a seam.
    """
    layers = []
    for name, rows in graph.paint(np.arange(graph.count, dtype=np.int32), NOWHERE).items():
        picture = as_bgr(images[name], (encodings or {}).get(name), rows != NOWHERE)
        layers.append((joiner.view(name, rows.shape), rows, picture))
    return draw_layers(layers, joiner.surface, graph.regions, graph.edges, width)


def draw_dual_fisheye(
    lenses: DualFisheye,
    result: Result,
    image: np.ndarray,
    encoding: str | None = None,
    width: int = 2048,
) -> np.ndarray:
    """Do as `draw_rig` does, for a frame with both lenses. See `Segmenter.lenses`."""
    if result.regions is None or result.edges is None:
        raise ValueError("this needs the regions and edges; segment with graph=True")
    rows = result.paint(np.arange(result.count, dtype=np.int32), NOWHERE)
    picture = as_bgr(image, encoding, result.labels != MASKED)
    layers = [(view, rows, picture) for view in lenses.views.values()]
    return draw_layers(layers, MatchingSurface(np.zeros(3)), result.regions, result.edges, width)


def as_bgr(image: np.ndarray, encoding: str | None, valid: np.ndarray) -> np.ndarray:
    picture = decode(image, encoding).without_offset(valid)
    return in_8bit_bgr(picture, IntensityScale().measure(picture.pixels, valid.view("u1"), ()))


def draw_layers(
    layers: list[tuple[View, np.ndarray, np.ndarray]],
    surface: MatchingSurface,
    regions: np.ndarray,
    edges: np.ndarray,
    width: int,
) -> np.ndarray:
    """Each layer is a view, with its pixels' rows of `regions` and its pixels' colours."""
    shape = width // 2, width
    v, u = np.indices(shape).reshape(2, -1)
    # The panorama has z up, unless the rig's frame is itself an optical one.
    down = np.mean([view.rotation[:, 1] for view, _, _ in layers], axis=0)
    is_optical = surface.ground_z is None and down[1] > max(abs(down[2]), 0.5)
    rays = Panorama(np.pi).bearings(u, v, width, shape[0])
    axes = np.eye(3) if is_optical else OPTICAL_TO_BODY[:3, :3]
    points = surface.points(surface.centre, rays @ axes.T)

    flat, facing = np.zeros((len(u), 3), np.uint8), np.full(len(u), -np.inf)
    shown, shown_by = np.full((2, len(u)), NOWHERE)
    for index, (view, rows, colours) in enumerate(layers):
        directions = normalised(points - view.origin)
        pixels, cosines = view.indices(directions), directions @ view.rotation[:, 2]
        wins = (pixels != UNSEEN) & (rows.ravel()[pixels] != NOWHERE) & (cosines > facing)
        facing[wins], shown_by[wins], pixels = cosines[wins], index, pixels[wins]
        flat[wins], shown[wins] = colours.reshape(-1, 3)[pixels], rows.ravel()[pixels]

    canvas = flat.reshape(*shape, 3)
    canvas[borders(shown.reshape(shape), wraps=True)] = BORDER_COLOUR
    canvas[borders(shown_by.reshape(shape), wraps=True)] = SEAM_COLOUR
    cameras = regions["camera"]
    draw_edges(canvas, shown, edges[cameras[edges["source"]] != cameras[edges["target"]]])
    return canvas


def draw_edges(canvas: np.ndarray, shown: np.ndarray, edges: np.ndarray) -> None:
    """Join the visible parts of regions. `shown` is the region at each of the flat pixels."""
    width = canvas.shape[1]
    (pixels,) = np.nonzero(shown != NOWHERE)
    v, u = np.divmod(pixels, width)
    count = 1 + int(max(shown.max(), edges["target"].max(initial=0)))
    angle = 2 * np.pi * u / width
    areas, x, y, down = (
        np.bincount(shown[pixels], weights, count)
        for weights in (None, np.cos(angle), np.sin(angle), v)
    )
    across = np.arctan2(y, x) % (2 * np.pi) * width / (2 * np.pi)
    centres = np.rec.fromarrays([across, down / np.maximum(areas, 1)], formats="f8,f8", names="u,v")
    ends = np.column_stack((edges["source"], edges["target"]))
    linked, ends = np.unique(ends[(areas[ends] > 0).all(axis=1)], return_inverse=True)
    lines = np.rec.fromarrays(ends.reshape(-1, 2).T, formats="u4,u4", names="source,target")
    draw_graph(canvas, centres[linked], lines, wraps=True)
