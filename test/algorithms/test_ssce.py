import itertools

import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.algorithms import ssce
from superpixel_ros.algorithms.partition import Task
from superpixel_ros.algorithms.ssce.clustering import Distance, EncodedLevel, cluster
from superpixel_ros.algorithms.ssce.contours import CONTOUR, HIDDEN, OPEN, Surface, surface_of
from superpixel_ros.algorithms.ssce.encoding import scan_columns, scan_rows
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.regions.padding import SPARE, inner
from superpixel_ros.regions.piece_merging import MergeCosts, merge_pieces
from superpixel_ros.regions.pieces import boxes_of, find_pieces, labels_of
from superpixel_ros.settings.options import Options
from testbed.pieces import count_pieces


def level_of(image, valid=None):
    return Pyramid(image.astype(np.uint8), False, valid, Options()).level(1)


def surface(image, valid=None):
    """Return what SSCE sees of an image, without the padding."""
    luminance, kinds, clutter = surface_of(level_of(image, valid), BufferPool())
    return Surface(inner(luminance), inner(kinds), clutter)


def padded(plane, value=0):
    return np.pad(plane, ((1, 1), (1, SPARE - 1)), constant_values=value)


def scanned(scan, luminance, kinds):
    found = scan(Surface(padded(luminance), padded(kinds, HIDDEN)), BufferPool())
    return found._make(map(inner, found))


def pieces_of(keys, luminance):
    return find_pieces(padded(keys, MASKED), cv2.integral(luminance.astype(np.uint8)), BufferPool())


def task_for(image, valid=None, deadline_ns=NEVER, max_steps=NEVER, **options):
    return Task(level_of(image, valid), Options(**options), deadline_ns, max_steps)


def blobs(shape=(70, 90), seed=0):
    random = np.random.default_rng(seed)
    coarse = cv2.resize(random.random((7, 9)), shape[::-1])
    return (coarse * 4).astype(int) * 60 + random.integers(0, 12, shape)


def assert_valid(partition, valid=None):
    masked = partition.labels == MASKED
    assert np.array_equal(masked, np.zeros_like(masked) if valid is None else valid == 0)
    assert np.array_equal(np.unique(partition.labels[~masked]), np.arange(partition.count))
    if valid is None or partition.steps:
        assert count_pieces(partition.labels, wraps=False) == partition.count


def test_a_noisy_disc_has_a_thin_closed_contour_and_no_other():
    radius = np.hypot(*np.ogrid[-30:31, -40:41])
    noise = np.random.default_rng(0).integers(-1, 2, radius.shape)
    contour = surface(80 + 40 * (radius < 20) + noise).kinds == CONTOUR
    assert np.abs(radius[contour] - 20).max() < 1.5
    assert 110 < contour.sum() < 190
    pieces = cv2.connectedComponents((~contour).astype(np.uint8), connectivity=4)[1]
    assert pieces[30, 40] != pieces[0, 0]


def test_a_faint_edge_is_a_contour_only_where_it_leads_to_a_strong_one():
    image = np.full((60, 90), 100)
    image[:, 30:] += np.linspace(9, 2, 60).round().astype(int)[:, None]
    image[:, 60:] += 2
    contour = surface(image).kinds == CONTOUR
    assert contour[:56, 29:31].any(axis=1).all()  # down to a step of 3, which alone is none
    assert not contour[:, 50:].any()


def test_a_target_of_four_cells_is_walled_off():
    image = np.full((20, 20), 100)
    image[9:11, 9:11], image[9:11, 11] = 180, 115
    pieces = cv2.connectedComponents((surface(image).kinds == OPEN).view("u1"), connectivity=4)[1]
    assert pieces[0, 0] not in pieces[9:11, 9:11]


def test_the_edge_of_a_mask_is_no_contour():
    valid = (np.hypot(*np.ogrid[-20:20, -25:25]) < 15).astype(np.uint8)
    seen = surface(np.full(valid.shape, 200), valid)
    assert np.array_equal(seen.kinds, np.where(valid, OPEN, HIDDEN))
    assert (seen.luminance[valid > 0] == 200).all()


