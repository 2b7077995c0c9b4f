"""The join of graphs that were made elsewhere."""

import numpy as np
import pytest
from numpy.lib.recfunctions import append_fields

from superpixel_ros import Rig, segment
from superpixel_ros.demo.scenes.lenses import pinhole, ring
from superpixel_ros.rigs.joiner import CameraGraph, Joiner
from testbed.rigs import count_components, drawn_panorama, render

MOUNTS = ring(4, pinhole(100, 160, 120), radius=1)
IMAGES = render(drawn_panorama(), MOUNTS)


def as_received(table):
    """Return a read-only copy with padding and its fields in reverse, and with wrong bearings."""
    fields = [(name, table.dtype[name]) for name in table.dtype.names[::-1]]
    copy = np.ones(len(table), np.dtype([("pad", "u1"), *fields], align=True))
    for name in set(table.dtype.names) - set("xyz"):
        copy[name] = table[name]
    copy = copy[list(table.dtype.names)]
    copy.flags.writeable = False
    return copy


def parts():
    results = {name: segment(image) for name, image in IMAGES.items()}
    return {
        name: CameraGraph(each.labels, as_received(each.regions), as_received(each.edges))
        for name, each in results.items()
    }


def test_tables_of_any_layout_give_what_a_rig_gives():
    joined, whole = Joiner(MOUNTS)(parts()), Rig(MOUNTS)(IMAGES)
    assert joined.regions.tobytes() == whole.regions.tobytes()
    assert joined.edges.tobytes() == whole.edges.tobytes()


def test_the_graph_goes_on_without_missing_or_wholly_masked_cameras():
    joiner, given = Joiner(MOUNTS), parts()
    assert count_components(joiner({"cam0": given["cam0"], "cam2": given["cam2"]})) == 2
    blind = segment(IMAGES["cam1"], mask=np.zeros((120, 160)))
    assert count_components(joiner({**given, "cam1": blind})) == 1
    assert joiner({"cam1": blind, "cam0": None}).count == 0


def test_points_move_to_the_rigs_frame():
    result = segment(IMAGES["cam1"])
    ahead = np.tile([[0], [0], [2]], result.count).astype(np.float32)
    regions = append_fields(result.regions, [f"point_{a}" for a in "xyz"], ahead, usemask=False)
    joined = Joiner(MOUNTS)({"cam1": CameraGraph(result.labels, regions, result.edges)})
    np.testing.assert_allclose(joined.regions["point_y"], 3, atol=1e-6)


@pytest.mark.parametrize(
    "change, cause",
    [
        (lambda part: {"regions": part.regions[:9]}, "edges are not those of its 9 regions"),
        (lambda part: {"regions": None}, "graph=True"),
        (lambda part: {"regions": part.edges}, "tables lack area"),
        (lambda part: {"labels": part.labels.astype(int)}, "uint16"),
    ],
)
def test_parts_that_do_not_fit_are_refused(change, cause):
    part = parts()["cam2"]
    with pytest.raises(ValueError, match=f"camera cam2: .*{cause}"):
        Joiner(MOUNTS)({"cam2": part._replace(**change(part))})
