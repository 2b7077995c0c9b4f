"""A caller's image, checked and made ready for the algorithms."""

from copy import copy
from dataclasses import replace
from typing import NamedTuple, cast

import cv2
import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.classes import Classifier
from superpixel_ros.images.attention import Attention, scaled_attention
from superpixel_ros.images.bayer import Mosaic, demosaic
from superpixel_ros.images.encodings import checked_depth, decode
from superpixel_ros.images.masks import valid_pixels
from superpixel_ros.images.picture import BYTE, FLOAT, Picture
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.images.relief import SMOOTH
from superpixel_ros.images.tone.intensity import IntensityScale, to_8bit
from superpixel_ros.images.yuv import Yuv
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.pipeline.work import Work
from superpixel_ros.rigs.dual_fisheye import DualFisheye, LensPair, dual_fisheye
from superpixel_ros.settings.options import Options


class FrameInput(NamedTuple):
    """The arguments of `Segmenter.__call__`."""

    image: np.ndarray
    encoding: str | None = None
    mask: np.ndarray | None = None
    camera: CameraModel | None = None
    stamp: int | None = None
    contours: np.ndarray | None = None
    replay: Work | None = None
    lens_pair: LensPair | None = None  # what `lens_calibration` holds
    attention: np.ndarray | None = None
    depth: np.ndarray | None = None
    classifier: Classifier | None = None


class Frame(NamedTuple):
    picture: Picture  # in the sensor's units, for the tables
    intensity: tuple[float, ...]  # how the picture was mapped to the pyramid's 8 bits
    pyramid: Pyramid
    area: int  # pixels that count
    contours: np.ndarray | None  # the caller's, as uint8
    depth: np.ndarray | None = None  # the caller's, as uint16 millimetres or float32 metres
    attention: Attention | None = None  # None also if the weights are even
    lenses: DualFisheye | None = None
    has_lens_mask: bool = False

    def cells(self, factor: int) -> float:
        """Return at most the number of valid cells at a level."""
        return self.area / (factor * factor)

    def attention_at(self, factor: int, regions: int) -> np.ndarray | None:
        """Return the wanted density of regions in each cell of a level, over its mean."""
        if self.attention is None:
            return None
        return self.attention.density(self.pyramid.level(factor), regions)

    def contours_at(self, factor: int) -> np.ndarray | None:
        """Return the strongest contour in each cell of a level."""
        if self.contours is None:
            return None
        rows, columns = (range(0, size, factor) for size in self.contours.shape)
        strongest = np.maximum.reduceat(np.maximum.reduceat(self.contours, rows), columns, axis=1)
        return np.ascontiguousarray(strongest)


def prepare_frame(
    given: FrameInput,
    options: Options,
    tone: IntensityScale,
    attention: Attention | None,
    buffers: BufferPool,
    threads: ThreadPool,
) -> tuple[Frame, IntensityScale, Attention | None]:
    """Decode and mask an image. Return it with the stream's next `tone` and `attention`."""
    picture = decode(given.image, given.encoding, options.yuv_range)
    shape, replay, samples = picture.shape[:2], given.replay, picture.samples
    lenses, reached = None, lens_mask_of(given, shape, options)
    if options.projection == "dual_fisheye":
        lenses = dual_fisheye(picture.shape, options, given.lens_pair)
    seen = lenses.valid if lenses else reached
    valid, area, whole_rows = valid_pixels(picture, given.mask, options, buffers, seen)

    intensity = replay.intensity if replay and replay.has_usable_intensity else None
    is_bytewise = not isinstance(samples, Mosaic) and getattr(samples, "dtype", BYTE) == BYTE
    if is_bytewise and not (intensity or options.intensity_range):
        intensity, bytewise = (), cast("np.ndarray | Yuv", samples)
    else:
        picture, tone = picture.without_offset(valid), copy(tone)
        intensity, bytewise = tone_mapped(picture, valid, intensity, options, tone)

    attention = attention_of(given, shape, attention)
    contours = checked_contours(given.contours, shape)
    depth, band = checked_depth(depth_of(given), shape, options.depth_scale), None
    if picture.band is not None and (band := band_plane(picture.band, valid)) is None:
        picture = replace(picture, band=None)
    pyramid = Pyramid(
        bytewise, picture.rgb, valid, options, buffers, threads, depth, whole_rows, band
    )
    uneven = attention if attention and attention.checksum is not None else None
    extras = contours, depth, uneven, lenses, reached is not None
    return Frame(picture, intensity, pyramid, area, *extras), tone, attention


