"""When our Fast DDS profile applies."""

import shutil
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from superpixel_ros.cli import transport
from superpixel_ros.ros.transport import (
    MIB,
    PROFILE_VARIABLES,
    fitted_profile,
    segment_mib,
    transport_environment,
)
from superpixel_ros.settings.parameter_files import CONFIG


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("environ", "profile"),
    [
        ({}, "fastdds.xml"),
        ({"RMW_IMPLEMENTATION": "rmw_fastrtps_cpp", PROFILE_VARIABLES[0]: ""}, "fastdds.xml"),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, "fastdds_localhost.xml"),
    ],
)
def test_it_applies_to_fast_dds_as_it_comes(environ, profile):
    (path,) = map(Path, transport_environment(environ).values())
    assert path.is_file() and path.name == profile


@pytest.mark.parametrize(
    "environ",
    [
        *({name: "mine.xml"} for name in PROFILE_VARIABLES),
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        {"RMW_IMPLEMENTATION": "rmw_cyclonedds_cpp"},
    ],
)
def test_a_users_choice_stays(environ):
    assert transport_environment(environ) == {}


def test_a_profile_in_the_working_folder_stays():
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert transport_environment({}) == {}


@pytest.mark.parametrize(("total_mib", "processes"), [(64, 4), (128, 7), (256, 7), (4096, 20)])
def test_processes_that_start_in_turn_all_fit(total_mib, processes):
    free = total_mib * MIB
    for _ in range(processes):
        size = segment_mib(free) * MIB
        free -= size + MIB // 2  # with its ports
        assert size > 1920 * 1080 * 3 and free > 0


@pytest.mark.parametrize(("free_mib", "size_mib"), [(64, 16), (256, 32), (8000, 64), (10, 8)])
def test_the_command_names_a_profile_with_a_segment_that_suits(
    monkeypatch, capsys, free_mib, size_mib
):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=free_mib * MIB))
    transport.run(None)
    name, _, path = capsys.readouterr().out.strip().partition("=")
    assert name in PROFILE_VARIABLES
    assert ElementTree.parse(path).findtext(".//{*}segment_size") == str(size_mib * MIB)


def test_without_a_writable_home_the_stock_profile_serves():
    assert fitted_profile({"ROS_HOME": f"{__file__}/home"}) == CONFIG / "fastdds.xml"
