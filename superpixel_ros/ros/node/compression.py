"""Outputs compressed as image_transport's `compressed` plugin does, away from the frames."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

import cv2
import numpy as np
from sensor_msgs.msg import CompressedImage
from std_msgs.msg import Header

from superpixel_ros.io.messages import LABELS_ENCODING
from superpixel_ros.ros.endpoints import with_data


class Codec(NamedTuple):
    """How an output is compressed."""

    format: str  # of the message; the plugin names a second encoding only for colour
    suffix: str
    flags: tuple[int, ...]


# Labels are runs. Coding only those is as small as zlib's level 6, in half of its time.
RUNS = cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_STRATEGY, cv2.IMWRITE_PNG_STRATEGY_RLE
CODECS = {
    "labels/compressed": Codec(f"{LABELS_ENCODING}; png compressed ", ".png", RUNS),
    "overlay/compressed": Codec(
        "bgr8; jpeg compressed bgr8", ".jpg", (cv2.IMWRITE_JPEG_QUALITY, 80)
    ),
}


def compressed_message(header: Header, image: np.ndarray, codec: Codec) -> CompressedImage:
    _, data = cv2.imencode(codec.suffix, image, codec.flags)
    return with_data(CompressedImage, header, data, format=codec.format)


class NewestJob:
    """A thread for jobs that release the GIL. A job that has not begun gives way to a newer one."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1)  # It starts with the first job.
        self._last: Future[None] = Future()

    def submit(self, job: Callable[[], None]) -> None:
        self._last.cancel()
        self._last = self._thread.submit(job)

    def close(self) -> None:
        self._thread.shutdown()