def test_luminance_is_the_trimmed_mean_away_from_contours_and_untouched_on_them():
    image = blobs()
    luminance, kinds = (plane[1:-1, 1:-1] for plane in surface(image)[:2])
    blocks = np.lib.stride_tricks.sliding_window_view(image, (3, 3)).reshape(68, 88, 9)
    near = cv2.dilate(surface(image).kinds, np.ones((3, 3), np.uint8))[1:-1, 1:-1] > 0
    assert np.abs(luminance - np.sort(blocks)[..., 1:-1].mean(axis=2))[~near].max() < 1
    assert np.array_equal(luminance[kinds > 0], image[1:-1, 1:-1][kinds > 0])
    assert kinds.any() and not near.all()


def test_codes_count_the_changes_along_each_ray():
    seen = surface(blobs())
    for axis, scan in (1, scan_rows), (0, scan_columns):
        changes = np.diff(seen.kinds, axis=axis, prepend=CONTOUR) != 0
        assert np.array_equal(scanned(scan, *seen[:2]).codes, changes.cumsum(axis))


def test_rays_part_two_surfaces_although_the_contour_between_them_has_a_gap():
    luminance, kinds = np.full((2, 20, 40), OPEN, np.uint8)
    luminance[:, 20:], kinds[:, 20], kinds[9:11, 20] = 90, CONTOUR, OPEN
    regions = scanned(scan_rows, luminance, kinds).regions
    assert len(np.unique(regions[:9, :20])) == len(np.unique(regions[:9, 21:])) == 1
    assert regions[0, 0] != regions[0, 39] and regions[19, 0] != regions[19, 39]


def first_width(start, metric, contour=None):
    """Return the width of the left one of two regions on a flat strip, after an iteration."""
    labels = np.tile(np.arange(60) >= start, (9, 1)).astype(np.uint16)
    across, down = np.zeros((2, 9, 60), np.uint16)
    across[:, contour or 60 :] = 2
    luminance, keys = np.zeros((9, 60), np.uint8), padded(labels, MASKED)
    cells = EncodedLevel(*map(padded, (luminance, across, down)))
    cluster(keys, pieces_of(labels, luminance), cells, metric, BufferPool())
    return np.count_nonzero(inner(keys)[4] == 0)


def test_a_contour_draws_the_border_towards_itself():
    assert first_width(30, Distance(30.0, 20.0)) == 30
    assert first_width(30, Distance(30.0, 20.0), contour=32) == 32


def test_a_small_region_does_not_swell_at_a_large_ones_expense():
    assert (
        first_width(10, Distance(40.0, 20.0, 8.0)) < first_width(10, Distance(40.0, 20.0, 0.0)) - 2
    )


def test_the_most_alike_pieces_merge_first():
    labels = np.repeat([np.arange(4, dtype=np.uint16)] * 8, 8, axis=1)
    luminance = np.array([0, 100, 120, 200], np.uint8)[labels]
    merged, _ = merge_pieces(
        pieces_of(labels, luminance), MergeCosts(*np.float32([64, 1, 0.1, 3])), 3
    )
    assert labels_of(merged, labels.shape)[0, ::8].tolist() == [0, 1, 1, 2]
    assert merged.means["grey"].tolist() == [0, 110, 200]


@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (1, 40), (12, 15), (12, 16), (12, 17), (5, 700)])
@pytest.mark.parametrize("choices", [[7], [0, 0, 0, 1], [0, 1, 2], [0, 0, 1, MASKED]])
def test_pieces_have_the_cells_means_boxes_and_neighbours_that_a_search_finds(shape, choices):
    random = np.random.default_rng(3)
    keys = random.choice(choices, shape).astype(np.uint16)
    keys[0, 0], luminance = choices[0], random.integers(100, 256, shape, np.uint8)
    pieces = pieces_of(keys, luminance)
    labels = labels_of(pieces, shape)
    assert np.array_equal(labels == MASKED, keys == MASKED)
    assert count_pieces(labels, wraps=False) == count_pieces(keys, wraps=False) == len(pieces.means)
    for label, (mean, box) in enumerate(zip(pieces.means, boxes_of(pieces), strict=True)):
        y, x = np.nonzero(labels == label)
        assert np.ptp(keys[y, x]) == 0
        assert np.allclose(mean.tolist()[:4], (len(x), luminance[y, x].mean(), x.mean(), y.mean()))
        assert box.tolist() == (x.min(), y.min(), x.max(), y.max())
    one = np.r_[labels[1:].ravel(), labels[:, 1:].ravel()]
    other = np.r_[labels[:-1].ravel(), labels[:, :-1].ravel()]
    touching = {frozenset(pair) for pair in zip(one, other, strict=True) if MASKED not in pair}
    listed = {frozenset(pieces.owners[list(pair)]) for pair in pieces.pairs.tolist()}
    assert listed == {pair for pair in touching if len(pair) == 2}