def tone_mapped(
    picture: Picture,
    valid: np.ndarray | None,
    intensity: tuple[float, ...] | None,
    options: Options,
    tone: IntensityScale,
) -> tuple[tuple[float, ...], np.ndarray]:
    """Return the `intensity`, which is measured unless it is given, and the picture in 8 bits."""
    is_deep_and_whole = picture.dtype != np.uint8 and valid is None
    mosaic = picture.samples if is_deep_and_whole and isinstance(picture.samples, Mosaic) else None
    if intensity is None:
        span = tuple(end + picture.zero for end in options.intensity_range)
        colours = mosaic.sampled_colours() if mosaic else picture.pixels
        intensity = tone.measure(colours, valid, span)
    if mosaic:  # Mapping one channel, and then demosaicing bytes, is quicker.
        return intensity, demosaic(to_8bit(mosaic.raw, intensity), mosaic.pattern)
    return intensity, to_8bit(picture.pixels, intensity)


def lens_mask_of(given: FrameInput, shape: tuple[int, ...], options: Options) -> np.ndarray | None:
    """Return what a fisheye's model reaches. A replay is masked only if its frame was."""
    camera, replay = given.camera, given.replay
    if options.projection != "planar" or (replay and not replay.lens_mask):
        return None
    reached = None if camera is None else camera.lens_mask(*shape[:2])
    if replay and reached is None:
        raise ValueError(
            "this frame was masked by its fisheye lens, and no such camera was given; "
            "replay it with the same camera or camera_info"
        )
    return reached


def band_plane(band: np.ndarray, valid: np.ndarray | None) -> np.ndarray | None:
    """Return a fourth channel as uint8 about SMOOTH, or None if it does not vary.

    Its units may not be the colours', so it has a tone curve of its own. It counts half as much as
    luma, which it often repeats.
    """
    pixels = Picture(band).without_offset(valid).pixels
    if pixels.dtype == FLOAT:
        valid = np.isfinite(pixels) & (valid is None or valid != 0)
    is_known = None if valid is None else valid != 0
    known = pixels if is_known is None else pixels[is_known]
    if not known.size or known.min() == known.max():
        return None
    counted = None if is_known is None else is_known.view(np.uint8)
    halves = to_8bit(pixels, IntensityScale().measure(pixels, counted, ())) >> 1
    plane = halves + np.uint8(SMOOTH - int(cv2.mean(halves, counted)[0]))
    return plane if is_known is None else np.where(is_known, plane, np.uint8(SMOOTH))


def depth_of(given: FrameInput) -> np.ndarray | None:
    """A replay has depth if, and only if, the frame that it repeats had."""
    if given.replay is None:
        return given.depth
    if given.replay.depth and given.depth is None:
        raise ValueError(
            "this frame was segmented with depth, and none was given; replay it with the same depth"
        )
    return given.depth if given.replay.depth else None


def attention_of(
    given: FrameInput, shape: tuple[int, ...], last: Attention | None
) -> Attention | None:
    """Scale a frame's weights. A replay uses those that its record names, and no others."""
    replay = given.replay
    if replay and replay.attention is None:
        return None
    attention = None if given.attention is None else scaled_attention(given.attention, shape, last)
    if replay and (attention is None or attention.checksum != replay.attention):
        fault = "none was given" if attention is None else "other weights were given"
        raise ValueError(
            f"this frame was segmented with attention, and {fault}; replay it with the same ones"
        )
    return attention


def checked_contours(contours: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray | None:
    """Return a contour map as uint8. It may be that already, or booleans, or floats from 0 to 1."""
    if contours is None:
        return None
    contours = np.asarray(contours)
    if contours.shape != shape:
        raise ValueError(f"contours must have the shape {shape}, got {contours.shape}")
    if contours.dtype == np.uint8:
        return contours
    if contours.dtype.kind not in "buif" or not 0 <= contours.min() <= contours.max() <= 1:
        raise ValueError(f"contours must be uint8, or from 0 to 1; got other {contours.dtype}")
    return np.rint(contours * np.float32(255)).astype(np.uint8)
