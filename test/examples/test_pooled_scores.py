import sys

import cv2
import numpy as np

from examples.pooled_scores import CLASSES, find_objects, main, network


def meadow():
    """Return grass under a slanting horizon, with a round patch of soil, and each pixel's class."""
    v, u = np.indices((240, 320))
    truth = np.where(v < 60 + u / 7, 1, 2 * (np.hypot(u - 150, v - 170) < 45))
    noise = np.random.default_rng(0).integers(-4, 5, (240, 320, 3))
    return (np.array(list(CLASSES.values()))[truth] + noise).astype(np.uint8), truth


def test_objects_have_sharper_borders_than_the_networks_cells():
    image, truth = meadow()
    scores = network(image)
    objects, kinds, confidences = find_objects(image, scores)
    assert set(kinds) == {0, 1, 2}
    assert confidences[objects.regions["area"] > 1000].min() > 0.6
    blocky = scores.argmax(axis=0).repeat(16, 0).repeat(16, 1)
    assert (objects.paint(kinds) != truth).mean() < (blocky != truth).mean() / 2


def test_the_script_lists_and_draws_the_objects(tmp_path, monkeypatch, capsys):
    paths = [str(tmp_path / name) for name in ("frame.png", "objects.png")]
    cv2.imwrite(paths[0], meadow()[0])
    monkeypatch.setattr(sys, "argv", ["pooled_scores.py", *paths])
    main()
    assert {line.split()[0] for line in capsys.readouterr().out.splitlines()} == set(CLASSES)
    assert 0 < (cv2.imread(paths[1]) != meadow()[0]).any(axis=2).mean() < 0.05
