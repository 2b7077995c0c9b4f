"""The code of docs/recipes.md, run as it is printed."""

import re
from pathlib import Path

import numpy as np
import pytest

from superpixel_ros import CameraModel, segment
from superpixel_ros.cli.main import main
from superpixel_ros.rigs.views import Mount
from testbed.camera_bag import image_entry, write_bag
from testbed.courts import Court, through, tilted

PAGE = (Path(__file__).parents[1] / "docs/recipes.md").read_text("utf-8")
HALVES = np.repeat([[[200, 30, 30]] * 48 + [[30, 30, 200]] * 48], 64, axis=0).astype(np.uint8)


def follow(heading, blocks=slice(None), **names):
    """Run a recipe's blocks of code with these names, and return all the names that result."""
    section = PAGE.split(f"## {heading}\n")[1].split("\n## ")[0]
    exec("\n".join(re.findall(r"(?s)```python\n(.*?)```", section)[blocks]), names)
    return names


def test_scikit_images_cuts_take_the_graph():
    noise = np.random.default_rng(0).integers(0, 9, HALVES.shape, np.uint8)
    names = follow("Coming from scikit-image", rgb=HALVES + noise)
    assert names["result"].regions["mean_r"][names["labels"][0, 0]] > 190
    patches, parts = names["patches"], names["parts"]
    assert np.array_equal(patches == patches[0, 0], HALVES[..., 0] == 200) and patches.max() == 1
    assert not {*parts[:, :48].flat} & {*parts[:, 48:].flat}
    assert len(np.unique(parts)) < names["result"].count


def test_scikit_images_cuts_leave_masked_pixels_out():
    mask = np.indices(HALVES.shape[:2])[0] > 20
    result = segment(HALVES, mask=mask)
    names = follow("Coming from scikit-image", slice(1, 2), result=result)
    for cut in names["patches"], names["parts"]:
        assert np.array_equal(cut == -1, ~mask)
        assert not {*cut[21:, :48].flat} & {*cut[21:, 48:].flat}


def test_a_count_in_slics_place_is_told_its_name():
    with pytest.raises(ValueError, match="n_segments=400"):
        segment(HALVES, 400)


def test_graphs_have_the_arrays_that_pytorch_geometric_takes():
    samples = [(HALVES, (HALVES[..., 0] == 200).astype(np.uint8))]
    (graph,) = follow("A PyTorch Geometric dataset", blocks=slice(1), samples=samples)["graphs"]
    assert [x.dtype for x in graph.values()] == [np.float32, np.int64, np.float32, np.int64]
    assert len(graph["x"]) == len(graph["y"]) == graph["edge_index"].max() + 1
    source, target = graph["y"][graph["edge_index"]]
    assert np.array_equal(graph["edge_attr"][:, 0] > 100, source != target) and any(
        source != target
    )


def test_an_output_bag_becomes_one_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images = {7: HALVES, 9: HALVES[::-1] // 2}
    write_bag(tmp_path / "match", [image_entry("/image", *each) for each in images.items()])
    assert main(["bag", "match/", "-o", "regions"]) == 0
    table = follow("An output bag in pandas")["table"]
    for index, (stamp, image) in enumerate(images.items()):
        assert (
            table.loc[index, stamp]["mean_b"].tolist() == segment(image).regions["mean_b"].tolist()
        )


def test_a_mirror_camera_scans_all_round():
    court = Court(0)
    unmirrored = CameraModel(192, 192, 319.5, 239.5, "omni", window=(0, 0, 640, 480), xi=0.9)
    image = through(court, Mount(unmirrored, tilted(90)))[0][:, ::-1]
    ranges = follow("A mirror camera", image=image)["ranges"]
    assert np.mean(abs(ranges / court.ranges() - 1) < 0.05) > 0.95
