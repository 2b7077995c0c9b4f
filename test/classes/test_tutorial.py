"""The tutorial of docs/classes.md, by its very lines."""

import re
import runpy
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes import SCENES

ROOT = Path(__file__).parents[2]


def test_five_drawn_frames_give_classes_and_a_scan(tmp_path, monkeypatch):
    page = (ROOT / "docs" / "classes.md").read_text("utf-8")
    commands, code = (
        re.search(rf"(?s)```{kind}\n(.*?)```", page)[1] for kind in ("bash", "python")
    )
    assert commands in (ROOT / "README.md").read_text("utf-8")
    label, train = (shlex.split(line, comments=True)[1:] for line in commands.splitlines())
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", label)
    runpy.run_path(str(ROOT / label[0]), run_name="__main__")
    assert main(train) == 0 and Path("field.png").is_file()
    exec(code, names := {})

    truth = SCENES["soccer"]().classes(0)
    assert (names["result"].class_image() == truth).mean() > 0.97
    # The nearest row that is not free, in each beam's column of this level camera.
    degrees = np.arange(-25, 26)
    columns = np.rint(320 - 528 * np.tan(np.radians(degrees))).astype(int)
    rows = 479 - (~np.isin(truth[::-1, columns], (1, 2))).argmax(axis=0)
    true = 0.85 * 528 / (rows - 120) / np.cos(np.radians(degrees))
    assert np.median(names["ranges"][180 + degrees] / true) == pytest.approx(1, abs=0.03)
    assert (abs(names["ranges"][180 + degrees] / true - 1) < 0.1).mean() > 0.7
