"""The files of `superpixels image`: their names, which may be replaced, and how."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping
from itertools import chain, count
from pathlib import Path

from superpixel_ros.images.files import image_paths
from superpixel_ros.io.staging import Stage, is_same_file, replace_file, write_failure
from superpixel_ros.settings.user_text import user_path

PNG = rb"\x89PNG.{20}"  # Its next two bytes are the bit depth and the colour type.
# The ending of each output's name, and how its contents begin.
OUTPUTS = {
    "labels.png": PNG + rb"\x10\x00",
    "overlay.png": PNG + rb"\x08\x02",
    "regions.csv": rb"label,x,y,z,u,v,",
    "edges.csv": rb"source,target,length,",
}


def plan_targets(
    source: Path, folder: Path, overwrite: bool, read: Mapping[str, str | Path | None]
) -> dict[Path, list[Path]]:
    """Return each image's output files, or raise a ValueError if one of them is in the way.

    `read` has the other files that the command reads, by what they are.
    """
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"{folder} is a file; the output is a folder")
    targets = {
        image: [folder / f"{name}_{ending}" for ending in OUTPUTS]
        for image, name in output_names(image_paths(source)).items()
    }
    taken = []
    for files in targets.values():
        present = [file for file in files if os.path.lexists(file)]
        if present and not are_our_outputs(present):
            stranger = next((file for file in present if not begins_like_ours(file)), present[0])
            raise ValueError(f"{stranger} is not of this command's making; choose another folder")
        taken += present
    for what, path in read.items():
        if path and any(is_same_file(user_path(path), file) for file in taken):
            raise ValueError(f"{path} is being read as the {what}; choose another folder")
    if taken and not overwrite:
        raise ValueError(f"{taken[0]} exists; choose another folder, or give --overwrite")
    earlier = {file.resolve() for file in taken}
    return {image: files for image, files in targets.items() if image.resolve() not in earlier}


def depth_files(images: list[Path], depth: Path) -> dict[Path, Path]:
    """Return each image's depth: the one file, or the folder's file of the same stem."""
    files = image_paths(depth)
    if not depth.is_dir():
        if len(images) > 1:
            raise ValueError(f"{depth} is one frame's depth; for a folder, give a folder of them")
        return dict.fromkeys(images, depth)
    by_stem: dict[str, list[Path]] = {}
    for file in files:
        by_stem.setdefault(folded(file.stem), []).append(file)
    found: dict[Path, Path] = {}
    for image in images:
        named = [f for f in by_stem.get(folded(image.stem), []) if not is_same_file(f, image)]
        if len(named) > 1:
            raise ValueError(
                f"{named[0]} and {named[1]} may both be {image.name}'s depth; keep one"
            )
        if named:
            found[image] = named[0]
    if not found:
        raise ValueError(f"no file in {depth} has an image's name; a.jpg takes the depth a.png")
    return found


def output_names(images: list[Path]) -> dict[Path, str]:
    """Name outputs by the image's stem, or else its whole name, or else that and a number."""
    claims = Counter(folded(name) for image in images for name in {image.stem, image.name})
    names, used = {}, set()
    for image in images:
        name = image.stem if claims[folded(image.stem)] == 1 else image.name
        numbered = (f"{name}_{number}" for number in count(2))
        unclaimed = (each for each in numbered if folded(each) not in claims)
        names[image] = next(each for each in chain([name], unclaimed) if folded(each) not in used)
        used.add(folded(names[image]))
    return names


def folded(name: str) -> str:
    """Return a name as a disk that ignores case sees it."""
    return unicodedata.normalize("NFC", name).casefold()


def are_our_outputs(files: list[Path]) -> bool:
    """Tell one image's outputs from a user's own files. A PNG alone could be ground truth."""
    is_lone_image = len(files) == 1 and files[0].suffix == ".png"
    return not is_lone_image and all(map(begins_like_ours, files))


def begins_like_ours(file: Path) -> bool:
    if not file.is_file():
        return False
    with file.open("rb") as opened:
        return bool(re.match(OUTPUTS[file.name.rpartition("_")[2]], opened.read(64), re.DOTALL))


def write_together(targets: list[Path], contents: list[bytes]) -> None:
    """Replace all of an image's outputs, or none. Those past the end of `contents` are removed."""
    stage = Stage(targets[0])
    try:
        written = [stage.path(target.name) for target in targets[: len(contents)]]
        for file, content in zip(written, contents, strict=True):
            file.write_bytes(content)
        for target in targets[len(contents) :]:
            target.unlink(missing_ok=True)  # Earlier tables would not fit the new labels.
        for file in written:
            replace_file(file, targets[0].with_name(file.name))
    except OSError as error:
        raise write_failure(targets[0], error) from error
    finally:
        stage.clear()
