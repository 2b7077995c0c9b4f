"""One bgr8 picture as a camera would publish it in each encoding.

Written from the formats' definitions in plain NumPy, so the tests hold the decoder against it.
"""

import re
from types import SimpleNamespace

import numpy as np

DEPTHS = {"8U": "u1", "8S": "i1", "16U": "u2", "16S": "i2", "32S": "i4", "32F": "f4", "64F": "f8"}
PATTERNS = ("rggb", "bggr", "gbrg", "grbg")
YUV = ("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24")
PLAIN = ("mono", "bgr", "rgb", "bgra", "rgba", *(f"bayer_{pattern}" for pattern in PATTERNS))
ENCODINGS = (
    *(f"{name}{bits}" for bits in (8, 16) for name in PLAIN),
    *YUV,
    *(f"{depth}C{channels}" for depth in DEPTHS for channels in (1, 3, 4)),
)


def encode(bgr: np.ndarray, encoding: str, bits: int = 16) -> np.ndarray:
    """Return the array of an encoding. `bits` is how much of a 16-bit container is used."""
    if encoding in YUV:
        return yuv_samples(bgr, encoding)
    if generic := re.fullmatch(r"(\d+[USF])C(\d)", encoding):
        dtype, order = (
            np.dtype(DEPTHS[generic[1]]),
            {"1": "mono", "3": "bgr", "4": "bgra"}[generic[2]],
        )
    else:
        dtype, order = np.dtype("u1" if encoding.endswith("8") else "u2"), encoding.rstrip("168")
    gain, offset = scale_of(dtype, bits)
    return (arranged(bgr, order).astype(float) * gain + offset).astype(dtype, order="C")


def scale_of(dtype: np.dtype, bits: int = 16) -> tuple[float, float]:
    """Return the gain and offset from 8-bit values to a type's."""
    return {"u1": (1, 0), "i1": (1, -128), "u2": (2 ** (bits - 8), 0), "i2": (64, 0)}.get(
        dtype.str[1:], (1 / 255 if dtype.kind == "f" else 1000, 0)
    )


def arranged(bgr: np.ndarray, order: str) -> np.ndarray:
    planes = dict(zip("bgr", np.moveaxis(bgr, 2, 0), strict=True), a=np.full(bgr.shape[:2], 255))
    if order == "mono":
        return np.rint(bgr @ (0.114, 0.587, 0.299))
    if not order.startswith("bayer_"):
        return np.dstack([planes[letter] for letter in order])
    mosaic = np.empty(bgr.shape[:2])
    for (row, column), letter in zip(np.ndindex(2, 2), order[-4:], strict=True):
        mosaic[row::2, column::2] = planes[letter][row::2, column::2]
    return mosaic


def yuv_samples(bgr: np.ndarray, encoding: str, yuv_range: str = "limited") -> np.ndarray:
    """BT.601, with luma from 16 to 235 or, in the full range, from 0 to 255."""
    height, width = bgr.shape[:2]
    black, luma_span, chroma_span = (16, 219, 224) if yuv_range == "limited" else (0, 255, 255)
    luma = bgr @ (0.114, 0.587, 0.299)
    y = black + luma * luma_span / 255
    uv = 128 + (bgr[..., ::2] - luma[..., None]) / (1.772, 1.402) * chroma_span / 255
    if encoding != "nv24":
        uv = (uv[:, ::2] + uv[:, 1::2]) / 2
    if encoding in ("nv12", "nv21"):
        uv = (uv[::2] + uv[1::2]) / 2
    if encoding.startswith("nv"):
        samples = np.vstack((y, (uv[..., ::-1] if encoding == "nv21" else uv).reshape(-1, width)))
    else:
        pair = y, uv.reshape(height, width)
        samples = np.dstack(pair[::-1] if encoding in ("yuv422", "uyvy") else pair)
    return np.rint(samples).clip(0, 255).astype(np.uint8, order="C")


def image_message(
    bgr: np.ndarray, encoding: str, padding: int = 0, is_bigendian: bool = False
) -> SimpleNamespace:
    """Return an `Image`'s fields, with `padding` spare bytes in each step."""
    height, width = bgr.shape[:2]
    samples = encode(bgr, encoding)
    samples = samples.astype(samples.dtype.newbyteorder(">" if is_bigendian else "<"))
    rows = samples.reshape(len(samples), -1).view(np.uint8)
    planes = [(rows, padding)]
    if encoding == "nv24":
        planes = [(rows[:height], padding), (rows[height:].reshape(height, -1), 2 * padding)]
    padded = (np.pad(plane, ((0, 0), (0, spare)), constant_values=199) for plane, spare in planes)
    return SimpleNamespace(
        width=width,
        height=height,
        encoding=encoding,
        is_bigendian=int(is_bigendian),
        step=rows.shape[1] + padding,
        data=b"".join(plane.tobytes() for plane in padded),
    )
