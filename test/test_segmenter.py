import json
import multiprocessing
import pickle
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

import superpixel_ros
from superpixel_ros import Segmenter, segment
from superpixel_ros.camera.model import CalibrationWarning, CameraModel
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.pipeline.budget import Costs
from superpixel_ros.pipeline.work import LABELS_VERSION, VersionWarning, Work
from superpixel_ros.settings.catalogue import ALGORITHMS
from superpixel_ros.settings.options import OPTIONS

IMAGE = SCENES["soccer"]().draw(0.0)


def test_the_library_imports_no_ros():
    script = "import sys; from superpixel_ros import segment; sys.exit('rclpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_algorithm_is_a_choice():
    assert set(ALGORITHMS) == set(OPTIONS["algorithm"].choices)


def test_results_outlast_later_frames_and_the_frame_is_left_alone():
    stream, frames = Segmenter(), [np.roll(IMAGE, 50 * turn, axis=1) for turn in range(5)]
    results = [stream(frame) for frame in frames]
    for turn, result in enumerate(results):
        assert np.array_equal(frames[turn], np.roll(IMAGE, 50 * turn, axis=1))
        assert np.array_equal(result.labels, segment(frames[turn]).labels)


def test_rgb_and_bgr_give_the_same_result():
    bgr, rgb = segment(IMAGE), segment(IMAGE[..., ::-1], "rgb8")
    assert bgr.regions.tobytes() == rgb.regions.tobytes()
    shown = bgr.regions["rgb"].view(np.uint32)
    for name, shift in ("mean_r", 16), ("mean_g", 8), ("mean_b", 0):
        assert np.abs((shown >> shift & 255) - bgr.regions[name]).max() <= 0.5


