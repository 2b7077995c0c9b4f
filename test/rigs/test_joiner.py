"""The join of graphs that were made elsewhere."""

from dataclasses import replace
from functools import partial

import numpy as np
from numpy.lib.recfunctions import append_fields

from superpixel_ros import Rig, segment
from superpixel_ros.classes import NO_CLASS
from superpixel_ros.demo.scenes.lenses import pinhole
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.stream.rig import CameraGraph, RigStream
from testbed import rig_files
from testbed.rigs import count_components, drawn_panorama, render, ring

MOUNTS = ring(4, pinhole(100, 160, 120), radius=1)
IMAGES = render(drawn_panorama(), MOUNTS)
UNITS = dict.fromkeys(MOUNTS)


def join(parts):
    return Joiner(MOUNTS, None, None, 400)(parts, UNITS)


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
        name: CameraGraph(each.labels, as_received(each.regions), as_received(each.edges), None)
        for name, each in results.items()
    }


def test_tables_of_any_layout_give_what_a_rig_gives():
    joined, whole = join(parts()), Rig(MOUNTS)(IMAGES)
    assert joined.regions.tobytes() == whole.regions.tobytes()
    assert joined.edges.tobytes() == whole.edges.tobytes()


def test_the_graph_goes_on_without_missing_or_wholly_masked_cameras():
    joiner, given = partial(Joiner(MOUNTS, None, None, 400), units=UNITS), parts()
    assert count_components(joiner({"cam0": given["cam0"], "cam2": given["cam2"]})) == 2
    blind = segment(IMAGES["cam1"], mask=np.zeros((120, 160)))
    assert count_components(joiner({**given, "cam1": blind})) == 1
    assert joiner({"cam1": blind}).count == 0


def test_points_move_to_the_rigs_frame():
    result = segment(IMAGES["cam1"])
    ahead = np.tile([[0], [0], [2]], result.count).astype(np.float32)
    regions = append_fields(result.regions, [f"point_{a}" for a in "xyz"], ahead, usemask=False)
    joined = join({"cam1": CameraGraph(result.labels, regions, result.edges, None)})
    np.testing.assert_allclose(joined.regions["point_y"], 3, atol=1e-6)


def test_a_stream_leaves_out_a_camera_whose_edges_are_of_another_frame(tmp_path):
    stream = RigStream(plan_rig(rig_files.write_rig(tmp_path)).join)
    entries = rig_files.rig_entries({name: [10**9] for name in rig_files.NAMES})
    for name, info, image in zip(rig_files.NAMES, entries[::2], entries[1::2], strict=True):
        result = segment(rig_files.IMAGES[name], n_segments=40)
        regions = result.regions[: 9 if name == "left" else None]
        stream.mounts.add_camera_info(name, info.message)
        part = CameraGraph(result.labels, regions, result.edges, None)
        stream.add(name, part, image.message.header, 0)
    (joined,) = stream.ready(None)
    assert list(joined.parts) == ["front", "back"]
    assert "camera left: its edges are not those of its regions" in stream.faults["left"]


def test_a_camera_without_a_classifier_has_no_class():
    result = segment(IMAGES["cam1"])
    regions = append_fields(result.regions, "class_id", np.zeros(result.count, "u4"), usemask=False)
    joined = join({"cam0": result, "cam1": CameraGraph(result.labels, regions, result.edges, None)})
    assert joined.regions["class_id"].tolist() == [NO_CLASS] * result.count + [0] * result.count


def test_cameras_that_have_never_run_do_not_move_the_ground(tmp_path):
    rig = plan_rig(rig_files.write_rig(tmp_path)).join
    absent = [rig.members[0]._replace(name=name) for name in "abc"]
    stream = RigStream(replace(rig, members=(*rig.members, *absent)))
    entries = rig_files.rig_entries({name: [10**9] for name in rig_files.NAMES})
    for name, info, image in zip(rig_files.NAMES, entries[::2], entries[1::2], strict=True):
        stream.mounts.add_camera_info(name, info.message)
        stream.add(name, segment(rig_files.IMAGES[name], n_segments=40), image.message.header, 0)
    (joined,) = stream.ready(None)
    rig_files.assert_same_table(joined.graph.edges, rig_files.expected().edges)
