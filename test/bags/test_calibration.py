"""A frame has its own camera's calibration, as of its own time, or none."""

from pathlib import Path

import numpy as np
import pytest

from superpixel_ros.bags.job import Job
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.topics import camera_topics, unclaimed_side_topics
from superpixel_ros.settings.topics import SIDE_INPUTS
from superpixel_ros.stream.processor import FrameProcessor
from testbed.camera_bag import FRAMES, MASK, calibration_entry, image_entry, write_bag

GREY = FRAMES[0, :48]
SECOND = 10**9
TIMES = [5000 * SECOND + index * SECOND // 10 for index in range(80)]


def found_for(*topics):
    """Return the first topic's side topics. A topic may end in `@` and its frame id."""
    entries = []
    for topic in topics:
        name, _, frame_id = topic.partition("@")
        entry = calibration_entry(name, 1) if "info" in name else image_entry(name, 1, GREY)
        entry.message.header.frame_id = frame_id or "eye"
        entries.append(entry)
    with Bag(write_bag(Path("in"), entries)) as bag:
        return "".join(map(camera_topics(bag, entries[0].topic).get, SIDE_INPUTS))


@pytest.mark.parametrize(
    "topics",
    [
        ("/ir/image_raw", "/front/camera_info", "/front/mask"),
        ("/image_raw", "/front/camera_info"),
        ("/camera_2/image", "/camera/camera_info"),
        ("/rig/left_image", "/rig/right_camera_info"),
        ("/rig/ir/image@ir", "/rig/camera_info@colour", "/rig/mask@colour"),
        ("/rig/ir/image", "/rig/image", "/rig/camera_info"),
        ("/rig/ir_image@ir", "/rig/image@colour", "/rig/camera_info@colour"),
        ("/left/image", "/right/image", "/camera_info", "/mask"),
    ],
)
def test_what_may_be_another_cameras_is_not_adopted(topics):
    assert found_for(*topics) == ""


@pytest.mark.parametrize(
    "topics",
    [
        ("/cam/image_raw@a", "/cam/camera_info@b"),
        ("/cam/image_raw", "/cam/camera_info", "/cam/image_rect", "/cam/depth/image"),
        ("/cam/image_raw", "/cam/camera_info", "/camera_info", "/cam/info"),
        ("/cam/image_raw", "/cam/image_raw/camera_info"),
        ("/cam/image_raw@/eye", "/camera_info"),
        ("/cam/image_raw", "/mask"),
        ("/rig/left_image", "/rig/left_camera_info", "/rig/right_image", "/rig/right_camera_info"),
        ("/s/Color_0/image/data", "/s/Color_0/info/camera_info", "/s/Depth_0/info/camera_info"),
    ],
)
def test_a_cameras_own_topics_are_found(topics):
    assert found_for(*topics) == topics[1].partition("@")[0]


def test_topics_that_no_camera_takes_are_listed():
    found_for("/ir/image", "/ir/camera_info", "/front/camera_info", "/front/mask")
    with Bag("in") as bag:
        assert unclaimed_side_topics(bag) == {
            "camera_info": ["/front/camera_info"],
            "mask": ["/front/mask"],
        }


def frames_of(entries):
    with Bag(write_bag(Path("in"), sorted(entries, key=lambda entry: entry.time))) as bag:
        return list(Job(bag, camera_topics(bag), {}, None).frames())


def focal_lengths(frames):
    infos = [frame.sides["camera_info"].value for frame in frames]
    return [info and info.k[0] for info in infos]


def focal_lengths_used(frames, topic="/image", complaints=None, **parameters):
    """Return the focal length that each frame's bearings show, or None where they are NaN."""
    processor = FrameProcessor(parameters)
    answers = [processor.process(frame, topic) for frame in frames]
    if complaints is not None:
        complaints.extend(fault.cause for answer in answers for fault in answer.faults)
    tables = [answer.result.regions for answer in answers]
    # Distortion is slight near the principal point, which is at u = 32, v = 24.
    central = [each[np.hypot(each["u"] - 36, each["v"] - 24).argmin()] for each in tables]
    found = [(each["u"] - 32) * each["z"] / each["x"] for each in central]
    return [None if np.isnan(focal) else round(focal) for focal in found]


def zooming(image_stamp, info_stamp, every=1, delay=-1):
    """Return a camera's entries. The focal length of each calibration is 50 plus its frame."""
    images = [image_entry("/image", image_stamp(time), GREY)._replace(time=time) for time in TIMES]
    return images + [
        calibration_entry("/camera_info", info_stamp(time), 50 + index)._replace(time=time + delay)
        for index, time in list(enumerate(TIMES))[::every]
    ]


@pytest.mark.parametrize("every", [1, 30])
@pytest.mark.parametrize("seconds", [-4000, -37.01, -3.01, 2.01, 37.01, 1.7e9])
def test_a_calibration_by_another_clock_holds_from_its_arrival(seconds, every):
    frames = frames_of(zooming(int, lambda time: time + int(seconds * SECOND), every))
    assert focal_lengths(frames) == [50 + index // every * every for index in range(len(TIMES))]


@pytest.mark.parametrize("every", [1, 30])
@pytest.mark.parametrize(("image_scale", "info_scale"), [(0, 1), (1, 0), (0, 0)])
def test_without_stamps_a_calibration_holds_from_its_arrival(image_scale, info_scale, every):
    frames = frames_of(zooming(image_scale.__mul__, info_scale.__mul__, every))
    assert focal_lengths(frames) == [50 + index // every * every for index in range(len(TIMES))]


def test_one_frame_without_a_stamp_disturbs_no_other():
    frames = frames_of(zooming(lambda time: 0 if time == TIMES[2] else time, int))
    assert focal_lengths(frames) == [50 + index for index in range(len(TIMES))]


def test_a_clock_that_is_set_midway_leaves_no_stale_calibration():
    frames = frames_of(zooming(int, lambda time: time + 10**18 * (time > TIMES[9])))
    assert focal_lengths(frames)[20:] == [50 + index for index in range(20, len(TIMES))]


@pytest.mark.parametrize("offset", [1000, 10**18])
def test_the_first_frame_takes_a_calibration_that_follows_it(offset):
    frames = frames_of(zooming(int, lambda time: time + offset, delay=1))
    assert focal_lengths(frames)[:3] == [50, 50, 51]


def test_a_mask_by_another_clock_is_used():
    mask = image_entry("/mask", 10**18, MASK)._replace(time=TIMES[0] - 1)
    frames = frames_of([mask, *(image_entry("/image", time, GREY) for time in TIMES[:3])])
    assert [np.array_equal(frame.sides["mask"].value, MASK) for frame in frames] == [True] * 3


def test_an_unusable_calibration_ends_the_one_before_it():
    entries, complaints = zooming(int, int), []
    entries[len(TIMES) + 1].message.distortion_model = "unheard_of"
    used = focal_lengths_used(frames_of(entries)[:3], complaints=complaints)
    assert used == [50, None, 52]
    assert len(complaints) == 1 and "unheard_of" in complaints[0]


@pytest.mark.parametrize(
    ("topic", "calibration", "focal"),
    [
        ("/image_raw", "auto", 50),
        ("/image_rect_color", "auto", 40),
        ("/color/image_undistorted", "auto", 40),
        ("/image_raw", "rectified", 40),
        ("/image_rect", "raw", 50),
    ],
)
def test_a_rectified_topic_takes_the_projection_matrix(topic, calibration, focal):
    info = calibration_entry("/camera_info", 1)
    info.message.p[:] = 40, 0, 32, 0, 0, 40, 24, 0, 0, 0, 1, 0
    frames = frames_of([info, image_entry(topic, 1, GREY)])
    assert focal_lengths_used(frames, topic, calibration=calibration) == [focal]
