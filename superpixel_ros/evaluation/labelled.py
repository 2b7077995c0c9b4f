"""Labelled folders: `images/<id>.<ext>`, with ground truths `labels/<id>_<n>.png`."""

from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from superpixel_ros.classes import NO_CLASS
from superpixel_ros.images.files import image_paths, naming, read_checked, read_image

if TYPE_CHECKING:
    from PIL import Image

UNLABELLED = 1 << 24  # sorts after every colour


def labelled_images(folder: Path) -> dict[Path, list[Path]]:
    """Return each image that has ground truths, in natural order, with their files.

    An image's only ground truth may also be named `labels/<id>.png`.
    """
    layout = "images/<id>.<ext> with ground truths labels/<id>_<n>.png"
    if not ((folder / "images").is_dir() and (folder / "labels").is_dir()):
        raise ValueError(f"{folder} is not a labelled folder, which holds {layout}")
    images = image_paths(folder / "images")
    truths: dict[str, list[Path]] = {path.stem: [] for path in images}
    for path in image_paths(folder / "labels"):
        name, _, number = path.stem.rpartition("_")
        owner = name if number.isdecimal() and name in truths else path.stem
        if owner in truths:
            if path.suffix.lower() in (".jpg", ".jpeg"):
                raise ValueError(f"{path}: JPEG alters ids; save ground truths as PNG")
            truths[owner].append(path)
    found = {path: truths[path.stem] for path in images if truths[path.stem]}
    if not found:
        raise ValueError(f"no names match in {folder}, which needs {layout}")
    return found


def read_truth(path: Path) -> np.ndarray:
    """Read a ground truth as one id per pixel. In a colour or palette file, a colour is an id."""
    truth, _ = read_image(path)
    if truth.dtype.kind == "f":
        raise ValueError(f"{path} holds floating-point pixels; a ground truth needs whole ids")
    if truth.ndim == 2:
        return truth
    colours = truth.astype(np.int64) @ (1, 1 << 16, 1 << 32)
    return np.unique(colours, return_inverse=True)[1].reshape(colours.shape)


class ClassLabels:
    """Label images whose values or colours are classes, read alike throughout a folder.

    If any has a colour outside a palette, each colour is a class, numbered in the order of
    #rrggbb. Otherwise a pixel's value is its class. `unlabelled` is such a value or colour, and
    what is transparent is unlabelled too.
    """

    def __init__(self, paths: list[Path], unlabelled: int | None = None) -> None:
        self._in_colour = any(has_colour(open_labels(path)) for path in paths)
        self._unlabelled = NO_CLASS if unlabelled is None and not self._in_colour else unlabelled
        first_files: dict[int, Path] = {}
        for path in paths:
            for key in np.unique(self._keys(path)).tolist():
                first_files.setdefault(key, path)
            first_files.pop(UNLABELLED, None)
            if self._in_colour and len(first_files) > NO_CLASS:
                raise ValueError(f"{path} has too many colours; paint without anti-aliasing")
            if not self._in_colour and (highest := max(first_files, default=0)) >= NO_CLASS:
                raise ValueError(f"{path} has the class {highest}; classes go from 0 to 254")
        self._known = np.array(sorted(first_files), int)
        self.classes = np.arange(len(self._known)) if self._in_colour else self._known
        self.names = [f"#{key:06x}" if self._in_colour else str(key) for key in self._known]
        self.first_files = [first_files[key] for key in self._known]

    def read(self, path: Path) -> np.ndarray:
        """Return uint8 classes, with NO_CLASS where unlabelled."""
        places = self._known.searchsorted(self._keys(path))
        return np.append(self.classes, NO_CLASS).astype(np.uint8)[places]

    def _keys(self, path: Path) -> np.ndarray:
        image = open_labels(path)
        if self._in_colour:
            channels = np.array(image.convert("RGBA"), np.int32)
            keys = channels[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
        else:
            channels = np.atleast_3d(np.array(image).astype(np.int32))
            keys = channels[..., 0]
        is_clear = channels[..., -1] == 0 if channels.shape[2] in (2, 4) else False
        return np.where(is_clear | (keys == self._unlabelled), UNLABELLED, keys)


def open_labels(path: Path) -> "Image.Image":
    from PIL import Image  # OpenCV cannot give a palette's indices.

    with naming(path):
        image = Image.open(BytesIO(read_checked(path)))
        try:
            image.load()
        except SyntaxError as error:  # Pillow's word for a broken chunk
            raise ValueError(error) from error
    if image.mode == "F":
        raise ValueError(f"{path} holds floating-point pixels; labels need whole numbers")
    return image


def has_colour(image: "Image.Image") -> bool:
    """Some tools save grey values in three channels."""
    pixels = np.atleast_3d(np.array(image))
    return pixels.shape[2] >= 3 and bool((pixels[..., :3] != pixels[..., :1]).any())
