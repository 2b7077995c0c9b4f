"""Rigs rendered from a panorama, and how well their graphs agree with the known geometry."""

from itertools import combinations

import cv2
import numpy as np
from scipy.spatial import cKDTree

from superpixel_ros import CameraModel, Rig
from superpixel_ros.camera.poses import as_pose
from superpixel_ros.demo.scenes.lenses import pinhole, pixel_rays, places_in_panorama, sampled
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.rigs.views import Mount

SLIVER = 0.02  # of the smaller region's solid angle
OBJECT_COLOUR = (255, 0, 255)


def drawn_panorama(width=1024):
    return Panorama(width, width // 2).draw(0.0)


def fisheye(model, width, height):
    """Return a lens that sees about 160° across the frame, and reaches its corners."""
    focal, lens = {
        "equidistant": (0.36, {"distortion": (-0.01, 0.001)}),
        "omni": (0.6, {"xi": 0.95, "distortion": (-0.03, 0.01, 0.001, -0.001)}),
        "double_sphere": (0.29, {"xi": -0.2, "alpha": 0.56}),
    }[model]
    focal, window = focal * width, (0, 0, width, height)
    return CameraModel(focal, focal, width / 2, height / 2, model, window=window, **lens)


def ring(
    count: int,
    camera: CameraModel | None = None,
    radius: float = 0.0,
    height: float = 0.0,
    pitch_deg: float = 0.0,
) -> dict[str, Mount]:
    """Return cameras that face outwards, in a frame with x forward and z up."""
    mounts = {}
    for index in range(count):
        yaw = 2 * np.pi * index / count
        place = radius * np.cos(yaw), radius * np.sin(yaw), height
        pose = {"translation": place, "rpy": (0, np.radians(pitch_deg), yaw), "axes": "body"}
        mounts[f"cam{index}"] = Mount(camera or pinhole(75, 640, 480), as_pose(pose))
    return mounts


def look(panorama: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """Sample a panorama whose centre is +x and whose top is +z."""
    return sampled(panorama, places_in_panorama(rays, panorama.shape))


def render(panorama, mounts):
    return {name: look(panorama, pixel_rays(mount)) for name, mount in mounts.items()}


def degrees_between(a, b):
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1)))


def bearings_of(regions):
    return np.column_stack([regions[axis] for axis in "xyz"]).astype(float)


def is_across(graph):
    cameras = graph.regions["camera"]
    return cameras[graph.edges["source"]] != cameras[graph.edges["target"]]


def count_components(graph):
    return graph.groups(np.ones(len(graph.edges), bool)).max() + 1


class Truth:
    """What every pixel of a rig sees, with the scene at infinity or on the ground, z = 0."""

    def __init__(self, mounts, on_ground=False):
        self.rays = {name: pixel_rays(mount) for name, mount in mounts.items()}
        self.pixel_angles = {
            name: np.linalg.norm(np.cross(*np.gradient(rays, axis=(0, 1))), axis=-1)
            for name, rays in self.rays.items()
        }
        self.matches = {}  # for each pair: the flat pixels of the first, and theirs in the second
        for a, b in combinations(mounts, 2):
            camera, pose = mounts[b]
            width, height = camera.window[2:]
            seen, origin = self.rays[a].reshape(-1, 3), mounts[a].pose[:3, 3]
            if on_ground:
                ranges = origin[2] / np.where(seen[:, 2:] < 0, -seen[:, 2:], np.nan)
                seen = origin + ranges * seen - pose[:3, 3]
            optical = seen @ pose[:3, :3]
            u, v = np.rint(camera.pixels(optical, width, height)).T
            (own,) = np.nonzero((u >= 0) & (u < width) & (v >= 0) & (v < height))
            self.matches[a, b] = own, (v[own] * width + u[own]).astype(int)

    def render(self, panorama):
        return {name: look(panorama, rays) for name, rays in self.rays.items()}

    def bearing_errors(self, graph):
        """Return each region's degrees from the mean ray of its pixels."""
        return degrees_between(bearings_of(graph.regions), graph.pool(self.rays))

    def overlaps(self, graph):
        """Return the steradians that each pair of regions shares, by their rows."""
        rows, shared = graph.paint(np.arange(graph.count), -1), {}
        for (a, b), (own, other) in self.matches.items():
            source, target = rows[a].ravel()[own], rows[b].ravel()[other]
            both = (source >= 0) & (target >= 0)
            keys, pair = np.unique((source * graph.count + target)[both], return_inverse=True)
            angles = np.bincount(pair, np.nan_to_num(self.pixel_angles[a].ravel()[own][both]))
            shared |= {
                divmod(int(key), graph.count): x for key, x in zip(keys, angles, strict=True)
            }
        return shared

    def overlaps_found(self, graph):
        """Tell for each pair that shares more than a sliver whether it has an edge."""
        sizes, edges = graph.pool(self.pixel_angles, "sum"), edge_set(graph)
        pairs = self.overlaps(graph).items()
        return [(a, b) in edges for (a, b), x in pairs if x > SLIVER * min(sizes[a], sizes[b])]

    def edge_gaps(self, graph):
        """Return the degrees between the two regions of each edge across cameras."""
        shared, gaps = self.overlaps(graph), []
        outlines = {name: outline(labels) for name, labels in graph.labels.items()}
        rays = np.concatenate([self.rays[name][outlines[name]] for name in outlines])
        painted = graph.paint(np.arange(graph.count), -1)
        rows = np.concatenate([painted[name][outlines[name]] for name in outlines])
        order = np.argsort(rows)
        parts = np.split(rays[order], np.searchsorted(rows[order], np.arange(1, graph.count)))
        for a, b in graph.edges[is_across(graph)][["source", "target"]].tolist():
            chord = 0 if (a, b) in shared else cKDTree(parts[a]).query(parts[b])[0].min()
            gaps.append(np.degrees(2 * np.arcsin(chord / 2)))
        return np.array(gaps)

    def is_one_group(self, rig: Rig, images, random):
        """Paint a disc on a seam of a ring, and tell whether its regions make one group."""
        yaw = 2 * np.pi * (random.integers(len(images)) + 0.5) / len(images)
        yaw, pitch = np.radians(random.uniform((-2, -12), (2, 12))) + np.array([yaw, 0])
        centre = np.cos(pitch) * np.cos(yaw), np.cos(pitch) * np.sin(yaw), np.sin(pitch)
        edge = np.cos(np.radians(random.uniform(5, 12)))
        discs = {name: rays @ centre > edge for name, rays in self.rays.items()}
        painted = {name: image.copy() for name, image in images.items()}
        for name, disc in discs.items():
            painted[name][disc] = OBJECT_COLOUR
        graph = rig(painted)
        inside = graph.pool(discs) > 0.5
        groups = graph.groups(inside[graph.edges["source"]] & inside[graph.edges["target"]])
        return len(set(graph.regions["camera"][inside])) > 1 and len(set(groups[inside])) == 1


def edge_set(graph):
    return set(graph.edges[["source", "target"]].tolist())


def outline(labels):
    """Return the pixels on the border of their region."""
    padded, square = np.pad(labels, 1, constant_values=MASKED), np.ones((3, 3), np.uint8)
    return (cv2.dilate(padded, square) != cv2.erode(padded, square))[1:-1, 1:-1] & (
        labels != MASKED
    )
