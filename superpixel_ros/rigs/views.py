"""What one lens sees, as directions in the rig's frame, and the surface on which views meet."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import cv2
import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.images.encodings import check_size
from superpixel_ros.settings.options import is_number

UNSEEN = -1  # in place of a pixel's index
RIM_POINTS, RIM_BITS = 720, 4  # the corners of an image circle's outline, and their fraction bits
FARTHEST_RIM = 30_000  # pixels
LEAST_MARGIN = 0.1  # of the frame, around the principal point
FARTHEST = 1e7  # metres; stands in for infinity
CLEAR_HEIGHT = 0.25  # metres; a lower z = 0 may as well be an axle's or an IMU's as the ground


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


@dataclass(eq=False)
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

    @property
    def principal_point(self) -> np.ndarray:
        return np.ravel(self.pixels(self.rotation.T[2:]))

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
    is_central = (abs(view.principal_point / (width, height) - 0.5) <= 0.5 - LEAST_MARGIN).all()
    if not (is_central or all(camera.window[2:])):
        raise ValueError(
            f"a frame of {width}x{height} does not fit the principal point ({camera.cx:g}, "
            f"{camera.cy:g}); give the CameraModel its calibrated size as `window`"
        )
    return view


def as_mount(given: Any) -> Mount:
    """Check a caller's camera and pose. Its own options may follow them."""
    if not (isinstance(given, tuple | list) and len(given) in (2, 3)):
        raise ValueError("it must be given as (CameraModel, pose)")
    if not isinstance(given[0], CameraModel):
        raise ValueError(f"it needs a calibration as a CameraModel, got {type(given[0]).__name__}")
    return Mount(given[0], as_pose(given[1]))


@dataclass(frozen=True)
class MatchingSurface:
    """Where cameras at different places are taken to see the same things.

    It is a sphere around them, cut off below by the ground if there is one.
    """

    centre: np.ndarray
    distance: float = math.inf  # metres
    ground_z: float | None = None  # metres, in the rig's frame, whose z is then up

    def points(self, origin: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """Return where unit rays from a point inside the surface meet it."""
        offset = origin - self.centre
        along = directions @ offset
        ranges = np.sqrt(along**2 + min(self.distance, FARTHEST) ** 2 - offset @ offset) - along
        if self.ground_z is not None:
            descent = np.maximum(-directions[:, 2], 1e-12)
            ranges = np.minimum(ranges, (origin[2] - self.ground_z) / descent)
        return origin + ranges[:, None] * directions


def surface_around(
    mounts: Mapping[str, Mount], distance: float | None, ground_z: float | None
) -> MatchingSurface:
    """Return the surface for these cameras, or raise a ValueError. NaN is as None."""
    poses = np.array([mount.pose for mount in mounts.values()])
    distance, ground_z = (None if each != each else each for each in (distance, ground_z))
    # Where z is up, most cameras have the bottom of the picture, or else their axis, towards -z.
    is_z_up = np.median(poses[:, 2, 1] + poses[:, 2, 2]) < -0.5
    if distance is None and ground_z is None and is_z_up and poses[:, 2, 3].min() >= CLEAR_HEIGHT:
        ground_z = 0.0
    distance = math.inf if distance is None else distance
    if not (is_number(distance) and distance > 0):
        raise ValueError(f"distance must be metres above 0, or infinity, got {distance!r}")
    if ground_z is not None and not (is_number(ground_z) and math.isfinite(ground_z)):
        raise ValueError(f"ground_z must be the ground's height in metres, got {ground_z!r}")
    centre = poses[:, :3, 3].mean(axis=0)
    for name, origin in zip(mounts, poses[:, :3, 3], strict=True):
        if (radius := np.linalg.norm(origin - centre)) >= min(distance, FARTHEST):
            raise ValueError(
                f"camera {name}: it is {radius:.3g} m from the middle of the cameras, so distance "
                f"must be more than that, got {distance:g}; translations are in metres"
            )
        if ground_z is not None and origin[2] <= ground_z:
            raise ValueError(
                f"camera {name}: at z = {origin[2]:.3g} m it is not above ground_z = {ground_z:g}; "
                "the ground needs a rig frame whose z is up"
            )
    return MatchingSurface(centre, float(distance), ground_z)
