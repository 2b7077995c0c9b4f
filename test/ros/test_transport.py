"""When our settings apply, what each middleware is advised, and which segments are reclaimed."""

import fcntl
import shutil
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import pytest

from superpixel_ros.cli.main import main
from superpixel_ros.ros import transport
from superpixel_ros.ros.transport import (
    CYCLONE_CONFIG,
    MIB,
    PROFILE_VARIABLES,
    fitted_profile,
    segment_mib,
    transport_cure,
    transport_environment,
)
from superpixel_ros.settings.parameter_files import CONFIG

FAST_DDS, CYCLONE, ZENOH = (
    {"RMW_IMPLEMENTATION": f"rmw_{name}_cpp"} for name in ("fastrtps", "cyclonedds", "zenoh")
)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("environ", "profile"),
    [
        ({}, "fastdds.xml"),
        ({PROFILE_VARIABLES[0]: ""}, "fastdds.xml"),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, "fastdds_localhost.xml"),
    ],
)
def test_it_applies_to_fast_dds_as_it_comes(environ, profile):
    (path,) = map(Path, transport_environment(FAST_DDS | environ).values())
    assert path.is_file() and path.name == profile


@pytest.mark.parametrize(
    "environ",
    [
        *({name: "mine.xml"} for name in PROFILE_VARIABLES),
        {"FASTDDS_BUILTIN_TRANSPORTS": "LARGE_DATA"},
        CYCLONE | {"CYCLONEDDS_URI": "mine.xml"},
        ZENOH,
    ],
)
def test_a_users_choice_stays(environ):
    assert transport_environment(FAST_DDS | environ) == {}


def test_a_profile_in_the_working_folder_stays():
    Path("DEFAULT_FASTRTPS_PROFILES.xml").touch()
    assert transport_environment(FAST_DDS) == {}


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
    monkeypatch.setenv("RMW_IMPLEMENTATION", "rmw_fastrtps_cpp")
    assert main(["transport"]) == 0
    name, _, path = capsys.readouterr().out.strip().partition("=")
    assert name in PROFILE_VARIABLES
    assert ElementTree.parse(path).findtext(".//{*}segment_size") == str(size_mib * MIB)


def test_without_a_writable_home_the_stock_profile_serves():
    assert fitted_profile({"ROS_HOME": f"{__file__}/home"}) == CONFIG / "fastdds.xml"


def test_cyclone_as_it_comes_gets_a_large_receive_buffer():
    config = ElementTree.parse(transport_environment(CYCLONE)["CYCLONEDDS_URI"])
    assert config.find(".//{*}SocketReceiveBufferSize").get("max") == "64MB"


@pytest.mark.parametrize(
    ("environ", "limit", "said"),
    [
        (FAST_DDS, MIB, {"PROFILES_FILE"}),
        (CYCLONE, MIB, {"rmem_max", "CYCLONEDDS_URI"}),
        (CYCLONE, 64 * MIB, {"CYCLONEDDS_URI"}),
        (CYCLONE | transport_environment(CYCLONE), MIB, {"rmem_max"}),
        (CYCLONE | transport_environment(CYCLONE), 64 * MIB, {"smaller"}),
        (ZENOH, MIB, {"not been run"}),
    ],
)
def test_the_cure_names_only_what_is_left_to_do(monkeypatch, environ, limit, said):
    Path("limit").write_text(f"{limit}\n")
    monkeypatch.setattr(transport, "RECEIVE_BUFFER_LIMIT", Path("limit"))
    cures = "PROFILES_FILE", "rmem_max", "CYCLONEDDS_URI", "smaller", "not been run"
    assert {each for each in cures if each in transport_cure(environ)} == said


@pytest.mark.parametrize(
    ("environ", "line"),
    [
        (CYCLONE | {"CYCLONEDDS_URI": ""}, f"CYCLONEDDS_URI={CYCLONE_CONFIG}"),
        (CYCLONE | {"CYCLONEDDS_URI": "mine.xml"}, f"CYCLONEDDS_URI={CYCLONE_CONFIG},mine.xml"),
        (CYCLONE | transport_environment(CYCLONE), f"CYCLONEDDS_URI={CYCLONE_CONFIG}"),
        (ZENOH, "RMW_IMPLEMENTATION=rmw_zenoh_cpp"),
    ],
)
def test_the_command_prints_one_line_that_loses_no_setting(monkeypatch, capsys, environ, line):
    for name, value in environ.items():
        monkeypatch.setenv(name, value)
    assert main(["transport"]) == 0
    out, advice = capsys.readouterr()
    assert out == line + "\n" and advice.count("\n") == 1


def test_only_our_own_dead_segments_are_reclaimed(monkeypatch, tmp_path):
    monkeypatch.setattr(transport, "SHARED_MEMORY", tmp_path)
    live, dead, unlocked, foreign = (tmp_path / f"fastrtps_{n:016x}" for n in range(4))
    for segment in live, dead, unlocked, foreign:
        segment.touch()
    with Path(f"{live}_el").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with Path(f"{dead}_el").open("w"), Path(f"{unlocked}_el").open("w"):
            transport.mark_segments()
        Path(f"{unlocked}_el").unlink()
        Path(f"{foreign}_el").touch()
        transport.reclaim_segments()
    assert set(map(str, tmp_path.iterdir())) == {
        f"{segment}{end}" for segment in (live, foreign) for end in ("", "_el")
    }
