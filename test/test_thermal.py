"""Raw thermal frames through the whole pipeline."""

from pathlib import Path

import numpy as np
import pytest
import yaml

from superpixel_ros import Segmenter, segment
from superpixel_ros.demo.scenes.thermal import Thermal
from superpixel_ros.evaluation.scores import explained_variation
from superpixel_ros.regions.labels import MASKED
from testbed.hot_rooms import draw_room, photographed, with_fire, with_hot_patch

ALGORITHMS = ["plant", "snic", "ssce", "cici"]
PRESET_FILE = Path(__file__).parents[1] / "config" / "thermal.yaml"
PRESET = {**yaml.safe_load(PRESET_FILE.read_text())["/**"]["ros__parameters"], "budget_ms": 0}


def has_own_region(result, thing):
    overlap = np.bincount(result.labels[thing].ravel(), minlength=len(result.regions))
    return (overlap / (result.regions["area"] + overlap.sum() - overlap)).max() >= 0.5


@pytest.fixture(scope="module")
def counts():
    """A scene that spans about 200 counts."""
    return ((Thermal(320, 256).draw(0.0) - 27_900) // 13).astype(np.uint8)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize(
    ("encoding", "dtype", "gain", "offset"),
    [
        ("mono16", np.uint16, 1, 30_000),
        ("16SC1", np.int16, 1, -100),
        ("32FC1", np.float32, 0.04, -3),
    ],
)
def test_raw_frames_segment_as_well_as_8_bits_and_keep_their_units(
    counts, algorithm, encoding, dtype, gain, offset
):
    raw = (counts.astype(float) * gain + offset).astype(dtype)
    result = segment(raw, encoding, algorithm=algorithm)
    plain = segment(counts, algorithm=algorithm)
    assert explained_variation(result.labels, counts) > (
        explained_variation(plain.labels, counts) - 0.003
    )
    for label, region in list(enumerate(result.regions))[::9]:
        values = raw[result.labels == label]
        assert (region["min"], region["max"]) == (values.min(), values.max())
        assert region["mean"] == pytest.approx(values.mean(dtype=float), rel=1e-6)


def test_the_preset_gives_small_warm_targets_their_own_regions():
    frame = Thermal().draw(0.0)
    rise = np.uint16(0.4 * np.ptp(np.percentile(frame, (1, 99))))
    targets = [np.s_[y : y + 5, 40 + y : 45 + y] for y in range(20, 480, 47)]
    for target in targets:
        frame[target] += rise
    result = segment(frame, **PRESET)
    assert sum(has_own_region(result, target) for target in targets) >= 9


@pytest.mark.parametrize("options", [PRESET, {}], ids=["preset", "plant"])
@pytest.mark.parametrize("units", ["centikelvin", "signed", "degrees"])
def test_a_patch_on_a_hot_surface_gets_its_own_region(options, units):
    found = 0
    for seed in range(10):
        random = np.random.default_rng(seed)
        scene, patch = with_hot_patch(draw_room(random), random)
        frame = photographed(scene, seed)
        if units != "centikelvin":
            frame = frame.astype(np.float32) - 27_315
            frame = frame.astype(np.int16) if units == "signed" else frame / 100
        found += has_own_region(segment(frame, **options), patch)
    assert found >= 9


@pytest.mark.parametrize("options", [PRESET, {}], ids=["preset", "plant"])
@pytest.mark.parametrize("seed", range(3))
def test_a_fire_leaves_the_room_its_regions(options, seed):
    random = np.random.default_rng(seed)
    room = draw_room(random)
    burning, fire = with_fire(room, random)
    calm = photographed(room, seed)
    labels = [segment(frame, **options).labels for frame in (calm, photographed(burning, seed))]
    without, beside = (1 - explained_variation(np.where(fire, MASKED, x), calm) for x in labels)
    assert beside < 4 * without


def test_a_frame_from_the_middle_of_a_stream_replays_from_its_record():
    random, stream = np.random.default_rng(0), Segmenter()
    room = draw_room(random)
    stream(photographed(room, 0))
    frame = photographed(with_hot_patch(room, random)[0], 0)
    result = stream(frame)
    assert not np.array_equal(segment(frame).labels, result.labels)
    assert np.array_equal(segment(frame, replay=result.stats.work.to_json()).labels, result.labels)


def test_an_empty_sky_with_dead_pixels_does_not_become_noise_regions():
    sky = np.random.default_rng(0).normal(30_000, 6, (512, 640)).astype(np.uint16)
    sky[5::61, 7::53], sky[30::61, 30::53] = 0, 65_535
    assert segment(sky, **PRESET, merge_threshold=0.03).count <= 10
    for options in PRESET, {"algorithm": "ssce"}:
        area = segment(sky, **options).regions["area"]
        assert len(area) < 150 and np.median(area) > 0.9 * area.mean()


def test_the_preset_chains_no_gentle_slope_into_one_region():
    noise = np.random.default_rng(0).normal(0, 6, (512, 640))
    road = (30_000 + 2 * np.indices(noise.shape)[0] + noise).astype(np.uint16)
    assert segment(road, **PRESET).regions["area"].max() < 0.02 * road.size


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_labels_survive_a_shutter_and_its_offset_jump(counts, algorithm):
    stream, raw = Segmenter(algorithm=algorithm), counts + np.uint16(30_000)
    before = stream(raw).labels
    assert np.array_equal(stream(raw).labels, before)
    stream(np.full_like(raw, 8000))
    assert np.array_equal(stream(raw + np.uint16(700)).labels, before)
