"""Borders and the graph drawn on the picture, for people."""

from dataclasses import replace

import cv2
import numpy as np

from superpixel_ros.classes import NO_CLASS
from superpixel_ros.graph.shapes import borders
from superpixel_ros.images.encodings import decode
from superpixel_ros.images.picture import Picture
from superpixel_ros.images.tone.intensity import IntensityScale, to_8bit
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.result import Result, Superpixels

BORDER_COLOUR, EDGE_COLOUR, CENTRE_COLOUR = (0, 255, 255), (255, 255, 0), (0, 0, 255)  # BGR
MASKED_DIMMING = (96, 96, 96)  # grey levels taken off, so that a mask's fit can be judged
DEGRADED, WARNING_COLOUR, WHITE = "DEGRADED: out of time", (0, 0, 208), (255, 255, 255)
TINT = 0.45  # the share of a class's colour
# In hue, each class lies five twelfths of the circle from the last. Every other twelve are paler.
CLASS_COLOURS = cv2.cvtColor(
    np.array([[((120 + 75 * n) % 180, 255 - n // 12 % 2 * 99, 255)] for n in range(256)], np.uint8),
    cv2.COLOR_HSV2BGR,
)


def overlay(
    image: np.ndarray, result: Superpixels, encoding: str | None = None, graph: bool = False
) -> np.ndarray:
    """Return a copy of the image in 8-bit colour, with the regions' borders and classes on it.

    It is RGB if the image is, and otherwise BGR. `graph` also draws the edges and centroids.
    """
    if not isinstance(result, Superpixels):
        raise ValueError(f"overlay takes an image and then its result, got {type(result).__name__}")
    picture = decode(image, encoding)
    if picture.shape[:2] != result.labels.shape:
        raise ValueError(f"image must have the labels' {result.labels.shape}, got {picture.shape}")
    canvas = draw_overlay(picture, result, graph, is_source=False)
    return cv2.cvtColor(canvas, cv2.COLOR_BGR2RGB) if picture.rgb else canvas


def draw_overlay(
    picture: Picture, result: Superpixels, graph: bool = False, is_source: bool = True
) -> np.ndarray:
    """Return a new bgr8 image: the frame as it was segmented, with borders, and dim where masked.

    `picture` is the frame from `images.encodings.decode`. `graph` adds a line for each edge and a
    dot for each region, if the result has its tables. A picture that may not be the result's
    source gets a tone curve of its own. A degraded frame gets a red banner.
    """
    labels, wraps = result.labels, result.wraps
    masked = labels == MASKED
    picture = replace(picture, yuv_range=result.yuv_range).without_offset(~masked)
    if is_source and isinstance(result, Result):
        intensity = result.stats.work.intensity
    else:
        intensity = IntensityScale().measure(picture.pixels, (~masked).view(np.uint8), ())
    canvas = in_8bit_bgr(picture, intensity)
    if result.has_classes:
        canvas = tinted(canvas, result.class_image())
    if masked.any():
        cv2.copyTo(cv2.subtract(canvas, filled(canvas, MASKED_DIMMING)), masked.view("u1"), canvas)
    cv2.copyTo(filled(canvas, BORDER_COLOUR), borders(labels, wraps).view("u1"), canvas)
    if graph and result.regions is not None and result.edges is not None:
        draw_graph(canvas, result.regions, result.edges, wraps)
    if (stats := result._of_frame("stats")) and stats.degraded:
        scale = min(labels.shape) / 240
        cv2.rectangle(canvas, (0, 0), (labels.shape[1], round(20 * scale)), WARNING_COLOUR, -1)
        cv2.putText(
            canvas, DEGRADED, (2, round(14 * scale)), 0, 0.4 * scale, WHITE, 1 + int(scale / 2)
        )
    return canvas


def in_8bit_bgr(picture: Picture, intensity: tuple[float, ...]) -> np.ndarray:
    """Return a new image. `intensity` maps deep pixels to 8 bits."""
    pixels = to_8bit(picture.pixels, intensity)
    if pixels.ndim == 2:
        return cv2.cvtColor(pixels, cv2.COLOR_GRAY2BGR)
    return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR) if picture.rgb else pixels.copy()


def tinted(canvas: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return a bgr8 image with the colour of each pixel's class laid over it, if it has one."""
    colours = cv2.applyColorMap(classes, CLASS_COLOURS)
    blend = cv2.addWeighted(canvas, 1 - TINT, colours, TINT, 0)
    return cv2.copyTo(canvas, (classes == NO_CLASS).view("u1"), blend)


def filled(canvas: np.ndarray, colour: tuple[int, int, int]) -> np.ndarray:
    """Return an image of one colour. NumPy fills by rows many times faster than by pixels."""
    height, width = canvas.shape[:2]
    return np.tile(np.array(colour, np.uint8), width)[None].repeat(height, 0).reshape(canvas.shape)


def draw_graph(canvas: np.ndarray, regions: np.ndarray, edges: np.ndarray, wraps: bool) -> None:
    if "camera" in (regions.dtype.names or ()):  # Edges between lenses would cross the whole frame.
        edges = edges[regions["camera"][edges["source"]] == regions["camera"][edges["target"]]]
    centres = np.column_stack((regions["u"], regions["v"])).round().astype(np.int32)
    lines = np.stack((centres[edges["source"]], centres[edges["target"]]), axis=1)
    if wraps:  # An edge across the seam leaves by one side and enters by the other.
        width = canvas.shape[1]
        span = lines[:, 1, 0] - lines[:, 0, 0]
        shift = np.where(2 * abs(span) > width, np.sign(span) * width, 0)
        entering = lines[shift != 0]
        entering[:, 0, 0] += shift[shift != 0]
        lines[:, 1, 0] -= shift
        lines = np.concatenate((lines, entering))
    dots = np.stack((centres, centres), axis=1)
    for segments, colour, thickness in (lines, EDGE_COLOUR, 1), (dots, CENTRE_COLOUR, 3):
        if len(segments):
            cv2.polylines(canvas, segments, False, colour, thickness)  # type: ignore[call-overload]
