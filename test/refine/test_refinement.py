import cv2
import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.evaluation.scores import score
from superpixel_ros.images.pyramid import Pyramid
from superpixel_ros.refine import Refinement
from superpixel_ros.settings.options import Options


def refined(image, labels, passes):
    pyramid = Pyramid(image.astype(np.uint8), False, None, Options())
    refinement = Refinement(pyramid, labels.astype(np.uint16), 1, labels.max() + 1, 10)
    refinement.refine(1, passes)
    return refinement.full_size()


@pytest.mark.parametrize("turns", range(4))
def test_a_border_moves_onto_an_edge_in_any_direction(turns):
    edge, start = (np.rot90(np.indices((40, 40))[1] >= at, turns).copy() for at in (21, 18))
    assert np.array_equal(refined(edge * 200, start * 1, passes=6), edge)


def test_a_region_is_not_cut_although_its_neck_suits_its_neighbours_better():
    labels = np.zeros((9, 21), int)
    labels[:4, 8:13], labels[5:, 8:13] = 1, 2
    image = np.zeros_like(labels)
    image[:, 8:13] = 200
    assert (refined(image, labels, passes=4)[4] == 0).all()


@pytest.mark.parametrize("algorithm", ["plant", "snic", "cici"])
def test_borders_follow_clean_discs_to_the_pixel(algorithm):
    truth = np.zeros((480, 640), np.uint8)
    for disc, centre in enumerate([(130, 120), (451, 203), (280, 371)], 1):
        cv2.circle(truth, centre, 30 * disc + 11, disc, cv2.FILLED)
    colours = np.uint8([(40, 130, 50), (250, 250, 250), (30, 40, 200), (160, 90, 20)])
    wrong = (
        1 - score(segment(colours[truth], algorithm=algorithm).labels, [truth]).asa
    ) * truth.size
    assert wrong < 0.05 * np.count_nonzero(np.diff(truth, axis=0))


def test_compactness_makes_regions_rounder():
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    image = cv2.resize(noise, (320, 240))
    loose, usual, tight = (score(segment(image, compactness=m).labels, []).co for m in (1, 10, 100))
    assert loose < usual < tight
