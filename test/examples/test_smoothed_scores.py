"""The example's smoothing takes out noise without lagging, and it finds what moves."""

import sys

import cv2
import numpy as np

from examples.smoothed_scores import main, moving, smoothed
from superpixel_ros import Segmenter
from testbed.footage import noisy, passing


def test_noisy_scores_of_a_moving_thing_get_better():
    segmenter, scores, random = Segmenter(temporal=True), None, np.random.default_rng(0)
    for at, image in enumerate(noisy(passing(frames=12))):
        frame, thing = segmenter(image), np.zeros(image.shape[:2])
        thing[80:160, 20 + 4 * at : 100 + 4 * at] = 1
        truth = frame.pool(thing)
        raw = truth + random.normal(0, 0.5, frame.count)
        scores = smoothed(frame, raw, scores)
    assert abs(scores - truth).mean() < 0.5 * abs(raw - truth).mean()
    assert scores[truth == 1].mean() > 0.85
    assert moving(frame)[truth == 1].mean() > 0.9 and moving(frame)[truth == 0].mean() < 0.05


def test_the_command_prints_a_line_for_each_frame(tmp_path, monkeypatch, capsys):
    path = str(tmp_path / "film.avi")
    writer = cv2.VideoWriter(path, cv2.VideoWriter_fourcc(*"MJPG"), 30, (360, 240))
    for image in passing(frames=3):
        writer.write(image)
    writer.release()
    monkeypatch.setattr(sys, "argv", ["smoothed_scores.py", path])
    main()
    lines = capsys.readouterr().out.splitlines()
    assert [line.endswith("; 0 move") for line in lines] == [True, False, False]
