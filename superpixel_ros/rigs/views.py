"""What one lens sees: its pixels in a frame of a known size, as directions in the rig's frame."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.images.encodings import check_size

UNSEEN = -1  # in place of a pixel's index
RIM_POINTS, RIM_BITS = 720, 4  # the corners of an image circle's outline, and their fraction bits
FARTHEST_RIM = 30_000  # pixels
LEAST_MARGIN = 0.1  # of the frame, around the principal point


class Mount(NamedTuple):
    """A camera on the rig."""

    camera: CameraModel
    pose: np.ndarray  # 4×4, from its optical frame to the rig's


class Tile(NamedTuple):
    """The part of a frame that a calibration describes."""

    left: float
    top: float
    width: int
    height: int
    roll: float = 0.0  # radians by which its picture is turned clockwise, about its centre


@dataclass(frozen=True, eq=False)
class View:
    mount: Mount
    shape: tuple[int, int]  # of the frame
    tile: Tile
    valid: np.ndarray | None = field(default=None, repr=False)  # bool; this lens's pixels

    @property
    def origin(self) -> np.ndarray:
        return self.mount.pose[:3, 3]

    @property
    def rotation(self) -> np.ndarray:
        return self.mount.pose[:3, :3]

    def rays(self, u: np.ndarray, v: np.ndarray) -> np.ndarray:
        """Return N × 3 unit vectors; NaN where the model does not reach."""
        in_frame, in_tile = self._centres
        points = (u + 1j * v - in_frame) * np.exp(-1j * self.tile.roll) + in_tile
        rays = self.mount.camera.rays(points.real, points.imag, self.tile.width, self.tile.height)
        return rays @ self.rotation.T

    def pixels(self, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return u and v, which may be outside the frame, or NaN."""
        in_frame, in_tile = self._centres
        optical = directions @ self.rotation
        u, v = self.mount.camera.pixels(optical, self.tile.width, self.tile.height).T
        points = (u + 1j * v - in_tile) * np.exp(1j * self.tile.roll) + in_frame
        return points.real, points.imag

    def indices(self, directions: np.ndarray) -> np.ndarray:
        """Return each direction's pixel as an index into the flat frame, or UNSEEN."""
        (height, width), (u, v) = self.shape, np.rint(self.pixels(directions))
        inside = (u >= 0) & (u < width) & (v >= 0) & (v < height)
        indices = np.where(inside, v * width + u, UNSEEN).astype(np.int32)
        if self.valid is not None:
            indices[~self.valid.ravel()[indices]] = UNSEEN
        return indices

    def image_circle(self, half_angle: float) -> np.ndarray:
        """Return where the model reaches, within this angle of the optical axis, as bools."""
        angles = np.linspace(0, half_angle, RIM_POINTS)
        reached = np.isfinite(self.pixels(self._off_axis(angles, 0 * angles))[0])
        widest = np.full(RIM_POINTS, angles[reached].max())
        around = np.linspace(0, 2 * np.pi, RIM_POINTS, endpoint=False)
        rim = np.column_stack(self.pixels(self._off_axis(widest, around)))
        rim = rim[np.isfinite(rim[:, 0])].clip(-FARTHEST_RIM, FARTHEST_RIM)
        inside = np.zeros(self.shape, np.uint8)
        cv2.fillPoly(inside, [np.rint(rim * 2**RIM_BITS).astype(np.int32)], (1,), shift=RIM_BITS)
        return inside.view(bool)

    def _off_axis(self, angle: np.ndarray, azimuth: np.ndarray) -> np.ndarray:
        x, y = np.sin(angle) * [np.cos(azimuth), np.sin(azimuth)]
        return np.column_stack((x, y, np.cos(angle))) @ self.rotation.T

    @property
    def _centres(self) -> tuple[complex, complex]:
        """The tile's centre as u + iv: in the frame, and in the tile itself."""
        in_tile = complex(self.tile.width - 1, self.tile.height - 1) / 2
        return in_tile + complex(self.tile.left, self.tile.top), in_tile


def whole_view(mount: Mount, shape: tuple[int, int]) -> View:
    """Return the view of a camera that has a frame to itself, or raise a ValueError."""
    camera, (height, width) = mount.camera, shape
    check_size(width, height, "a frame of")
    if misfit := camera.misfit(width, height):
        raise ValueError(misfit)
    reached = camera.lens_mask(height, width)
    view = View(mount, shape, Tile(0, 0, width, height), None if reached is None else reached > 0)
    if not all(camera.window[2:]):
        centre = np.ravel(view.pixels(view.rotation.T[2:])) / (width, height)
        if not (abs(centre - 0.5) <= 0.5 - LEAST_MARGIN).all():
            raise ValueError(
                f"a frame of {width}x{height} does not fit the principal point ({camera.cx:g}, "
                f"{camera.cy:g}); give the CameraModel its calibrated size as `window`"
            )
    return view


def as_mount(given: Any) -> Mount:
    """Check a caller's camera and pose."""
    if not (isinstance(given, tuple | list) and len(given) == 2):
        raise ValueError("it must be given as (CameraModel, pose)")
    if not isinstance(given[0], CameraModel):
        raise ValueError(f"it needs a calibration as a CameraModel, got {type(given[0]).__name__}")
    return Mount(given[0], as_pose(given[1]))


@contextmanager
def naming_camera(name: object) -> Iterator[None]:
    """Say which camera a ValueError is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"camera {name}: {error}") from error