def test_a_piece_reaches_across_a_seam_and_has_its_colour():
    keys = np.array([[5, 5, 6, 5]] * 2, np.uint16)
    colour = np.stack([keys * step for step in (1, 2, 3, 4)]).astype(np.uint8)
    means = find_pieces(
        padded(keys, MASKED), cv2.integral(colour[0]), BufferPool(), colour, True
    ).means
    fields = ["key", "area", "grey", "blue", "red", "relief"]
    assert means[fields].tolist() == [(5, 6, 5, 10, 15, 20), (6, 2, 6, 12, 18, 24)]


def test_more_islands_than_labels_are_refused():
    chequered = np.indices((400, 400)).sum(axis=0).astype(np.uint8) % 2
    with pytest.raises(ValueError, match="need 80000 regions"):
        ssce.partition(task_for(np.zeros((400, 400)), chequered))


def test_labels_do_not_depend_on_what_the_buffers_held():
    buffers = BufferPool()
    ssce.partition(task_for(blobs((90, 130), seed=1), n_segments=200)._replace(buffers=buffers))
    task = task_for(blobs(), n_segments=60)
    used = ssce.partition(task._replace(buffers=buffers))
    assert np.array_equal(used.labels, ssce.partition(task).labels)


def test_the_count_follows_the_content_up_to_the_cap():
    flat, busy = np.full((70, 90), 50), blobs()
    assert 15 <= ssce.partition(task_for(flat, n_segments=60)).count <= 20
    assert 54 <= ssce.partition(task_for(busy, n_segments=60)).count <= 60


@pytest.mark.parametrize("shape", [(1, 1), (1, 70), (70, 1), (2, 3), (33, 65)])
@pytest.mark.parametrize("masked", [False, True])
def test_any_size_count_and_compactness_gives_connected_regions(shape, masked):
    random = np.random.default_rng(2)
    image, valid = random.integers(0, 256, shape), None
    if masked:
        valid = (random.random(shape) < 0.6).astype(np.uint8)
        valid[0, 0] = 1
    for count, compactness in itertools.product((1, 20, 60_000), (0, 10, 1000)):
        partition = ssce.partition(
            task_for(image, valid, n_segments=count, compactness=compactness)
        )
        assert_valid(partition, valid)
        assert masked or partition.count <= count


@pytest.mark.parametrize("masked", [False, True])
def test_wherever_the_deadline_falls_the_labels_are_valid_and_replay(masked, monkeypatch):
    image, steps_seen = blobs(), set()
    valid = (blobs(seed=1) > 100).astype(np.uint8) if masked else None
    for deadline in range(60):
        with monkeypatch.context() as patch:
            patch.setattr(ssce.time, "thread_time_ns", itertools.count().__next__)
            cut = ssce.partition(task_for(image, valid, deadline, n_segments=30))
        assert_valid(cut, valid)
        again = ssce.partition(task_for(image, valid, max_steps=cut.steps, n_segments=30))
        assert np.array_equal(cut.labels, again.labels) and cut[1:] == again[1:]
        assert (cut.stopped_by == "count") == (cut.steps == 2)
        steps_seen.add(cut.steps)
    assert steps_seen == {0, 1, 2}


def test_colour_is_seeded_by_its_luminance():
    grey = blobs().astype(np.uint8)
    labels = [
        segment(image, algorithm="ssce", n_segments=30, refine=False).labels
        for image in (grey, cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR))
    ]
    assert np.array_equal(*labels)