def test_without_the_graph_the_labels_are_the_same():
    result = segment(IMAGE, graph=False)
    assert result.regions is None and result.edges is None
    assert np.array_equal(result.labels, segment(IMAGE).labels)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_frame_whose_cpu_time_is_spent_gets_the_floor_and_says_so(algorithm):
    long_ago = time.monotonic_ns() - 10**9
    result = segment(IMAGE, algorithm=algorithm, budget_ms=500, started_ns=long_ago, spent_ns=10**9)
    assert result.stats.overran and result.stats.stopped_by == "deadline"
    assert result.count == 64 and not any(result.stats.work.passes)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_stall_costs_the_finer_refinement_and_no_region(algorithm):
    options = {"algorithm": algorithm, "downscale": 2, "n_segments": 100}
    whole = segment(IMAGE, **options)
    stalled = segment(IMAGE, **options, budget_ms=60_000, started_ns=time.monotonic_ns() - 10**11)
    assert stalled.stats.overran and stalled.stats.stopped_by == "deadline"
    assert stalled.count == whole.count and stalled.stats.work.algorithm == algorithm
    assert stalled.stats.work.passes == (0, whole.stats.work.passes[1])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_an_ample_budget_changes_nothing(algorithm):
    unhurried = segment(IMAGE, algorithm=algorithm)
    result = segment(IMAGE, algorithm=algorithm, budget_ms=60_000)
    assert np.array_equal(result.labels, unhurried.labels)
    assert not result.stats.overran and result.stats.stopped_by == "count"
    assert sum(result.stats.stages_ms.values()) == pytest.approx(result.stats.elapsed_ms)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"n_segment": 5}, "did you mean n_segments"),
        ({"n_segments": 0}, "n_segments must be from 1 to 60000"),
        ({"n_segments": 2.5}, "whole number"),
        ({"budget_ms": float("nan")}, "budget_ms must be"),
        ({"refine": "no"}, "true or false"),
        ({"algorithm": "slic"}, "one of plant, snic"),
        ({"intensity_range": (5, 1)}, "low < high"),
        ({"algorithm": "ssce", "projection": "equirectangular"}, "use plant, snic or cici"),
        ({"projection": "equirectangular"}, "set vertical_fov_deg"),
        ({"encoding": "mono8"}, "needs 1 channel"),
        ({"mask": np.ones((2, 2))}, "mask must have the shape"),
        ({"contours": np.ones((2, 2))}, "contours must have the shape"),
        ({"camera": "front"}, "CameraModel"),
        ({"stamp": "now"}, "stamp must be"),
        ({"started_ns": float("nan")}, "started_ns must be"),
        ({"preset": "thermo"}, "preset must be one of"),
        ({"replay": '{"format": 99}'}, "format version is 99"),
        ({"replay": "{}"}, "not a usable work record"),
    ],
)
def test_bad_input_is_refused_with_its_cause(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        segment(IMAGE, **keywords)


def test_a_refused_change_or_frame_leaves_the_stream_as_it_was():
    stream = Segmenter(n_segments=10.0, compactness=10)
    with pytest.raises(ValueError, match="compactness"):
        stream.configure(n_segments=99, compactness=-1)
    with pytest.raises(ValueError, match="empty"):
        stream(IMAGE[:0])
    assert stream(IMAGE).count == 10


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_signed_bytes_keep_their_units(channels):
    unsigned = np.dstack([IMAGE, IMAGE])[..., :channels].copy()
    unsigned[:9] = 28
    signed = (unsigned.astype(int) - 128).astype(np.int8)
    ours = segment(signed, f"8SC{channels}", invalid_value=-100, intensity_range=(-128, 72))
    expected = segment(unsigned, invalid_value=28, intensity_range=(0, 200))
    assert np.array_equal(ours.labels, expected.labels)
    for name in ("mean", "min", "max") if channels == 1 else ("mean_r",):
        np.testing.assert_allclose(ours.regions[name], expected.regions[name] - 128, atol=1e-4)


LARGE = np.tile(IMAGE, (2, 2, 1))  # enough for threads


def test_options_win_over_a_preset_and_its_deadline_is_left_out():
    options = Segmenter(preset="thermal", n_segments=200).options
    assert (options.algorithm, options.n_segments, options.budget_ms) == ("ssce", 200, 0)
    assert segment(IMAGE, preset="thermal").stats.work.algorithm == "ssce"


@pytest.mark.parametrize("invalid_value", [np.nan, np.inf, -np.inf, 3])
def test_work_is_strict_json_and_reads_back(invalid_value):
    work = segment(IMAGE, invalid_value=invalid_value).stats.work
    assert json.loads(work.to_json(), parse_constant=pytest.fail)["version"] == LABELS_VERSION
    assert Work.from_json(work.to_json()) == work


def test_a_record_of_the_first_release_replays_and_says_that_labels_may_differ():
    deep = IMAGE[..., 1].astype(np.uint16) * 20
    record = json.loads(segment(deep).stats.work.to_json())
    del record["version"], record["options"]["yuv_range"]
    record |= {"format": 1, "intensity": [0.0, 5000.0, 16.0, 200.0]}
    record["options"]["invalid_value"] = np.nan
    with pytest.warns(VersionWarning, match="version 1 .* again with this release"):
        assert segment(deep, replay=json.dumps(record)).count == 400


def test_a_pickled_stream_goes_on_as_the_original_does():
    stream = Segmenter(temporal=True, threads=2, budget_ms=60_000)
    stream(LARGE)
    copied = pickle.loads(pickle.dumps(stream))(LARGE)
    assert copied.regions.tobytes() == stream(LARGE).regions.tobytes()
    assert copied.regions["age"].max() == 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_used_stream_works_in_a_forked_process():
    stream = Segmenter(threads=2)
    expected = stream(LARGE).labels
    worker = multiprocessing.get_context("fork").Process(
        target=lambda: sys.exit(not np.array_equal(stream(LARGE).labels, expected)), daemon=True
    )
    worker.start()
    worker.join(120)
    worker.kill()
    assert worker.exitcode == 0


def test_a_job_left_running_by_ctrl_c_cannot_touch_the_next_frame():
    stream, over = Segmenter(threads=2), threading.Event()
    expected, buffers = stream(LARGE).labels, stream._buffers

    def interrupted():
        raise KeyboardInterrupt

    def scribble():
        for _ in range(2000):
            if not over.wait(0.001):
                buffers.array(("colour", 1), (3, *expected.shape), np.uint8).fill(0)

    with pytest.raises(KeyboardInterrupt):
        stream._threads.together([interrupted, scribble], cost_ns=1e9)
    labels = stream(LARGE).labels
    over.set()
    assert np.array_equal(labels, expected)


def test_learnt_costs_outlast_changes_of_options_and_of_the_mask(monkeypatch):
    record = Costs.record

    def record_slowly(costs, step, _cpu_ns):
        """As on a machine where refining takes a minute."""
        record(costs, step, 60 * 10**9 if step.name[0] == "refine" else 1000)

    monkeypatch.setattr(Costs, "record", record_slowly)
    stream, image = Segmenter(budget_ms=30_000), IMAGE.astype(np.float32)
    holed = np.where(np.eye(*image.shape[:2], dtype=bool)[..., None], np.nan, image)
    stream(image), stream(holed)
    unhurried = segment(image).stats.work.passes[-1]
    for turn in range(6):
        stream.configure(budget_ms=30_000 + turn, compactness=10 + turn)
        assert stream(holed if turn % 2 else image).stats.work.passes[-1] < unhurried


@pytest.mark.parametrize("temporal", [False, True])
def test_a_record_of_labels_version_3_replays_with_its_tone_curve_but_is_tracked_afresh(temporal):
    deep = IMAGE[..., 1].astype(np.uint16) * 20
    stream, desk = Segmenter(temporal=temporal), Segmenter()
    frames = [np.roll(deep, shift, axis=1) + np.uint16(9 * shift) for shift in range(12)]
    results = [stream(frame) for frame in frames]
    for age, (frame, result) in enumerate(zip(frames[9:], results[9:], strict=True)):
        record = json.loads(result.stats.work.to_json()) | {"version": 3}
        del record["options"]["depth_scale"]
        with pytest.warns(VersionWarning, match="version 3"):
            again = desk(frame, replay=json.dumps(record))
        assert again.stats.work.intensity == result.stats.work.intensity
        if temporal:
            assert again.regions["age"].max() == age
        else:
            assert np.array_equal(again.labels, result.labels)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("camera", "words"),
    [
        (CameraModel(99, 99, 50, 500, window=(0, 0, 100, 1000)), "camera_info is for 100x1000"),
        (CameraModel(40, 40, 50, 50, distortion=(-0.4,)), "does not reach"),
    ],
)
def test_a_frame_s_doubts_are_values_and_by_default_also_warnings(camera, words):
    stream = Segmenter()
    with pytest.warns(CalibrationWarning, match=words):
        stream(IMAGE, camera=camera)
    stream.warns = False
    stream(IMAGE, camera=camera)
    (doubt,) = stream.doubts
    assert isinstance(doubt, CalibrationWarning) and words in str(doubt)
    stream(IMAGE)
    assert stream.doubts == ()


