import math
from pathlib import Path

import pytest

from superpixel_ros.settings.parameter_files import read_parameter_file, read_preset


def sections(*named):
    return "".join(f"'{name}': {{ros__parameters: {{{body}}}}}\n" for name, body in named)


@pytest.fixture
def read(tmp_path):
    def read_text(text, encoding="utf-8", node=""):
        (tmp_path / "robot.yaml").write_bytes(text.encode(encoding))
        return read_parameter_file(tmp_path / "robot.yaml", node)

    return read_text


@pytest.mark.parametrize(
    "text",
    [
        "n_segments: 5",
        "/**: {ros__parameters: {n_segments: 5}}",
        "head: {superpixels: {ros__parameters: {n_segments: 5}}}",
        sections(("/**", "n_segments: 1"), ("superpixels", "n_segments: 5")),
        sections(("superpixels", "n_segments: 1"), ("/**", "n_segments: 5")),
        sections(("/slam", "threads: 4"), ("/front/superpixels", "n_segments: 5")),
        "a: &a {ros__parameters: {n_segments: 5}}\nsuperpixels: {<<: *a}",
    ],
)
def test_our_section_is_found(read, text):
    assert read(text) == {"n_segments": 5}


def test_another_nodes_section_is_passed_over_with_a_warning(read):
    text = sections(("/**", "n_segments: 5"), ("/rear/superpixels", "n_segments: 1"))
    with pytest.warns(UserWarning, match="only for /rear/superpixels"):
        assert read(text) == {"n_segments": 5}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(read, encoding):
    assert read("/**:\r\n  ros__parameters:\r\n    mask_file: é.png\r\n", encoding) == {
        "mask_file": "é.png"
    }


def test_numbers_read_as_ros_reads_them(read):
    values = read("{min_priority: 2e-5, invalid_value: nan, mask_file: '1e5'}")
    assert (values["min_priority"], values["mask_file"]) == (0.00002, "1e5")
    assert math.isnan(values["invalid_value"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("/**:\n\tros__parameters:", "line 2"),
        ("- n_segments", "must hold lines of the form"),
        ("/**:\n  ros__parameters:\n  n_segments: 5", "indent it"),
        ("gait: {ros__parameters: {speed: 1}}", "no section for this node"),
        ("slam: {ros__parameters: {threads: 4}}", "but for slam"),
        (sections(("/a/superpixels", "x: 1"), ("/b/superpixels", "x: 2")), "--node"),
        (sections(("/**", "x: 1")) + "n_segments: 5", "n_segments stands in no section"),
        ("n_segments: 5\nn_segments: 6", "n_segments a second time"),
        ("a: &a {b: *a}", "cannot read"),
        ("mask_file: a\0b", "cannot read"),
    ],
)
def test_a_file_that_is_broken_or_ambiguous_is_refused(read, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)


@pytest.mark.parametrize(
    ("named", "expected"),
    [
        ([("/front/**", "a: 1"), ("/rear/**", "a: 2, b: 2")], {"a": 1}),
        ([("/**", "a: 1"), ("/front/tags", "threads: 4")], {"a": 1}),
        ([("/**", "a: 1"), ("/superpixels", "a: 2"), ("/*", "a: 3")], {"a": 1}),
        ([("/**", "a: 1"), ("/*/superpixels", "a: 2"), ("/**", "a: 3, b: 3")], {"a": 2, "b": 3}),
        ([("/front/superpixels", "a: 1"), ("/**", "a: 2")], {"a": 2}),
        ([("/**", "a: 1"), ("superpixels", "a: 2")], {"a": 2}),
        ([("/front/superpixels", "a: 1"), ("superpixels", "a: 2, b: 2")], {"a": 1, "b": 2}),
    ],
)
def test_a_named_node_takes_the_sections_that_match_it_in_order(read, named, expected):
    assert read(sections(*named), node="/front/superpixels") == expected


def test_a_named_node_does_not_take_another_cameras_section(read):
    with pytest.raises(ValueError, match="no section for this node, /front/superpixels"):
        read(sections(("/rear/superpixels", "a: 1")), node="/front/superpixels")


@pytest.mark.parametrize("node", ["", "/superpixels", "/front/superpixels"])
def test_a_file_of_the_first_release_means_what_it_did(node):
    path = Path(__file__).parents[1] / "released/d291e76/robot.yaml"
    expected = {"algorithm": "snic", "n_segments": 120, "compactness": 12, "temporal": True}
    assert read_parameter_file(path, node) == expected


@pytest.mark.parametrize("read_file", [read_parameter_file, read_preset])
@pytest.mark.parametrize("path", ["~no_such_user/a.yaml", "a\0.yaml", "a" * 5000, "/", "\ud800"])
def test_an_impossible_path_costs_one_line(read_file, path):
    with pytest.raises(ValueError, match=r"\A.+\Z"):
        read_file(path)


def test_a_file_whose_name_begins_with_a_tilde_is_read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "~draft.yaml").write_text("n_segments: 5")
    assert read_preset("~draft.yaml") == {"n_segments": 5}
