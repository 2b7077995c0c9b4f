"""Frames from a drawn scene, images, a labelled folder, a video, a V4L2 device or a bag."""

import itertools
import math
import time
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from superpixel_ros.bags.paths import is_bag
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.demo.scenes.garden import Garden
from superpixel_ros.evaluation.labelled import labelled_images, read_truth
from superpixel_ros.images.attention import checked_attention
from superpixel_ros.images.encodings import checked_depth, encoding_of, frame_size
from superpixel_ros.images.files import SUFFIXES, image_paths, naming, read_image
from superpixel_ros.images.stream import fit_depth, read_depth_message, read_frame
from superpixel_ros.settings.topics import is_rectified
from superpixel_ros.settings.user_text import utf8_path
from superpixel_ros.stream.files import depth_files
from superpixel_ros.stream.processor import Side

USUAL_RATE = 30.0  # Hz, for sources that have none of their own
KEPT_BYTES = 256 << 20  # of decoded images, so that a loop over a short folder decodes it once
SIDES = cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT
# What stands for a bag's side input in a frame that has no message of it.
NEUTRAL = {"mask": np.full((1, 1), 255, "u1"), "attention": np.ones((1, 1), "f4"), "depth": None}


class SourceFrame(NamedTuple):
    """One frame, with all that its source has for it."""

    image: np.ndarray
    encoding: str
    gap: float = 1 / USUAL_RATE  # seconds after the frame before it
    header: Any = None  # only from a bag
    camera_info: Any = None
    is_rectified: bool = False  # by the name of the bag's topic
    planes: Mapping[str, Any] = {}  # each of `NEUTRAL` that the source has; depth at its size
    decoding_ms: float = 0.0  # that a bag's message took, as it would in the node
    pinhole: tuple[float, ...] = ()  # a drawn camera's focal length and centre, in pixels
    name: str = ""  # of its file
    truths: Sequence[np.ndarray] = ()


def scene_frames(name: str, size: tuple[int, ...], rate: float | None) -> Iterator[SourceFrame]:
    scene = SCENES[name](*size)
    pinhole = getattr(scene, "pinhole", ())
    for index in itertools.count():
        seconds, planes = index / (rate or USUAL_RATE), {}
        if isinstance(scene, Garden):
            image, planes["depth"] = scene.draw_with_depth(seconds)
        else:
            image = scene.draw(seconds)
        yield SourceFrame(image, encoding_of(image), planes=planes, pinhole=pinhole)


def source_frames(
    source: Path, loop: bool, size: tuple[int, ...] = (), **of_bag: Any
) -> Iterator[SourceFrame]:
    """Yield a source's frames, or raise a ValueError if it has none. A lone image repeats."""
    if not source.exists():
        raise ValueError(f"{source} does not exist")
    is_still = source.is_file() and source.suffix.lower() in SUFFIXES
    if size and not source.is_char_device():
        raise ValueError("--size is for a drawn scene or a V4L2 device; files keep their size")
    kept: dict[Path, SourceFrame | None] = {}
    while True:
        if is_bag(source):
            frames = bag_frames(source, **of_bag)
        elif of_bag.get("topic") or of_bag.get("depth_topic"):
            flag = "--topic" if of_bag.get("topic") else "--depth-topic"
            raise ValueError(f"{flag} chooses among a bag's topics, and {source} is no bag")
        elif is_still:
            frames = itertools.repeat(SourceFrame(*read_image(source)))
        elif source.is_dir():
            frames = folder_frames(source, kept, KEPT_BYTES if loop else 0)
        else:
            frames = video_frames(source, size)
        if (first := next(frames, None)) is None:
            raise ValueError(f"{source} holds no frame that can be read")
        yield first
        yield from frames
        if not loop:
            return


def folder_frames(
    folder: Path, kept: dict[Path, SourceFrame | None], room: int
) -> Iterator[SourceFrame]:
    """Yield the folder's images. A bad one costs one warning; `kept` lasts from pass to pass."""
    for path in image_paths(folder):
        try:
            frame = kept[path] if path in kept else SourceFrame(*read_image(path), name=path.name)
        except ValueError as error:
            warnings.warn(f"{error}; skipped", stacklevel=1)
            frame = kept[path] = None
        if frame:
            room -= frame.image.nbytes
            if room >= 0:
                kept[path] = frame
            yield frame


def labelled_frames(folder: Path) -> Iterator[SourceFrame]:
    labelled = labelled_images(folder)
    if unlabelled := len(image_paths(folder / "images")) - len(labelled):
        warnings.warn(f"Leaving out {unlabelled} image(s) with no ground truth.", stacklevel=1)
    for path, truths in labelled.items():
        yield SourceFrame(*read_image(path), name=path.name, truths=list(map(read_truth, truths)))


