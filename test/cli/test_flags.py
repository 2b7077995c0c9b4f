import argparse
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

from superpixel_ros.cli.flags import add_option_flags, chosen_parameters
from superpixel_ros.cli.main import COMMANDS, main, parser_for
from superpixel_ros.settings.parameter_files import read_preset

ROOT = Path(__file__).parents[2]


def options(*words):
    parser = argparse.ArgumentParser()
    add_option_flags(parser)
    return chosen_parameters(parser.parse_args(map(str, words)))


def test_flags_take_the_types_of_their_options():
    words = [
        "--n-segments",
        "80.0",
        "--compactness",
        "3",
        "--no-refine",
        "--intensity-range",
        "-5",
        "1e3",
    ]
    chosen = options(*words)
    assert chosen == {
        "n_segments": 80,
        "compactness": 3,
        "refine": False,
        "intensity_range": (-5, 1000),
    }
    assert (type(chosen["n_segments"]), type(chosen["compactness"])) == (int, float)


def test_a_flag_wins_over_the_parameter_file_and_that_over_the_preset(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("{n_segments: 7, compactness: 2, queue_depth: 3}")
    chosen = options("--preset", "soccer", "--params-file", file, "--compactness", 5)
    assert (chosen["n_segments"], chosen["compactness"]) == (7, 5)
    assert chosen["algorithm"] == read_preset("soccer")["algorithm"]


def test_a_deadline_counts_only_as_a_flag():
    assert read_preset("soccer")["budget_ms"] > 0
    assert "budget_ms" not in options("--preset", "soccer")
    assert options("--preset", "soccer", "--budget-ms", 4)["budget_ms"] == 4


def test_a_parameter_file_may_set_other_nodes_parameters_but_not_misspell_ours(tmp_path):
    file = tmp_path / "robot.yaml"
    file.write_text("/**: {ros__parameters: {wheel_radius: 0.1, n_segments: 7}}")
    assert options("--params-file", file) == {"n_segments": 7}
    file.write_text("/**: {ros__parameters: {n_segment: 7}}")
    with pytest.raises(ValueError, match="did you mean n_segments"):
        options("--params-file", file)


@pytest.fixture
def two_cameras(tmp_path):
    (tmp_path / "robot.yaml").write_text("""
    /**: {ros__parameters: {n_segments: 1}}
    /front/superpixels: {ros__parameters: {n_segments: 2}}
    /rear/**: {ros__parameters: {n_segments: 3}}
    """)
    return str(tmp_path / "robot.yaml")


@pytest.mark.filterwarnings("ignore:.*is not used")
@pytest.mark.parametrize("command", ["image in -o out", "evaluate in", "demo"])
@pytest.mark.parametrize("flag", ["--params-file", "--preset"])
def test_a_command_takes_the_named_nodes_sections(two_cameras, command, flag):
    for node, expected in ([], 1), (["--node=front/superpixels"], 2), (["--node=/rear/x"], 3):
        words = [*command.split(), flag, two_cameras, *node]
        assert chosen_parameters(parser_for(words).parse_args(words)) == {"n_segments": expected}


def test_a_section_that_was_passed_over_is_mentioned(two_cameras, capsys):
    main(["evaluate", "absent", "--params-file", two_cameras])
    assert "only for /front/superpixels is not used" in capsys.readouterr().err


@pytest.mark.parametrize(
    "words",
    [
        "camera in --topic a --topic b",
        "image in -o a --output b",
        "image in -o a --mask-file a --mask-file b",
        "evaluate in --params-file a --params-file b",
        "evaluate in --image-circles 1 1 1 --image-circles 2 2 2",
    ],
)
def test_a_second_file_topic_or_list_is_refused(words, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(words.split())
    assert "given twice" in capsys.readouterr().err


def test_a_later_number_wins_and_a_file_may_be_repeated():
    words = ["evaluate", "in", "--n-segments=1", "--n-segments=2", *["--preset=soccer"] * 2]
    assert chosen_parameters(parser_for(words).parse_args(words))["n_segments"] == 2


@pytest.mark.parametrize("command", ["camera", "evaluate", "bag", "demo"])
@pytest.mark.parametrize(("path", "cause"), [("~no_such_user/a", "user's home"), ("a\0", "NUL")])
def test_an_impossible_path_costs_one_line(command, path, cause, capsys):
    assert main([command, path]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert f"usage: superpixels {command}" in capsys.readouterr().out


@pytest.mark.parametrize("command", ["camera", "demo"])
def test_without_ros_a_command_that_needs_it_names_the_cure(command, tmp_path):
    code = "import sys; sys.path.insert(0, sys.argv.pop(1)); "
    code += "sys.modules.update(rclpy=None, diagnostic_msgs=None); import superpixel_ros.__main__"
    words = [sys.executable, "-c", code, ROOT, command]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.count("\n") == 1 and "[ros] extra" in done.stderr


def test_the_page_of_options_is_up_to_date():
    page = runpy.run_path(str(ROOT / "docs/write_options.py"))["page"]()
    assert (ROOT / "docs/options.md").read_text("utf-8") == page, "run: make options"
