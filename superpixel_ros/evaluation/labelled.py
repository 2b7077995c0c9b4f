"""Labelled folders: `images/<id>.<ext>`, with ground truths `labels/<id>_<n>.png`."""

import warnings
from io import BytesIO
from pathlib import Path

import numpy as np

from superpixel_ros.classes import NO_CLASS
from superpixel_ros.images.files import image_paths, naming, read_checked, read_image

GREY, WHITE = 0x010101, 0xFFFFFF  # A value times GREY is its colour, also beyond white.
UNLABELLED = 1 << 62  # sorts after every colour


def labelled_images(folder: Path) -> dict[Path, list[Path]]:
    """Return each image that has ground truths, in natural order, with their files.

    An image's only ground truth may also be named `labels/<id>.png`, and that reading wins.
    """
    layout = "images/<id>.<ext> with ground truths labels/<id>_<n>.png"
    if not ((folder / "images").is_dir() and (folder / "labels").is_dir()):
        raise ValueError(f"{folder} is not a labelled folder, which holds {layout}")
    images = image_paths(folder / "images")
    truths: dict[str, list[Path]] = {path.stem: [] for path in images}
    for path in image_paths(folder / "labels"):
        name, _, number = path.stem.rpartition("_")
        owner = name if number.isdecimal() and path.stem not in truths else path.stem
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
    """A folder's label images, whose values or colours are classes. `files` has each image's.

    If any has colour channels, or with `by_colour`, each colour is a class, numbered in the order
    of #rrggbb. Otherwise a pixel's value is its class, but for NO_CLASS. `unlabelled` is a further
    value or "#rrggbb" that is no class, nor is what is transparent. Among colours, a value is grey.
    """

    def __init__(self, folder: Path, unlabelled: int | str | None, by_colour: bool) -> None:
        found, self._unlabelled = labelled_images(folder), unlabelled
        for path in image_paths(folder / "images"):
            if (count := len(found.get(path, ()))) != 1:
                fault = f"{count} label images" if count else f"no labels/{path.stem}.png"
                raise ValueError(f"{path} has {fault}; give it one, or move it out of the folder")
        self.files = {path: file for path, (file,) in found.items()}
        channels = (read_label_file(file)[0].shape[2] for file in self.files.values())
        self._in_colour = by_colour or max(channels) >= 3
        firsts: dict[int, Path] = {}
        looks: dict[int, int] = {}  # each class's colour in its first file
        for file in self.files.values():
            keys, colours = self._keys(file)
            for key, at in zip(*np.unique(keys, return_index=True), strict=True):
                first, colour = firsts.setdefault(int(key), file), colours.flat[at]
                if key != UNLABELLED and looks.setdefault(key, colour) != colour:
                    doubt = f"{file}: class {key} has another colour than in {first.name}"
                    warnings.warn(f"{doubt}; if colours are meant, give --by-colour", stacklevel=1)
            firsts.pop(UNLABELLED, None)
            if self._in_colour and len(firsts) > NO_CLASS:
                raise ValueError(f"{file} has too many colours; paint without anti-aliasing")
            if self._in_colour and len(np.unique(read_truth(file))) > len(np.unique(colours)):
                raise ValueError(f"{file} has colours that 8 bits cannot tell apart; save it grey")
            for key in () if self._in_colour else sorted(firsts.keys() - range(NO_CLASS)):
                raise ValueError(f"{file} has the class {key}; use 0 to 254, or --unlabelled")
        self._known = np.array(sorted(firsts), int)
        self.classes = np.arange(len(firsts)) if self._in_colour else self._known
        self.names = [colour_name(key) if self._in_colour else str(key) for key in self._known]
        self.first_files = [firsts[key] for key in self._known]
        if len(firsts) < 2:
            fault = f"only the class {self.names[0]}" if firsts else "no class"
            where = next(iter(firsts.values()), folder / "labels")
            cure = "label two or more. 255 is none, so a black and white mask needs --by-colour"
            raise ValueError(f"{where}: the labels have {fault}; {cure}")

    def read(self, image: Path, shape: tuple[int, ...]) -> np.ndarray:
        """Return an image's classes as uint8, with NO_CLASS where it is unlabelled."""
        if (keys := self._keys(self.files[image])[0]).shape != shape[:2]:
            sizes = "{1}x{0}, and its image {3}x{2}".format(*keys.shape, *shape)
            raise ValueError(f"{self.files[image]} is {sizes}; save labels at the image's size")
        return np.append(self.classes, NO_CLASS).astype(np.uint8)[self._known.searchsorted(keys)]

    def _keys(self, path: Path) -> tuple[np.ndarray, np.ndarray]:
        """Return what names each pixel's class, or UNLABELLED, and its colour as 0xrrggbb."""
        (pixels, colours, is_void), unlabelled = read_label_file(path), self._unlabelled
        values = pixels[..., 0].astype(int)
        if isinstance(unlabelled, str):
            is_void |= colours == int(unlabelled[1:], 16)
        elif unlabelled is not None:
            is_void |= colours == unlabelled * GREY if self._in_colour else values == unlabelled
        keys = colours if self._in_colour else np.where(values == NO_CLASS, UNLABELLED, values)
        return np.where(is_void, UNLABELLED, keys), colours


def colour_name(colour: int) -> str:
    return f"#{colour:06x}" if 0 <= colour <= WHITE else str(colour // GREY)


def read_label_file(path: Path) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each pixel's stored channels, its colour as 0xrrggbb, and whether it is clear."""
    from PIL import Image  # OpenCV cannot give a palette's indices.

    with naming(path):
        image = Image.open(BytesIO(read_checked(path)))
        try:
            image.load()
        except SyntaxError as error:  # Pillow's word for a broken chunk
            raise ValueError(error) from error
    if image.mode == "F":
        raise ValueError(f"{path} holds floating-point pixels; labels need whole numbers")
    pixels = np.atleast_3d(np.array(image))
    if image.mode.startswith("I"):  # Pillow would clip these deep greys.
        greys = pixels[..., 0].astype(int)
        return pixels, greys * GREY, greys == image.info.get("transparency", UNLABELLED)
    rgba = np.array(image.convert("RGBA"))
    return pixels, rgba[..., :3] @ np.array([1 << 16, 1 << 8, 1]), rgba[..., 3] == 0
