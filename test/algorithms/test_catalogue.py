"""Each algorithm's level, and the recipe for a new one, followed on a copy of the package."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from superpixel_ros import segment
from superpixel_ros.images.level import MAX_SIDE
from superpixel_ros.settings.catalogue import ALGORITHMS
from testbed.pieces import count_pieces
from testbed.process import ROOT

USE = """
import numpy as np
from superpixel_ros import Segmenter

Segmenter().warmup()
image = np.tri(120, 160, 9, np.uint8) * 200
for options in {}, {"temporal": True}, {"budget_ms": 1000}, {"merge_threshold": 0.1}:
    stream = Segmenter(algorithm="stripes", n_segments=12, **options)
    for mask in None, image == 0:
        result = stream(image, mask=mask)
        assert result.stats.work.algorithm == "stripes" and 0 < result.count <= 24
"""


def test_the_documented_recipe_gives_a_working_algorithm(tmp_path):
    recipe = (ROOT / "docs" / "architecture.md").read_text().partition("## Adding an algorithm")[2]
    module, entry = re.findall(r"```python\n(.*?)```", recipe, re.DOTALL)
    folder = shutil.copytree(ROOT / "superpixel_ros", tmp_path / "superpixel_ros") / "algorithms"
    (folder / "stripes.py").write_text(module)
    with (folder.parent / "settings" / "catalogue.py").open("a") as catalogue:
        catalogue.write(entry)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path)}
    subprocess.run([sys.executable, "-c", USE], cwd=tmp_path, env=environment, check=True)


@pytest.mark.parametrize("algorithm", ["ssce", "cici"])
def test_more_regions_need_no_finer_level_if_refinement_follows(algorithm):
    def factor(**options):
        image = np.zeros((480, 640), np.uint8)
        return segment(image, algorithm=algorithm, graph=False, **options).stats.work.downscale

    assert factor(n_segments=700) == factor(n_segments=2000) > factor(n_segments=2000, refine=False)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("shape", [(2, MAX_SIDE), (MAX_SIDE, 2)])
def test_the_longest_side_is_partitioned_to_its_end(algorithm, shape):
    image = (np.indices(shape).max(axis=0) // 500 % 2 * 200).astype(np.uint8)
    result = segment(image, algorithm=algorithm, n_segments=600, downscale=1, refine=False)
    assert count_pieces(result.labels, wraps=False) == result.count
    assert result.regions["area"].max() < image.size / 50
