import pytest

from superpixel_ros.settings.yaml_files import parse


@pytest.mark.parametrize(
    ("text", "plain", "as_ros"),
    [
        ("n", "n", False),  # A rig may call its north camera so.
        ("null", None, "null"),
        ("off", False, False),
        ("2e-5", 0.00002, 0.00002),
        ("0x10", 16, 16),
        ("'7'", "7", "7"),
        ("!!str 7", "7", "7"),
        ("2024-01-02", "2024-01-02", "2024-01-02"),
    ],
)
def test_only_words_read_differently_in_a_parameter_file(text, plain, as_ros):
    assert repr(parse(f"[{text}]")) == repr([[plain]])
    assert repr(parse(f"[{text}]", as_ros=True)) == repr([[as_ros]])


def test_tags_are_passed_over_and_merged_keys_may_be_overridden():
    text = "a: &a !!opencv-matrix {rows: 1, data: [1., 2.]}\nb: {<<: *a, rows: 2}"
    assert parse(text) == [{"a": {"rows": 1, "data": [1, 2]}, "b": {"rows": 2, "data": [1, 2]}}]


@pytest.mark.parametrize("text", ["{a: 1, a: 2}", "&a [*a]", "{[1]: 2}", "[" * 5000, "a: \0"])
def test_what_is_no_plain_value_costs_one_line(text):
    with pytest.raises(ValueError, match=r"\A.+\Z"):
        parse(text)


def test_a_no_break_space_from_a_web_page_is_named():
    with pytest.raises(ValueError, match="no-break space"):
        parse("a:\n  b:\xa02\n  c: 3".encode())
