"""A recording of a tracking node is checked from each key frame on, whatever it lacks before."""

from pathlib import Path

import pytest

from superpixel_ros.bags.reader import Bag
from testbed.camera_bag import Entry, image_entry, write_bag
from testbed.footage import mosaic, panned

STAMPS = [10**9 + at * 33_000_000 for at in range(24)]


@pytest.fixture
def entries(run):
    """All that a node got and sent. Under a budget its outputs include `~/stats`."""
    frames = zip(STAMPS, panned(mosaic(90, 140), 1, 2, len(STAMPS)), strict=True)
    images = [image_entry("/eye/image", stamp, frame.copy(), "bgr8") for stamp, frame in frames]
    run(
        write_bag(Path("in"), images),
        "-o",
        "out",
        "--temporal",
        "--n-segments=30",
        "--budget-ms=60000",
    )
    with Bag(Path("out")) as bag:
        sent = [Entry(each.topic, each.time, each.message()) for each in bag.records(bag.topics)]
    return sorted(images + sent, key=lambda entry: entry.time)


@pytest.mark.parametrize(
    ("is_lost", "checked", "unchecked"),
    [
        (lambda topic, at: at < 3, 14, 7),
        (lambda topic, at: at == 12, 16, 7),
        (lambda topic, at: at == 12 and topic.endswith("stats"), 16, 8),
        (lambda topic, at: at == 9 and topic.endswith("image"), 23, 1),
    ],
    ids=["starts mid-run", "lacks a frame", "lacks a record", "lacks an image"],
)
def test_the_check_passes_and_counts_what_it_could_not_replay(
    run, entries, is_lost, checked, unchecked
):
    kept = [each for each in entries if not is_lost(each.topic, STAMPS.index(each.time))]
    ran = run(write_bag(Path("recorded"), kept), "--check", "recorded")
    assert ran.status == 0, ran.err
    assert f"replayed: {checked} frames. {unchecked} could not be" in ran.out
