"""Parameter files against real rclpy, and what `ros2 param dump` writes and `load` sends."""

import math
import random

import pytest
import rclpy.parameter
import yaml
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from superpixel_ros.ros.launching.plan import plan_node
from superpixel_ros.ros.node.parameters import declare_parameters, on_change, overrides_of
from superpixel_ros.settings.parameter_files import read_parameter_file
from superpixel_ros.settings.parameters import FIXED_AT_START, PARAMETERS
from testbed.session import IS_HUMBLE

SCALARS = """
    1 -7 +3 0 010 08 0x1F -0X1f 0x 0o7 0b1 1_000 1:30 9223372036854775807 9223372036854775808
    1. .5 -.5 1e3 1E-06 1.e+2 1e 1e999 1e-999 0e999 0x1.8p1 0x.8 nan NaN -nan .nan .Nan -.nan inf
    -Infinity .inf -.INF y N yes On OFF true False tRue null ~ 2001-12-14 plant '5' "true" '' é
""".split()  # noqa: SIM905
VALUES = [*SCALARS, "!!float 5", "[]", "[1, 2]", "[1e-06, .5]", "[a, '1']", "[y, off]"]
if not IS_HUMBLE:  # It ignores the tag, and reads a number.
    VALUES.append("!!str 5")
UNUSUAL = {"min_priority": 1e-06, "compactness": 3.0, "algorithm": "snic", "refine": False}


def generated_file(rng):
    """Return sections with flat and nested names, repeats, wildcards and clashing keys."""
    lines = []
    for _ in range(rng.randint(1, 7)):
        parts = rng.choices(["front", "left", "*", "**"], k=rng.randint(0, 2))
        parts.append(rng.choice(["superpixels", "superpixels", "slam", "*", "**", "**"]))
        cut = rng.randrange(len(parts))
        keys = [key for key in ("/".join(parts[:cut]), "/".join(parts[cut:])) if key]
        # A bare `superpixels` is the one name that we read more widely than ROS does.
        keys[0] = "/" + keys[0] if keys == ["superpixels"] or rng.random() < 0.6 else keys[0]
        heads = [*(f"'{key}'" for key in keys), "ros__parameters"]
        lines += [f"{'  ' * depth}{head}:" for depth, head in enumerate(heads)]
        indent = "  " * len(heads)
        for name in rng.choices(["a", "b", "threads", "h.x", f"g:\n{indent}  x"], k=4):
            lines.append(f"{indent}{name}: {rng.choice(VALUES)}")
    return "\n".join(lines)


def texts(parameters):
    """Make types and NaN comparable. rclpy gives an empty list as None."""
    return {name: repr(None if value == [] else value) for name, value in parameters.items()}


def given_by_rclpy(session, path, namespace):
    node = Node(
        "superpixels",
        namespace=namespace,
        context=session.context,
        cli_args=["--ros-args", "--params-file", str(path)],
        start_parameter_services=False,
        enable_rosout=False,
    )
    node.destroy_node()
    return {name: each.value for name, each in node._parameter_overrides.items()}


def test_every_spelling_has_the_type_and_value_that_rclpy_gives_it(session, tmp_path):
    lines = [f"    p{number}: {value}" for number, value in enumerate(VALUES)]
    path = tmp_path / "robot.yaml"
    path.write_text("\n".join(["/**:", "  ros__parameters:", *lines]), "utf-8")
    assert texts(read_parameter_file(path)) == texts(given_by_rclpy(session, path, "/"))


def test_generated_files_give_each_node_what_rclpy_gives_it(session, tmp_path):
    rng, path, matched = random.Random(0), tmp_path / "robot.yaml", 0
    for _ in range(200):
        path.write_text(text := generated_file(rng), "utf-8")
        namespace = rng.choice(["", "/front", "/front/left"])
        if expected := given_by_rclpy(session, path, namespace):
            matched += 1
            ours = read_parameter_file(path, f"{namespace}/superpixels")
            assert texts(ours) == texts(expected), text
        else:
            with pytest.raises(ValueError, match="no section"):
                read_parameter_file(path, f"{namespace}/superpixels")
    assert matched > 100


