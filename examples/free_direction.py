"""Find the direction around the robot in which the floor is free.

Run it beside a rig's joining node. It publishes `~/direction`, a unit vector in the robot's frame
that points into the middle of the widest free sector, or zero if there is none.
"""

import sys
from collections import deque
from functools import partial
from typing import NamedTuple

import numpy as np
from geometry_msgs.msg import Vector3, Vector3Stamped
from rclpy.node import Node
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from sensor_msgs.msg import PointCloud2

from superpixel_ros.io.messages import read_table
from superpixel_ros.ros.consumer import read_parameters, spin

SAME_SURFACE = 20.0  # the most contrast between two regions of the floor
HEADINGS = np.radians(np.arange(360))


class Settings(NamedTuple):
    height: float = 0.5  # metres, of the cameras above the floor
    clearance: float = 2.0  # metres that must be free


def find_free_heading(
    regions: np.ndarray, edges: np.ndarray, height: float, clearance: float
) -> float | None:
    """Return radians to the left of straight ahead. What no camera sees is not free."""
    near = regions["z"] < -height / np.hypot(height, clearance)  # if it lay on the floor
    if not near.any():
        return None
    # The floor is the largest surface nearby. Edges between cameras carry it around the robot.
    alike = edges[edges["contrast"] < SAME_SURFACE]
    links = (np.ones(len(alike)), (alike["source"], alike["target"]))
    _, surfaces = connected_components(coo_matrix(links, (len(regions),) * 2), directed=False)
    regions, surfaces = regions[near], surfaces[near]
    is_floor = surfaces == np.bincount(surfaces, regions["solid_angle"]).argmax()

    # Each region covers the headings within about its own width.
    widths = np.sqrt(regions["solid_angle"]) / np.hypot(regions["x"], regions["y"]).clip(0.1)
    turns = HEADINGS[:, None] - np.arctan2(regions["y"], regions["x"])
    covers = np.cos(turns) > np.cos(widths.clip(max=np.pi))
    is_free = covers[:, is_floor].any(axis=1) & ~covers[:, ~is_floor].any(axis=1)
    if is_free.all() or not is_free.any():
        return 0.0 if is_free.any() else None
    nearest_block = np.cos(HEADINGS[:, None] - HEADINGS[~is_free]).max(axis=1)
    return float(HEADINGS[nearest_block.argmin()])


class FreeDirectionNode(Node):
    def __init__(self) -> None:
        super().__init__("free_direction")
        self._settings = read_parameters(self, Settings())
        self._direction = self.create_publisher(Vector3Stamped, "~/direction", 5)
        self._clouds = {"regions": deque(maxlen=10), "edges": deque(maxlen=10)}
        for name, other in ("regions", "edges"), ("edges", "regions"):
            self.create_subscription(
                PointCloud2, f"rig/{name}", partial(self._pair, name, other), 5
            )

    def _pair(self, name: str, other: str, cloud: PointCloud2) -> None:
        self._clouds[name].append(cloud)
        for partner in self._clouds[other]:
            if partner.header == cloud.header:
                self._on_graph(
                    cloud.header, **{name: read_table(cloud), other: read_table(partner)}
                )

    def _on_graph(self, header, regions: np.ndarray, edges: np.ndarray) -> None:
        heading = find_free_heading(regions, edges, *self._settings)
        vector = Vector3() if heading is None else Vector3(x=np.cos(heading), y=np.sin(heading))
        self._direction.publish(Vector3Stamped(header=header, vector=vector))


if __name__ == "__main__":
    sys.exit(spin(FreeDirectionNode))
