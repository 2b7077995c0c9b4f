"""Which topics are read, and which camera info and mask go with each frame."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.bags.records import COMPRESSED_IMAGE
from superpixel_ros.io.messages import read_labels, read_stamp, read_table
from superpixel_ros.regions.labels import MASKED
from testbed.camera_bag import (
    FRAMES,
    MASK,
    calibration_entry,
    camera_entries,
    image_entry,
    stamped,
    write_bag,
)

GREY = FRAMES[0, :48]


def bag_of(*entries):
    return write_bag(Path("in"), sorted(entries, key=lambda entry: entry.time))


def test_the_only_camera_is_found_with_its_calibration_and_masks(run, read, camera_bag):
    ran = run(camera_bag, "-o", "out")
    assert "/eye/image: 6 frames segmented, 0 skipped, 6 with camera info" in ran.out
    assert all(np.array_equal(read_labels(each) != MASKED, MASK) for each in read("out"))
    assert all(np.isfinite(read_table(each)["z"]).all() for each in read("out", "regions"))


def test_calibration_and_masks_can_be_left_out(run, read, camera_bag):
    run(camera_bag, "-o", "out", "--mask-topic=", "--camera-info-topic=")
    assert np.array_equal(read_labels(read("out")[0]), segment(FRAMES[0], "nv12").labels)
    assert np.isnan(read_table(read("out", "regions")[0])["z"]).all()


@pytest.mark.parametrize("words", [[], ["--topic=/rear/image"]])
def test_several_cameras_are_listed(run, words):
    ran = run(bag_of(*camera_entries("/left"), *camera_entries("/right")), "-o", "out", *words)
    assert ran.status == 1 and not Path("out").exists()
    assert "/left/image (6 Image)" in ran.err and "/right/image (6 Image)" in ran.err


def test_one_camera_never_takes_anothers_calibration_or_mask(run):
    bag = bag_of(*camera_entries("/left"), image_entry("/right/image", 8 * 10**9, GREY))
    assert "1 frames segmented, 0 skipped.\n" in run(bag, "-o", "out", "--topic=right/image").out


def test_a_bag_without_images_says_what_it_has(run):
    ran = run(bag_of(calibration_entry("/info", 1)), "-o", "out")
    assert ran.status == 1 and "no image messages; it has: /info (1 CameraInfo)" in ran.err


def test_the_nodes_own_images_are_no_camera(run):
    names = "/image", "/superpixels/overlay", "/front/labels", "/front/overlay"
    assert run(bag_of(*(image_entry(name, 1, GREY) for name in names)), "-o", "out").status == 0


def test_a_compressed_topic_may_be_named_without_its_transport(run, read):
    png = cv2.imencode(".png", GREY)[1].ravel()
    packed = stamped(
        "/ir/compressed", 1, COMPRESSED_IMAGE, format="mono8; png compressed ", data=png
    )
    run(bag_of(packed, image_entry("/other", 1, GREY.T)), "-o", "out", "--topic=/ir")
    assert np.array_equal(read_labels(read("out")[0]), segment(GREY).labels)


def test_masks_pair_by_stamp_though_recorded_after_their_frames(run, read):
    frames = [image_entry("/image", stamp, GREY) for stamp in (1, 3, 9, 10, 20)]
    masks = [
        image_entry("/mask", stamp, np.uint8([np.arange(64) >= stamp]))._replace(time=stamp + 15)
        for stamp in (2, 3, 10, 30)
    ]
    run(bag_of(*frames, *masks), "-o", "out")
    assert [(read_labels(each)[0] == MASKED).sum() for each in read("out")] == [0, 3, 3, 10, 10]


def test_bad_frames_are_skipped_counted_and_named_once(run, read):
    entries = [image_entry("/image", stamp, GREY) for stamp in range(5)]
    for entry in entries[1:4]:
        entry.message.encoding = "hsv8"
    ran = run(bag_of(*entries), "-o", "out")
    assert ran.status == 0 and "2 frames segmented, 3 skipped" in ran.out
    assert ran.err.count("unknown encoding 'hsv8'") == 1
    assert [read_stamp(each) for each in read("out")] == [0, 4]


def test_a_bag_of_only_bad_frames_fails_and_writes_nothing(run):
    entry = image_entry("/image", 1, GREY)
    entry.message.step = 1
    assert run(bag_of(entry), "-o", "out").status == 1
    assert not Path("out").exists()
