import subprocess
import sys
from pathlib import Path

from superpixel_ros.cli.main import main

AFTERWARDS = """
from numba.core import event
from superpixel_ros import segment
from superpixel_ros.settings.options import OPTIONS
from superpixel_ros.demo.scenes import SCENES
from testbed.models import MODEL

with event.install_recorder("numba:compile") as compilations:
    for algorithm in OPTIONS["algorithm"].choices:
        for scene in SCENES.values():
            segment(scene().draw(0), algorithm=algorithm)
    result = segment(SCENES["soccer"]().draw(0), classifier=MODEL)
    result.coarsen(9).features(), result.pool_neighbours(result.features()), result.class_image()
print([each.data["dispatcher"] for _, each in compilations.buffer])
"""


def test_after_warmup_a_new_process_compiles_nothing():
    assert main(["warmup"]) == 0
    root = Path(__file__).parents[2]
    assert subprocess.check_output([sys.executable, "-c", AFTERWARDS], cwd=root) == b"[]\n"


def test_warmup_fails_when_it_could_keep_nothing(tmp_path, monkeypatch, capsys):
    import superpixel_ros.cli.warmup  # noqa: F401  Its kernels keep the cache that they have.

    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    assert main(["warmup"]) == 1
    assert "set NUMBA_CACHE_DIR to a writable folder" in capsys.readouterr().err
