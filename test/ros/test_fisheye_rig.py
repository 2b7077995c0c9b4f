"""The library, `bag --rig` and the nodes, on cameras whose frames reach beyond their lens."""

import numpy as np
import pytest

from superpixel_ros import CameraModel
from superpixel_ros.bags.reader import Bag
from superpixel_ros.cli.main import main
from superpixel_ros.io.messages import read_labels, read_table
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from testbed.camera_bag import write_bag
from testbed.live_rig import LiveRig
from testbed.rig_files import (
    MOUNTS,
    NAMES,
    assert_same_table,
    expected,
    rig_entries,
    write_camchain,
    write_rig,
)

OMNI = CameraModel(110, 110, 47.5, 35.5, "omni", window=(0, 0, 96, 72), xi=3.0)
PINHOLE = MOUNTS["front"].camera


@pytest.fixture(params=["camera_info", "camchain"])
def rig(request, tmp_path, monkeypatch):
    """Return a rig file and the library's graph. Beside a camchain, camera info is a pinhole's."""
    is_chain = request.param == "camchain"
    for name in NAMES:
        monkeypatch.setitem(MOUNTS, name, MOUNTS[name]._replace(camera=OMNI))
    graph, chain = expected(), write_camchain(tmp_path)
    assert (graph.labels["left"] == MASKED).mean() > 0.2 and np.isfinite(graph.regions["x"]).all()
    if not is_chain:
        return write_rig(tmp_path), graph
    for name in NAMES:
        monkeypatch.setitem(MOUNTS, name, MOUNTS[name]._replace(camera=PINHOLE))
    return write_rig(tmp_path, {"calibration_file": chain}, NAMES[:1]), graph


def assert_is(graph, regions, edges, labels):
    assert_same_table(read_table(regions), graph.regions)
    assert_same_table(read_table(edges), graph.edges)
    for name, image in zip(NAMES, labels, strict=True):
        np.testing.assert_array_equal(read_labels(image), graph.labels[name])


def test_a_bag_gives_the_librarys_labels_and_tables(rig, tmp_path):
    file, graph = rig
    frames = write_bag(tmp_path / "in", rig_entries({name: [10**9] for name in NAMES}))
    assert main(["bag", str(frames), "--rig", str(file), "-o", str(tmp_path / "out")]) == 0
    topics = "/rig/regions", "/rig/edges", *(f"/{name}/superpixels/labels" for name in NAMES)
    with Bag(tmp_path / "out") as bag:
        regions, edges, *labels = (next(bag.records([topic])).message() for topic in topics)
    assert_is(graph, regions, edges, labels)


def test_the_nodes_give_the_librarys_labels_and_tables(rig, session):
    file, graph = rig
    live = LiveRig(session).with_nodes(file)
    labels = [session.collect(f"{x}/superpixels/labels", MESSAGE_TYPES["labels"]) for x in NAMES]
    live.graph_of(*NAMES)  # The first frames may come before their camera info.
    for got in labels:
        got.clear()
    tables = live.graph_of(*NAMES)
    session.wait_for(lambda: all(labels))
    assert_is(graph, *tables, [got[-1] for got in labels])
