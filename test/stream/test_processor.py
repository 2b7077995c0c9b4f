"""One processor serves the node, bags and files, and one table holds their side inputs."""

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.bags.frames import paired_frames
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.topics import camera_topics
from superpixel_ros.images.stream import read_frame
from superpixel_ros.stream import processor
from superpixel_ros.stream.processor import FrameProcessor
from superpixel_ros.stream.side_inputs import SIDE_INPUTS, SideInput
from testbed.camera_bag import FRAMES, calibration_entry, image_entry, write_bag

GREY = FRAMES[0, :48]


def only_frame(folder, *entries):
    with Bag(write_bag(folder / "in", [*entries, image_entry("/image", 5, GREY)])) as bag:
        (frame,) = paired_frames(bag, camera_topics(bag), print)
    return frame


def test_an_entry_in_the_table_is_found_paired_used_and_recorded(tmp_path, monkeypatch):
    monkeypatch.setitem(SIDE_INPUTS, "contours", SideInput("", lambda got: read_frame(got)[0]))
    contours, options = FRAMES[1, :48], {"algorithm": "cici", "n_segments": 12}
    frame = only_frame(tmp_path, image_entry("/contours", 4, contours))
    processed = FrameProcessor(options).process(frame, "/image")
    assert processed.inputs["contours_stamp"] == "4"
    labels = processed.result.labels
    assert np.array_equal(labels, segment(GREY, contours=contours, **options).labels)
    assert not np.array_equal(labels, segment(GREY, **options).labels)


def test_any_error_of_a_frame_is_a_value_error(tmp_path, monkeypatch):
    for reader in "read_frame", "read_image":
        monkeypatch.setattr(processor, reader, lambda _: [][0])
    with pytest.raises(ValueError, match="IndexError: list index"):
        FrameProcessor({}).process(only_frame(tmp_path), "/image")
    with pytest.raises(ValueError, match="IndexError: list index"):
        FrameProcessor({}).process_file(tmp_path / "a.png")


@pytest.mark.parametrize(("projection", "faults"), [("planar", 1), ("equirectangular", 0)])
def test_a_camera_info_that_does_not_fit_is_no_fault_of_a_panorama(tmp_path, projection, faults):
    info, warnings = calibration_entry("/camera_info", 5), []
    info.message.width *= 3
    field = {"vertical_fov_deg": 90} if projection != "planar" else {}
    camera = FrameProcessor(
        {"projection": projection, **field}, lambda *line: warnings.append(line)
    )
    camera.process(only_frame(tmp_path, info), "/image")
    assert len(warnings) == faults == camera.calibration.is_misfit
