import sys

import numpy as np
import pytest
from geometry_msgs.msg import Vector3Stamped

from examples.free_direction import find_free_heading
from superpixel_ros import Rig
from testbed.live_rig import LiveRig
from testbed.rig_files import IMAGES, MOUNTS, NAMES, write_rig
from testbed.rigs import render


def yard(gap_deg):
    """Return what the ring sees of a grey floor with a red fence 1 m away, but for one gap."""
    panorama = np.full((180, 360, 3), 120, np.uint8)
    panorama[:90] = 250, 200, 150
    if gap_deg is not None:
        off_gap = (180 - np.arange(360) - gap_deg + 180) % 360 - 180
        panorama[70:117, abs(off_gap) > 45] = 0, 0, 200
    return render(panorama, MOUNTS)


@pytest.mark.parametrize("gap_deg", [0, 60, 180, 250])
def test_the_heading_leads_through_the_gap_even_on_a_seam(gap_deg):
    around = Rig(MOUNTS, n_segments=200)(yard(gap_deg))
    heading = find_free_heading(around.regions, around.edges, 0.5, 2)
    assert np.cos(heading - np.radians(gap_deg)) > np.cos(np.radians(12))


def test_an_open_floor_is_free_ahead_but_not_where_no_camera_looks():
    rig, images = Rig(MOUNTS, n_segments=200), yard(None)
    around, behind = rig(images), rig(images | {"front": None})
    assert find_free_heading(around.regions, around.edges, 0.5, 2) == 0
    assert np.cos(find_free_heading(behind.regions, behind.edges, 0.5, 2)) < -0.9


def test_the_node_publishes_the_direction_in_the_robots_frame(session, tmp_path, monkeypatch):
    for name, image in yard(90).items():
        monkeypatch.setitem(IMAGES, name, image)
    rig = LiveRig(session).with_nodes(
        write_rig(tmp_path, **{x: {"n_segments": 200} for x in NAMES})
    )
    example = session.start([sys.executable, "-m", "examples.free_direction"], clearance=2)
    directions = session.collect("free_direction/direction", Vector3Stamped)

    def answer():
        regions, _ = rig.graph_of(*NAMES)
        return session.spin(0.3, lambda: [x for x in directions if x.header == regions.header])

    (direction,) = session.wait_for(answer, 60)
    assert direction.header.frame_id == "base_link" and direction.vector.y > 0.95
    assert example.stop() == 0
