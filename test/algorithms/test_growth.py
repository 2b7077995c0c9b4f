"""What snic and cici owe the pipeline, checked on bare levels."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from superpixel_ros.algorithms import cici, snic
from superpixel_ros.algorithms.growth.grid import grid_seeds
from superpixel_ros.algorithms.growth.grower import Metric, grow
from superpixel_ros.algorithms.growth.joining import join_alike
from superpixel_ros.algorithms.partition import Task, run_algorithm
from superpixel_ros.images.level import Level
from superpixel_ros.images.projection import row_scales
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.settings.options import Options

ALGORITHMS = {"snic": snic, "cici": cici}
PANORAMA = {"projection": "equirectangular", "vertical_fov_deg": 180}
seeded = settings(derandomize=True, deadline=None, max_examples=300)


def task_of(luma, valid=None, **changes):
    options = Options(**changes)
    colour = np.full((3, *luma.shape), 128, np.uint8)
    colour[0] = luma
    valid = np.empty((0, 0), np.uint8) if valid is None else valid.astype(np.uint8)
    scales = row_scales(*luma.shape, 1, options)
    level = Level(colour, valid, scales, options.projection != "planar", 1)
    return Task(level, options, NEVER, NEVER)


def partition(task):
    return run_algorithm(task.options.algorithm, task)


@st.composite
def tasks(draw):
    shape = draw(st.integers(1, 40)), draw(st.integers(1, 40))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    valid = random.random(shape) < draw(st.sampled_from([1, 1, 0.9, 0.3, 0]))
    valid.flat[random.integers(valid.size)] = True
    task = task_of(
        random.integers(0, draw(st.sampled_from([1, 20, 256])), shape),
        None if valid.all() else valid,
        algorithm=draw(st.sampled_from(list(ALGORITHMS))),
        n_segments=draw(st.integers(1, 30) | st.integers(1, 2000)),
        compactness=draw(st.sampled_from([0, 10, 1000])),
        adaptive_compactness=draw(st.booleans()),
        texture_weight=draw(st.sampled_from([0, 1, 100])),
        **draw(st.sampled_from([{}, PANORAMA])),
    )
    return task._replace(max_steps=draw(st.just(NEVER) | st.integers(0, valid.size)))


def count_pieces(labels, wraps):
    index = np.arange(labels.size).reshape(labels.shape)
    beside = np.roll(index, 1, axis=1)[:, 0 if wraps else 1 :]
    first = np.r_[index[1:].ravel(), index[:, 0 if wraps else 1 :].ravel()]
    second = np.r_[index[:-1].ravel(), beside.ravel()]
    same = labels.flat[first] == labels.flat[second]
    links = coo_matrix((same[same], (first[same], second[same])), (labels.size,) * 2)
    return connected_components(links)[0]


@seeded
@given(tasks())
def test_labels_are_dense_masked_and_connected_wherever_growth_is_cut(task):
    labels, count, steps, stopped_by = partition(task)
    valid = task.level.valid
    assert stopped_by == "count" or steps == task.max_steps
    assert np.array_equal(np.unique(labels[labels != MASKED]), np.arange(count))
    if valid.size:
        assert np.array_equal(labels == MASKED, valid == 0)
    else:
        assert MASKED not in labels
        assert count_pieces(labels, task.level.wraps) == count


@seeded
@given(tasks())
def test_reported_steps_replay_the_partition(task):
    first = partition(task)
    again = partition(task._replace(max_steps=first.steps))
    assert np.array_equal(first.labels, again.labels)
    assert first[1:] == again[1:]


@seeded
@given(tasks())
def test_the_grid_has_the_wanted_number_of_distinct_seeds(task):
    level, wanted = task.level, task.options.n_segments
    cells = np.count_nonzero(level.valid) or level.colour[0].size
    assert len(np.unique(grid_seeds(level, wanted), axis=0)) == min(wanted, cells)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_missed_deadline_still_gives_regions_of_like_size(algorithm):
    task = task_of(np.zeros((90, 120)), algorithm=algorithm, n_segments=48)
    labels, count, steps, stopped_by = partition(task._replace(deadline_ns=0))
    areas = np.bincount(labels.ravel())
    assert (count, steps, stopped_by) == (48, 0, "deadline")
    assert areas.std() < 0.3 * areas.mean()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_no_region_crosses_a_clear_edge(algorithm):
    v, u = np.mgrid[:60, :80]
    bright = u + v / 3 > 47
    labels = partition(task_of(50 + 100 * bright, algorithm=algorithm, n_segments=20)).labels
    assert not set(labels[bright]) & set(labels[~bright])


def test_seeds_share_the_area_that_a_mask_leaves():
    v, u = np.mgrid[:100, :100]
    disc = np.hypot(u - 60, v - 45) < 38
    labels = partition(task_of(np.zeros(disc.shape), disc, algorithm="snic", n_segments=30)).labels
    areas = np.bincount(labels[disc])
    assert areas.std() < 0.25 * areas.mean()


def test_a_small_spot_between_cicis_seeds_gets_a_region():
    luma = np.random.default_rng(0).integers(90, 110, (60, 80))
    found = []
    for v, u in np.ndindex(4, 4):
        spot = np.zeros(luma.shape, bool)
        spot[20 + 5 * v :, 30 + 5 * u :][:3, :3] = True
        labels = partition(task_of(luma + 100 * spot, algorithm="cici", n_segments=120)).labels
        found.append(not set(labels[spot]) & set(labels[~spot]))
    assert sum(found) >= 13


@pytest.mark.parametrize(("contour", "joined"), [(0, [0, 1, 1, 2]), (255, [0, 1, 2, 2])])
def test_the_most_alike_regions_join_unless_a_given_contour_parts_them(contour, joined):
    luma = np.repeat([[0, 100, 120, 160]] * 8, 8, axis=1)
    contours = np.zeros(luma.shape, np.uint8)
    contours[:, 16] = contour
    task = task_of(luma)._replace(contours=contours)
    seeds = np.array([(u, 4) for u in (4, 12, 20, 28)], np.int32)
    grown, regions = grow(task, seeds, Metric(10.0))
    assert join_alike(task, grown.labels, seeds, regions, 3) == 3
    assert grown.labels[0, ::8].tolist() == joined


@pytest.mark.parametrize("steps", [1, 10, 100, 1000])
def test_cici_joins_its_surplus_seeds_wherever_growth_is_cut(steps):
    luma = np.random.default_rng(0).integers(0, 256, (40, 50))
    task = task_of(luma, algorithm="cici", n_segments=20)
    cut = partition(task._replace(max_steps=steps))
    assert (cut.count, cut.stopped_by) == (partition(task).count, "deadline")