def with_depth(frames: Iterable[SourceFrame], folder: Path) -> Iterator[SourceFrame]:
    """Give the frames of a folder's `images` the `depth` of their names."""
    depths = depth_files(image_paths(folder / "images"), folder / "depth")
    for frame in frames:
        if path := depths.get(folder / "images" / frame.name):
            stored, size = read_image(path), frame_size(frame.image, frame.encoding)
            with naming(path):
                frame = frame._replace(planes={"depth": fit_depth(*stored, *size)})
        yield frame


def video_frames(source: Path, size: tuple[int, ...]) -> Iterator[SourceFrame]:
    """Yield a video's frames, or a device's as they come."""
    live = source.is_char_device()
    capture = cv2.VideoCapture(
        utf8_path(source.resolve()), cv2.CAP_V4L2 if live else cv2.CAP_FFMPEG
    )
    try:
        if not capture.isOpened():
            kind = "a V4L2 camera that is free to use" if live else "an image, a video or a bag"
            raise ValueError(f"cannot open {source}: it is not {kind}")
        for side, pixels in zip(SIDES, size, strict=False):
            capture.set(side, pixels)
        rate = capture.get(cv2.CAP_PROP_FPS)
        gap = 0.0 if live else 1 / (rate if 0 < rate < math.inf else USUAL_RATE)
        while (image := capture.read()[1]) is not None:
            yield SourceFrame(image, "bgr8", gap)
        if live:
            raise ValueError(f"{source} stopped giving frames")
    finally:
        capture.release()


def bag_frames(
    source: Path, topic: str | None = None, depth_topic: str | None = None, **settings: Any
) -> Iterator[SourceFrame]:
    """Yield a bag's frames, decoded, with the recorded gaps. `settings` are the node's."""
    from superpixel_ros.bags.job import Job  # These need the [bags] extra.
    from superpixel_ros.bags.reader import Bag
    from superpixel_ros.bags.topics import camera_topics

    with Bag(source) as bag:
        topics = camera_topics(bag, topic, settings.get("use_depth", False), depth=depth_topic)
        rectified, before = is_rectified(topics["image"]), None
        for paired in Job(bag, topics, settings, None).frames():
            try:
                began = time.perf_counter()
                image, encoding = read_frame(paired.message)
                decoding_ms = 1e3 * (time.perf_counter() - began)
            except ValueError as error:
                warnings.warn(f"{topics['image']}: {error}; skipped", stacklevel=1)
                continue
            gap = 1 / USUAL_RATE if before is None else (paired.time - before) / 1e9
            before, size = paired.time, frame_size(image, encoding)
            header, info = paired.message.header, paired.side("camera_info").value
            planes = {x: plane_of(x, paired.side(x), size) for x in NEUTRAL if topics[x]}
            yield SourceFrame(image, encoding, gap, header, info, rectified, planes, decoding_ms)
        if bag.damage:
            raise ValueError("; ".join(bag.damage))


def plane_of(name: str, side: Side, size: tuple[int, int]) -> np.ndarray | None:
    """Return a bag's side input for a frame of this size. Bad depth costs one warning."""
    if side.message is None:
        return NEUTRAL[name]
    if name == "mask":
        return 255 * side.value
    if name == "attention":
        return checked_attention(side.value)
    try:  # Floats go out as recorded. Their unit is for the node's depth_scale to say.
        depth = read_depth_message(side.message, *size, scale=1)
        return checked_depth(depth, size, scale=float(depth.dtype.kind == "f"))
    except ValueError as error:
        warnings.warn(f"{side.topic}: {error}; skipped", stacklevel=1)
        return None


def paced(frames: Iterable[SourceFrame], rate: float | None) -> Iterator[SourceFrame]:
    """Yield each frame when it is due: at this rate in Hz, or else at the source's own.

    Time lost to a stall is not made up, since a camera never sends a burst.
    """
    due = None
    for frame in frames:
        now = time.monotonic()
        due = now if due is None else max(now, due + (1 / rate if rate else frame.gap))
        time.sleep(due - now)
        yield frame


def calibrated_size(info: Any) -> tuple[int, int]:
    """Return the width and height of the frames that a camera info describes."""
    width, height = info.roi.width or info.width, info.roi.height or info.height
    return width // (info.binning_x or 1), height // (info.binning_y or 1)


def calibrated(frames: Iterable[SourceFrame], info: Any) -> Iterator[SourceFrame]:
    """Give each frame this calibration, or raise a ValueError at one of another size."""
    for frame in frames:
        if (size := frame_size(frame.image, frame.encoding)[::-1]) != calibrated_size(info):
            sizes = "{}x{}, but a frame is {}x{}".format(*calibrated_size(info), *size)
            raise ValueError(f"the calibration is for frames of {sizes}; give one of that size")
        yield frame._replace(camera_info=info)
