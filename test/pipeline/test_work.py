import pytest

from superpixel_ros.pipeline.work import Work, degradation
from superpixel_ros.settings.options import Options


def cut_short(chosen="plant", steps=399, passes=(0, 2)):
    options = Options().changed(algorithm=chosen, n_segments=400, budget_ms=3)
    return degradation("deadline", Work(options, "plant", 2, steps, passes))


@pytest.mark.parametrize(
    ("done", "words"),
    [
        ({"steps": 63}, "only 64 rectangles, not 400 superpixels"),
        ({"passes": (0, 0)}, "only plain rectangles"),
        ({"chosen": "snic"}, "no time for snic, so plant ran in its place"),
    ],
)
def test_a_deadline_that_spoils_a_frame_is_explained(done, words):
    assert words in cut_short(**done)


def test_less_refinement_is_no_degradation():
    assert not cut_short()
