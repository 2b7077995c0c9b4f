"""A round court with pillars, drawn through any lens, and the scan that it should give."""

from typing import NamedTuple

import numpy as np

from superpixel_ros import CameraModel, Rig, Segmenter
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays
from superpixel_ros.graph.ground import Panorama
from superpixel_ros.rigs.views import Mount
from testbed.rigs import fisheye, ring

FLOOR, WALL, PILLAR, SKY = (60, 150, 60), (150, 110, 120), (40, 60, 200), (240, 200, 170)
WALL_RADIUS, TOP, HEIGHT = 4.0, 2.0, 0.8  # metres; the last is the cameras'
LENSES = "pinhole", "fisheye", "mirror", "panorama", "dual fisheye", "ring"


class Court:
    """Wall and pillars reach up to TOP. `pillars` has x, y and the radius of each."""

    def __init__(self, seed):
        random = np.random.default_rng(seed)
        angles = (np.arange(6) + random.uniform(-0.3, 0.3, 6)) * np.pi / 3
        places = random.uniform(1.6, 3.2, 6) * [np.cos(angles), np.sin(angles)]
        self.pillars = np.column_stack((*places, random.uniform(0.15, 0.35, 6)))

    def first_hits(self, origin, rays):
        """Return how far along each ray the wall and the nearest pillar are."""
        flat, hits = rays[..., :2], []
        squared = np.square(flat).sum(axis=-1)
        with np.errstate(invalid="ignore", divide="ignore"):
            for (*centre, radius), side in (
                ((0, 0, WALL_RADIUS), 1),
                *((p, -1) for p in self.pillars),
            ):
                offset = np.subtract(centre, origin[:2])
                along = flat @ offset
                root = np.sqrt(along**2 - squared * (offset @ offset - radius**2))
                hits.append((along + side * root) / squared)
        hits = np.where(np.array(hits) > 0, hits, np.inf)
        return hits[0], hits[1:].min(axis=0)

    def draw(self, origin, rays):
        """Return the picture, and the distance along each ray."""
        with np.errstate(divide="ignore"):
            floor = np.where(rays[..., 2] < 0, -origin[2] / rays[..., 2], np.inf)
        reaches = np.array([floor, *self.first_hits(origin, rays)])
        reach = reaches.min(axis=0)
        kinds = np.where(origin[2] + reach * rays[..., 2] > TOP, 3, reaches.argmin(axis=0))
        noise = np.random.default_rng(0).integers(-6, 7, rays.shape)
        image = np.array([FLOOR, WALL, PILLAR, SKY])[kinds] + noise
        return image.astype(np.uint8), np.where(kinds == 3, 0, reach)

    def ranges(self, beams=360):
        """Return the least distance from the middle of the court within each beam's sector."""
        angles = (np.arange(beams)[:, None] + np.linspace(-0.5, 0.5, 9)) * 2 * np.pi / beams - np.pi
        rays = np.dstack((np.cos(angles), np.sin(angles)))
        return np.min(self.first_hits(np.zeros(2), rays), axis=(0, 2))


class Shot(NamedTuple):
    """A segmented frame, and what `scan` needs with it."""

    result: object
    pose: np.ndarray
    camera: CameraModel | None
    depth: object

    @property
    def free(self):
        return self.result.regions["mean_g"] > 130

    def scan(self, beams=360, with_depth=False):
        depth = self.depth if with_depth else None
        return self.result.scan(self.free, self.pose, self.camera, beams, depth)


def tilted(pitch_deg, ahead=0.0):
    return as_pose(
        {"translation": (ahead, 0, HEIGHT), "rpy_deg": (0, pitch_deg, 0), "axes": "body"}
    )


def through(court, mount):
    """Return a camera's picture, and its depth along the optical axis."""
    rays = pixel_rays(mount)
    image, reaches = court.draw(mount.pose[:3, 3], rays)
    return image, (reaches * (rays @ mount.pose[:3, 2])).astype(np.float32)


def shoot(court, lens, width=640, **options):
    """Draw the court through one of LENSES, and segment it."""
    height, options = width * 3 // 4, {"n_segments": 1000, **options}
    if lens == "ring":
        mounts = ring(6, pinhole(75, width, height), 0.15, HEIGHT, 20)
        images, depths = zip(*(through(court, mount) for mount in mounts.values()), strict=True)
        result = Rig(mounts, **options)(dict(zip(mounts, images, strict=True)))
        return Shot(result, np.eye(4), None, dict(zip(mounts, depths, strict=True)))
    if lens in ("panorama", "dual fisheye"):
        projection = "equirectangular" if lens == "panorama" else "dual_fisheye"
        segmenter, pose = Segmenter(projection=projection, **options), tilted(0)
        shape = width, 2 * width
        v, u = np.indices(shape).reshape(2, -1)
        rays = Panorama(np.pi).bearings(u, v, 2 * width, width)
        if lens == "dual fisheye":
            front, back = segmenter.lenses(shape).views.values()
            rays = np.where((u < width)[:, None], front.rays(u, v), back.rays(u, v))
        image, reaches = court.draw(pose[:3, 3], rays.reshape(*shape, 3) @ pose[:3, :3].T)
        return Shot(segmenter(image), pose, None, reaches.astype(np.float32))
    focal, window = 0.3 * width, (0, 0, width, height)
    mirror = CameraModel(focal, focal, width / 2, height / 2, "omni", window=window, xi=0.9)
    camera, pose = {
        "pinhole": (pinhole(75, width, height), tilted(20, ahead=0.2)),
        "fisheye": (fisheye("equidistant", width, height), tilted(30, ahead=0.2)),
        "mirror": (mirror, tilted(90)),
    }[lens]
    image, depth = through(court, Mount(camera, pose))
    return Shot(Segmenter(**options)(image, camera=camera), pose, camera, depth)


def share_right(court, shot, beams=360, with_depth=False):
    """Return the share of beams within 5% of the truth, of those whose true end is in view."""
    truth, angles = court.ranges(beams), np.linspace(-np.pi, np.pi, beams, endpoint=False)
    is_right = abs(shot.scan(beams, with_depth) / truth - 1) <= 0.05
    if shot.camera is None:
        return float(is_right.mean())
    ends = np.column_stack((truth * np.cos(angles), truth * np.sin(angles), 0 * truth))
    size = shot.camera.window[2:]
    places = shot.camera.pixels((ends - shot.pose[:3, 3]) @ shot.pose[:3, :3], *size) + 0.5
    return float(is_right[((places >= 0) & (places < size)).all(axis=1)].mean())
