"""When our Fast DDS profile applies."""

from pathlib import Path

import pytest

from superpixel_ros.ros.transport import PROFILE_VARIABLES, transport_environment


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
