"""Every option, declared once. Keywords, ROS parameters, flags and docs all come from here."""

import difflib
import math
from dataclasses import dataclass, field, fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from superpixel_ros.settings.catalogue import ALGORITHMS


@dataclass(frozen=True)
class Option:
    """What one setting accepts. Its type is its default's: bool, int, float, str or tuple."""

    name: str
    default: Any
    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    def checked(self, value: Any) -> Any:
        """Return the value in this option's type, or raise a ValueError that says why not."""
        if isinstance(self.default, bool):
            self._require(isinstance(value, bool | np.bool_), "true or false", value)
            return bool(value)
        if isinstance(self.default, str):
            value = str(value) if isinstance(value, Path) else value
            self._require(isinstance(value, str), "text", value)
            if self.choices:
                self._require(value in self.choices, f"one of {', '.join(self.choices)}", value)
            return value
        if isinstance(self.default, tuple):
            numbers = np.array(() if value is None else value, object).ravel()
            finite = all(is_number(number) and math.isfinite(number) for number in numbers)
            self._require(finite, "a list of finite numbers", value)
            return tuple(float(number) for number in numbers)
        if self.default is math.nan and (value is None or (is_number(value) and value != value)):
            return math.nan  # The one object, so that equal options compare equal.
        self._require(is_number(value), "a number", value)
        if self.limits:
            low, high = self.limits
            self._require(low <= value <= high, f"from {low:g} to {high:g}", value)
        if isinstance(self.default, int):
            self._require(value == int(value), "a whole number", value)
        return type(self.default)(value)

    def _require(self, holds: bool, expected: str, value: Any) -> None:
        if not holds:
            raise ValueError(f"{self.name} must be {expected}, got {value!r}")


def is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def option(default: Any, description: str, **details: Any) -> Any:
    return field(default=default, metadata={"description": description, **details})