@pytest.fixture
def start(session):
    """Return a function that starts a node with our parameters, and no segmenter."""

    def started(name, *words, apply=lambda changes: None, **parameters):
        node = Node(
            name,
            namespace=session.namespace,
            context=session.context,
            cli_args=["--ros-args", *map(str, words)],
            parameter_overrides=[Parameter(key, value=value) for key, value in parameters.items()],
        )
        declare_parameters(session.add(node), overrides_of(node))
        on_change(node, apply)
        return node

    return started


def call(session, node, service, kind, **request):
    return session.call(f"{node.get_name()}/{service}", kind, **request)


def loaded(path, node_name):
    """Return the parameters that `ros2 param load` sends."""
    if not IS_HUMBLE:
        found = rclpy.parameter.parameter_dict_from_yaml_file(str(path), target_nodes=[node_name])
        return list(found.values())
    from ros2param.api import parse_parameter_dict

    section = yaml.safe_load(path.read_text())[node_name]["ros__parameters"]
    # Its ros2cli 0.18.11 cannot load an empty string. Those have their defaults here.
    section = {name: value for name, value in section.items() if value != ""}
    return parse_parameter_dict(namespace="", parameter_dict=section)


def dump(session, node):
    names = sorted(node.get_parameters_by_prefix(""))
    values = call(session, node, "get_parameters", GetParameters, names=names).values
    plain = dict(zip(names, map(rclpy.parameter.parameter_value_to_python, values), strict=True))
    return yaml.dump({f"{session.namespace}/superpixels": {"ros__parameters": plain}})


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {**UNUSUAL, "intensity_range": [1e-06, 0.5], "invalid_value": -math.inf},
        {"intensity_range": [1e-06, 1e-05], "image_circles": [0.5] * 3, "invalid_value": 1e20},
    ],
)
def test_a_dump_restores_every_value_live_at_start_and_offline(
    session, start, tmp_path, parameters
):
    path = tmp_path / "dump.yaml"
    path.write_text(dumped := dump(session, start("dumped", **parameters)))
    assert dump(session, start("superpixels", "--params-file", path)) == dumped

    other = start("other", min_priority=0.5, invalid_value=7, intensity_range=[1.0, 2.0])
    sent = loaded(path, f"{session.namespace}/superpixels")
    results = call(session, other, "set_parameters", SetParameters, parameters=sent).results
    refused = {each.name for each, got in zip(sent, results, strict=True) if not got.successful}
    assert refused & PARAMETERS.keys() == {each.name for each in sent} & set(FIXED_AT_START)
    assert dump(session, other) == dumped

    planned = plan_node({"namespace": session.namespace, "params_file": str(path)}).parameters
    assert dump(session, start("launched", **planned)) == dumped


def test_a_node_takes_its_own_sections_of_a_preset(session, start, tmp_path):
    counts = {f"{session.namespace}/left": 11, f"{session.namespace}/right": 22}
    sections = {name: {"ros__parameters": {"n_segments": n}} for name, n in counts.items()}
    (tmp_path / "both.yaml").write_text(yaml.dump(sections))
    for name, count in ("left", 11), ("right", 22):
        node = start(name, preset=str(tmp_path / "both.yaml"))
        assert node.get_parameter("n_segments").value == count


def test_whatever_a_change_raises_is_a_refusal(session, start):
    def fail(changes):
        raise RuntimeError("no such home")

    node = start("superpixels", apply=fail)
    sent = [Parameter("mask_file", value="~a/b.png").to_parameter_msg()]
    (result,) = call(session, node, "set_parameters", SetParameters, parameters=sent).results
    assert not result.successful and "no such home" in result.reason
    assert node.get_parameter("mask_file").value == ""