def omni():
    """A lens whose model does not reach the frame's corners."""
    height, width = IMAGE.shape[:2]
    return CameraModel(width, width, width / 2, height / 2, "omni", xi=2.4)


@pytest.mark.filterwarnings("error")
def test_what_a_fisheye_does_not_reach_is_masked_so_each_region_has_a_bearing():
    upper = np.indices(IMAGE.shape[:2])[0] < 300
    result = segment(IMAGE, mask=upper, camera=omni())
    reached = omni().lens_mask(*IMAGE.shape[:2]) != 0
    assert not reached.all() and np.array_equal(result.labels != 65_535, reached & upper)
    assert np.isfinite(result.regions["z"]).all()


def test_a_replay_has_a_lens_mask_if_its_frame_had_and_needs_the_camera_for_it():
    masked, plain = segment(IMAGE, camera=omni()), segment(IMAGE, graph=False)
    record = masked.stats.work.to_json()
    assert np.array_equal(segment(IMAGE, camera=omni(), replay=record).labels, masked.labels)
    with pytest.raises(ValueError, match="replay it with the same camera"):
        segment(IMAGE, replay=record)
    old = json.loads(plain.stats.work.to_json())
    del old["lens_mask"]
    again = segment(IMAGE, camera=omni(), replay=json.dumps(old))
    assert np.array_equal(again.labels, plain.labels)


def test_dir_lists_the_public_names():
    assert set(superpixel_ros.__all__) <= set(dir(superpixel_ros))


COLD_KERNEL = """
import numba, numpy
import superpixel_ros
from superpixel_ros import Segmenter, segment

class Cold:
    "An image that compiles something when it is read, as a frame does with an empty cache."
    def __array__(self, *_, **__):
        return numpy.full((9, 9), numba.njit(lambda: 1)(), "u1")
"""


@pytest.mark.parametrize(
    ("program", "lines"),
    [
        ("segment(Cold()); segment(Cold())", 1),
        ("segment(numpy.ones((9, 9), 'u1')); Cold().__array__()", 0),
        ("Segmenter().warmup(); segment(Cold())", 0),
    ],
)
def test_a_first_frame_says_once_that_it_compiles_unless_it_was_warmed_up(program, lines):
    segment(np.ones((9, 9), np.uint8))  # which fills the cache
    ran = subprocess.run(
        [sys.executable, "-c", COLD_KERNEL + program], capture_output=True, text=True, check=True
    )
    assert ran.stdout == "" and len(ran.stderr.splitlines()) == lines
    assert ran.stderr.count("compiling kernels") == lines
