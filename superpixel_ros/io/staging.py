"""Outputs are written aside, and take their names only when they are whole."""

import os
import shutil
from itertools import count
from pathlib import Path
from tempfile import mkdtemp


class Stage:
    """A scratch folder beside `target`, so on the same disk. It is made when first used."""

    def __init__(self, target: Path) -> None:
        self.target = target
        self._folder: Path | None = None

    def path(self, name: str) -> Path:
        if self._folder is None:
            self.target.parent.mkdir(parents=True, exist_ok=True)
            self._folder = Path(mkdtemp(prefix="superpixels-unfinished-", dir=self.target.parent))
        return self._folder / name

    def deliver(self, written: Path, may_replace: bool) -> Path:
        """Give a file or folder the target's name, or one beside it, and return where it is."""
        place = self.target
        # An empty folder holds nothing to lose, so there is no need to wait for the disk.
        if not os.path.lexists(place) or (written.is_dir() and is_empty_folder(place)):
            written.rename(place)
        elif may_replace:
            self._replace(written)
        else:
            place = written.rename(self._spare_name(written))
        self.clear()
        return place

    def clear(self) -> None:
        """Remove the scratch folder with all that is in it."""
        if self._folder:
            shutil.rmtree(self._folder)
            self._folder = None

    def _replace(self, written: Path) -> None:
        if written.is_file():
            replace_file(written, self.target)
            return
        for file in written.iterdir():
            flush(file)
        earlier = self.target.rename(self.path("earlier"))
        try:
            written.rename(self.target)
        except OSError:
            earlier.rename(self.target)
            raise

    def _spare_name(self, written: Path) -> Path:
        suffix = self.target.suffix if written.is_file() else ""
        stem = self.target.name.removesuffix(suffix)
        names = (f"{stem}.partial{number if number > 1 else ''}{suffix}" for number in count(1))
        return next(path for path in map(self.target.with_name, names) if not os.path.lexists(path))


def is_empty_folder(path: Path) -> bool:
    return path.is_dir() and not any(path.iterdir())


def replace_file(written: Path, target: Path) -> None:
    if target.exists():
        flush(written)
    written.replace(target)


def flush(file: Path) -> None:
    """Wait until a file is on the disk, so that a power cut cannot take both it and the old one."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())


def is_same_file(one: Path, other: Path) -> bool:
    """See through links, and through case on a disk that ignores it."""
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def lies_in(path: Path, place: Path) -> bool:
    """Tell whether a path is `place`, or is somewhere below it."""
    return any(is_same_file(each, place) for each in (path, *path.resolve().parents))


def write_failure(target: Path, error: Exception) -> OSError:
    cause = getattr(error, "strerror", None) or error
    return OSError(f"cannot write {target}: {cause}; free some space, or choose another place")