@dataclass(frozen=True, eq=False)
class Options:
    """A complete, valid set of options. Build one with `Options().changed(...)`."""

    algorithm: str = option("plant", "How regions are first formed.", choices=tuple(ALGORITHMS))
    n_segments: int = option(
        400,
        "Regions wanted. plant and snic land within 10%; ssce and cici adapt to the content.",
        limits=(1, 60_000),
    )
    budget_ms: float = option(
        0.0,
        "Wall-clock deadline for the whole frame. 0 means none, and bit-exact results.",
        unit="ms",
        limits=(0, 60_000),
    )
    min_priority: float = option(
        0.0,
        "plant stops splitting below this priority, whatever the resolution. Try 1.0e-6.",
        limits=(0, 1),
    )
    compactness: float = option(
        10.0, "Shape against colour: higher gives rounder regions.", limits=(0, 1000)
    )
    downscale: int = option(
        0,
        "Factor at which regions are first formed, rounded down to a power of two. 0 chooses.",
        limits=(0, 64),
    )
    line_width: int = option(
        0,
        "Strengthen bright and dark lines up to this wide, so that they get regions. 0 is off.",
        unit="pixels",
        limits=(0, 64),
    )
    refine: bool = option(True, "Move borders onto image edges.")
    projection: str = option(
        "planar",
        "How pixels map to directions.",
        choices=("planar", "equirectangular", "dual_fisheye"),
    )
    vertical_fov_deg: float = option(
        0.0,
        "Vertical field of view of a panorama, centred on the horizon. 0 requires a 2:1 frame.",
        unit="degrees",
        limits=(0, 180),
    )
    image_circles: tuple[float, ...] = option(
        (), "Each fisheye lens as centre x / width, centre y / height, radius / height."
    )
    lens_fov_deg: float = option(
        195.0,
        "dual_fisheye: the field of view across a circle. A calibrated lens is masked beyond it.",
        unit="degrees",
        limits=(90, 300),
    )
    lens_roll_deg: tuple[float, ...] = option(
        (), "dual_fisheye: how far each circle is turned clockwise, as [90, -90].", unit="degrees"
    )
    lens_calibration: str = option(
        "", "dual_fisheye: a calibration file of both lenses. Empty assumes equidistant ones."
    )
    invalid_value: float = option(
        math.nan,
        "Pixels of this value are masked. NaN masks only depth's 0 (16UC1); -1 keeps that too.",
    )
    depth_scale: float = option(
        0.0,
        "Metres per unit of depth. 0 means millimetres for integers and metres for floats.",
        limits=(0, 1000),
    )
    yuv_range: str = option(
        "limited",
        "Luma of YUV frames: limited is 16 to 235; full, as from a Raspberry Pi, 0 to 255.",
        choices=("limited", "full"),
    )
    intensity_range: tuple[float, ...] = option(
        (), "Low and high end of the scene, in the sensor's units. Empty follows the stream."
    )
    merge_threshold: float = option(
        0.0, "Merge neighbours that differ by less than this. 0 merges none.", limits=(0, 1)
    )
    adaptive_compactness: bool = option(False, "snic weighs colour more in regions that vary more.")
    texture_weight: float = option(
        0.0, "Weight of local binary patterns in snic's distance.", limits=(0, 100)
    )
    contour_seeding: bool = option(True, "cici adds and removes seeds by contour density.")
    contour_distance: bool = option(True, "cici makes growth across a contour costly.")
    temporal: bool = option(False, "Track regions from frame to frame, with ids and motion.")
    classifier: str = option(
        "", "A model from `superpixels train`, which gives each region a class. Empty is none."
    )
    graph: bool = option(True, "Build the region and edge tables.")
    threads: int = option(1, "Cores used, for frames of half a megapixel or more.", limits=(1, 64))

    def __post_init__(self) -> None:
        for name, declared in OPTIONS.items():
            object.__setattr__(self, name, declared.checked(getattr(self, name)))
        span, circles = self.intensity_range, self.image_circles
        if span and (len(span) != 2 or span[0] >= span[1]):
            raise ValueError(f"intensity_range must be [low, high] with low < high, got {span}")
        if len(circles) % 3 or any(radius <= 0 for radius in circles[2::3]):
            raise ValueError(f"image_circles needs x, y and a radius > 0 per lens, got {circles}")
        if len(self.lens_roll_deg) not in (0, 2):
            raise ValueError(f"lens_roll_deg needs an angle per lens, got {self.lens_roll_deg}")
        if self.projection == "dual_fisheye" and len(circles) not in (0, 6):
            raise ValueError(f"dual_fisheye needs two lenses in image_circles, got {circles}")
        if self.projection == "equirectangular" and not ALGORITHMS[self.algorithm].on_sphere:
            *others, last = (name for name, each in ALGORITHMS.items() if each.on_sphere)
            cure = f"use {', '.join(others)} or {last} on panoramas"
            raise ValueError(f"{self.algorithm} needs projection planar; {cure}")

    def __eq__(self, other: object) -> bool:
        """Compare as a dict does, in which the one NaN equals itself."""
        return isinstance(other, Options) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.algorithm, self.n_segments, self.projection))

    def __reduce__(self) -> tuple[Any, ...]:
        return Options.from_record, (self.to_record(),)  # which restores the one NaN

    def to_record(self) -> dict[str, Any]:
        """Return values that strict JSON can hold: null for NaN, and text for infinity."""
        value = self.invalid_value
        invalid = value if math.isfinite(value) else None if math.isnan(value) else str(value)
        return {**vars(self), "invalid_value": invalid}

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Options":
        """Undo `to_record`. Options that an earlier release lacked take their defaults."""
        if record.get("invalid_value") in ("inf", "-inf"):
            record = {**record, "invalid_value": float(record["invalid_value"])}
        return Options().changed(**record)

    def changed(self, **changes: Any) -> "Options":
        """Return a copy with these options changed, or raise a ValueError."""
        for name in sorted(changes.keys() - OPTIONS.keys()):
            similar = difflib.get_close_matches(name, OPTIONS, n=1)
            hint = f"; did you mean {similar[0]}?" if similar else ""
            raise ValueError(f"unknown option {name}{hint}")
        return Options(**{**vars(self), **changes})


OPTIONS = {each.name: Option(each.name, each.default, **each.metadata) for each in fields(Options)}
