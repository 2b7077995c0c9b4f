import sys

import numpy as np
import pytest
from sensor_msgs.msg import PointCloud2

from examples.hot_spots import SpotTracker
from superpixel_ros import segment
from superpixel_ros.io.messages import read_table
from testbed.session import frame


def night():
    """Ground at 7 °C, a roof 3 K warmer, an engine 15 K warmer, and a spark of three pixels."""
    image = np.random.default_rng(0).normal(28_000, 4, (120, 160)).astype(np.uint16)
    image[10:40, 10:60] += 300
    image[70:100, 100:140] += 1500
    image[20, 120:123] = 31_000
    return image


@pytest.mark.parametrize("algorithm", ["plant", "ssce"])
def test_each_warm_thing_is_one_spot_however_small(algorithm):
    spark, engine = SpotTracker(1000)(segment(night(), algorithm=algorithm))
    assert spark["max"] == 31_000
    assert spark["u_min"] <= 121 <= spark["u_max"] and spark["v_min"] <= 20 <= spark["v_max"]
    assert (engine["u"], engine["v"]) == pytest.approx((119.5, 84.5), abs=3)


def test_spots_keep_their_ids_while_the_camera_pans():
    track = SpotTracker(1000)
    frames = [track(segment(np.roll(night()[:, 20:], -shift, 1))) for shift in range(0, 30, 2)]
    assert len({engine["track"] for *_, engine in frames}) == 1
    assert frames[-1][-1]["age"] == len(frames) - 1


def test_a_fully_masked_frame_has_no_spot():
    assert not len(SpotTracker(1000)(segment(night(), mask=np.zeros((120, 160)))))


def test_the_node_publishes_the_spots_above_its_parameter(session):
    session.node(preset="thermal", budget_ms=0)
    example = session.start([sys.executable, "-m", "examples.hot_spots"], rise=2000)
    spots, camera = session.collect("hot_spots/spots", PointCloud2), session.publisher()
    session.connect(camera, frame(night()), spots)
    assert read_table(session.ask(camera, frame(night()), spots))["max"].tolist() == [31_000]
    assert session.ask(camera, frame(night()[:10]), spots).width == 0
    assert example.stop() == 0


@pytest.mark.parametrize("place", [(5, 5), (200, 300), (411, 77)])
def test_a_stuck_pixel_makes_no_spot_away_from_itself(place):
    image = np.random.default_rng(0).normal(28_000, 4, (512, 640)).astype(np.uint16)
    image[300:360, 400:480] += 300
    image[place] = 65_535
    for spot in SpotTracker(1000)(segment(image, preset="thermal")):
        assert np.hypot(spot["v"] - place[0], spot["u"] - place[1]) < 20
