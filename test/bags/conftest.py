from pathlib import Path
from types import SimpleNamespace

import pytest
from rosbags.highlevel import AnyReader

from superpixel_ros.cli.main import main
from testbed.camera_bag import write_camera_bag


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def camera_bag(tmp_path):
    return write_camera_bag(tmp_path / "in")


@pytest.fixture
def contents():
    """Return a function that gives all that lies below a folder: a file's bytes, or None."""
    return lambda folder=".": {
        path.relative_to(folder): path.read_bytes() if path.is_file() else None
        for path in Path(folder).rglob("*")
    }


@pytest.fixture
def run(capsys):
    """Return a function that runs `superpixels bag`, and gives its status and what it printed."""

    def run_bag(*words):
        status = main(["bag", *map(str, words)])
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    return run_bag


@pytest.fixture
def read(tmp_path):
    """Return a function that reads one output of a bag, with a reader that is not ours."""

    def read_output(bag, name="labels", node="/superpixels"):
        with AnyReader([tmp_path / bag]) as reader:
            return [
                reader.deserialize(data, connection.msgtype)
                for connection, _, data in reader.messages()
                if connection.topic == f"{node}/{name}"
            ]

    return read_output
