"""The record of what shaped one frame's labels, from which the frame can be replayed."""

import json
import math
import zlib
from base64 import b64decode, b64encode
from dataclasses import dataclass, field

from superpixel_ros.settings.catalogue import FALLBACK
from superpixel_ros.settings.options import Options

FORMAT = 2  # of the JSON. Format 1 has no version, and writes NaN.
LABELS_VERSION = 4  # rises whenever some frame and options give other labels than before
INTENSITY_VERSION = 3  # the first whose `intensity` means what it does now
TRACKING_VERSION = 4  # the same for `previous` and `key`
USUAL_DEGRADED = 0.5  # share of frames; beyond it, the budget is at fault and not a busy moment


class VersionWarning(UserWarning):
    """A record was made by another version of the labels."""


def version_note(version: int) -> str:
    """Say what it means that stored results have this version, or "" if it is the present one."""
    if version == LABELS_VERSION:
        return ""
    step = (
        "make the golden bag or the recording again with this release"
        if version < LABELS_VERSION
        else "upgrade superpixel_ros"
    )
    return (
        f"it was made with labels version {version} and this is version {LABELS_VERSION}, "
        f"so labels may differ; for equal labels, {step}"
    )


@dataclass(frozen=True)
class Work:
    """Given back as `replay`, with the same frame, this yields the same labels on any machine."""

    options: Options
    algorithm: str  # the one in `options`, or plant where there was no time for that
    downscale: int  # the factor at which the partition ran
    steps: int  # how far the partition got, in its own unit: splits, pixels or iterations
    passes: tuple[int, ...]  # refinement passes at full size, at half size, and so on
    intensity: tuple[float, ...] = ()  # how deep pixels were mapped to 8 bits
    previous: int | None = None  # with `temporal`: a checksum of the state it started from
    version: int = LABELS_VERSION
    attention: int | None = None  # a checksum of the weights, if any shaped the regions
    depth: bool = False  # The frame came with depth.
    key: bytes = field(default=b"", repr=False)  # of a key frame: the state that it ended in
    lens_mask: bool = False  # What its camera's fisheye model does not reach was masked.
    classifier: int | None = None  # a checksum of the model, if there was one
    inherited: bool = False  # With `temporal`, its regions are those of frames that had time.

    def check(self) -> None:
        """Raise a ValueError unless a frame could have been segmented so."""
        if self.algorithm not in (FALLBACK, self.options.algorithm):
            raise ValueError(f"its algorithm {self.algorithm!r} is not that of its options")
        if not 0 < len(self.passes) <= 17 or self.downscale != 2 ** (len(self.passes) - 1):
            raise ValueError(f"passes {self.passes} do not fit downscale {self.downscale}")
        if not 0 <= self.steps < 2**63 or not all(0 <= each <= 64 for each in self.passes):
            raise ValueError(f"steps {self.steps} or passes {self.passes} are out of range")
        if not all(map(math.isfinite, self.intensity)):
            raise ValueError(f"intensity {self.intensity} is not finite")

    @property
    def has_usable_intensity(self) -> bool:
        return INTENSITY_VERSION <= self.version <= LABELS_VERSION

    @property
    def has_usable_tracking(self) -> bool:
        return TRACKING_VERSION <= self.version <= LABELS_VERSION

    def to_json(self) -> str:
        """Return one line of strict JSON, as `~/stats` carries it."""
        record = {"format": FORMAT, **vars(self), "options": self.options.to_record()}
        record["key"] = b64encode(zlib.compress(self.key, 1)).decode() if self.key else None
        return json.dumps(record, allow_nan=False)

    @classmethod
    def from_json(cls, text: str) -> "Work":
        """Read what `to_json` wrote, in this or an earlier release, or raise a ValueError."""
        try:
            record = json.loads(text)
            if record["format"] not in range(1, FORMAT + 1):
                raise ValueError(
                    f"its format version is {record['format']}, and this release reads up to "
                    f"{FORMAT}; upgrade superpixel_ros"
                )
            work = cls(
                Options.from_record(record["options"]),
                record["algorithm"],
                int(record["downscale"]),
                int(record["steps"]),
                tuple(map(int, record["passes"])),
                tuple(map(float, record["intensity"])),
                record["previous"],
                int(record.get("version", 1)),
                record.get("attention"),
                bool(record.get("depth")),
                key=zlib.decompress(b64decode(record["key"])) if record.get("key") else b"",
                lens_mask=bool(record.get("lens_mask")),
                classifier=record.get("classifier"),
                inherited=bool(record.get("inherited")),
            )
            work.check()
        except Exception as error:  # A damaged record fails in whichever way its text leads.
            raise ValueError(f"replay is not a usable work record: {error}") from error
        return work


def degradation(stopped_by: str, work: Work) -> str:
    """Say how a frame's regions differ in kind from those asked for. Less refinement does not."""
    options = work.options
    if stopped_by != "deadline" or work.inherited:
        return ""
    if work.algorithm == "plant":
        formed = work.steps + 1  # Each of PLANT's steps splits one rectangle.
        if formed < options.n_segments / 2:
            return f"time for only {formed} rectangles, not {options.n_segments} superpixels"
        if options.refine and not any(work.passes):
            return "time for only plain rectangles, which do not follow the picture's edges"
    if work.algorithm != options.algorithm:
        return f"no time for {options.algorithm}, so {work.algorithm} ran in its place"
    return ""
