import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from superpixel_ros.bags.reader import Bag
from superpixel_ros.ros.launching.plan import NODE_ARGUMENTS, WIRING, plan_node, read_arguments
from superpixel_ros.ros.launching.replay import plan_replay
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.settings.parameter_files import CONFIG, preset_names, read_preset
from superpixel_ros.settings.parameters import PARAMETERS, is_ros_parameter

ROOT = Path(__file__).parents[3]


def written(path, text):
    path.write_bytes(text.encode())
    return str(path)


def is_declared(name):
    return name in PARAMETERS or is_ros_parameter(name)


@pytest.mark.parametrize("preset", preset_names())
def test_every_key_of_a_preset_is_a_declared_parameter_with_a_valid_value(preset):
    values = read_preset(preset)
    assert values and all(map(is_declared, values))
    assert plan_node(values).parameters.keys() == values.keys()


def test_every_yaml_file_in_config_is_a_preset_or_the_example_rig():
    assert {path.stem for path in CONFIG.glob("*.yaml")} == {*preset_names(), "rig"}
    plans = plan_rig(CONFIG / "rig.yaml").cameras
    assert [plan.parameters["preset"] for plan in plans] == ["soccer", "thermal", "panorama"]
    assert all(is_declared(name) for plan in plans for name in plan.parameters)


def test_every_launch_argument_is_wiring_or_a_declared_parameter():
    assert {name for name in NODE_ARGUMENTS if not is_declared(name)} == {w.name for w in WIRING}


@pytest.mark.parametrize("path", sorted(ROOT.glob("launch/*.py")), ids=lambda path: path.name)
def test_a_launch_file_sets_no_parameter_itself_and_imports_only_what_exists(path):
    for part in ast.walk(ast.parse(path.read_text())):
        assert not isinstance(part, ast.Dict)
        if isinstance(part, ast.ImportFrom) and part.module.startswith("superpixel_ros"):
            source = ast.parse((ROOT / f"{part.module.replace('.', '/')}.py").read_text())
            defined = {getattr(each, "name", getattr(each, "id", "")) for each in ast.walk(source)}
            assert {alias.name for alias in part.names} <= defined


def test_planning_needs_no_numba_since_ros2_launch_runs_outside_the_venv():
    modules = ("launching.rig", "launching.replay", "transport")
    code = "import sys; sys.modules.update(numba=None, rosbags=None, mcap=None); "
    code += "; ".join(f"import superpixel_ros.ros.{module}" for module in modules)
    done = subprocess.run([sys.executable, "-c", code], cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_arguments_take_their_declared_types_and_text_stays_text():
    texts = {"compactness": "10", "refine": "False", "min_priority": "2e-5", "mask_file": "0123"}
    texts |= {"intensity_range": "[1, 2.5]", "preset": "", "of_another_launch_file": "1"}
    assert read_arguments(texts, NODE_ARGUMENTS) == {
        "compactness": 10.0,
        "refine": False,
        "min_priority": 0.00002,
        "mask_file": "0123",
        "intensity_range": (1.0, 2.5),
    }


@pytest.mark.parametrize("text", ["many", "0", "1.5", "[1"])
def test_a_bad_argument_is_refused_by_name(text):
    with pytest.raises(ValueError, match="n_segments must be"):
        read_arguments({"n_segments": text}, NODE_ARGUMENTS)


@pytest.mark.parametrize(
    ("image", "camera_info"),
    [
        ("/cam/image_raw", "/cam/camera_info"),
        ("left/rgb/compressed", "left/camera_info"),
        ("/depth/image/compressedDepth", "/depth/camera_info"),
        ("/rgb", "/camera_info"),
        ("~/rgb", "~/camera_info"),
        ("rgb", "camera_info"),
    ],
)
def test_the_image_topic_is_passed_as_given_and_implies_its_camera_info(image, camera_info):
    plan = plan_node({"image": image})
    sides = {"camera_info": camera_info, "mask": "mask", "attention": "attention"}
    assert plan.remappings == {"image": image, **sides}
    assert plan_node({"image": image, "depth": "depth"}).remappings["depth"] == "depth"
    assert plan.parameters == {}


@pytest.mark.parametrize("transport", ["raw", "compressed"])
def test_a_topic_that_names_its_transport_wins_over_the_parameter(transport):
    plan = plan_node({"image": "/rgb/compressed", "image_transport": transport})
    assert plan.parameters == {"image_transport": "auto"}


def test_an_argument_wins_over_a_parameter_file_that_knows_no_namespace(tmp_path):
    text = "superpixels:\r\n  ros__parameters:\r\n    n_segments: 50\r\n    budget_ms: 7\r\n"
    file = written(tmp_path / "my robot.yaml", text)
    plan = plan_node({"namespace": "/left", "params_file": file, "budget_ms": 3})
    assert (plan.namespace, plan.parameters) == ("left", {"n_segments": 50, "budget_ms": 3.0})


def test_an_empty_list_clears_a_presets(tmp_path):
    preset = written(tmp_path / "lens.yaml", "{image_circles: [0.5, 0.5, 0.5], n_segments: 9}")
    plan = plan_node({"preset": preset, "image_circles": []})
    assert plan.parameters == {"preset": preset, "image_circles": ()}
    assert (plan.in_force["n_segments"], plan.in_force["image_circles"]) == (9, ())


def test_each_namespace_takes_its_own_section_of_a_shared_parameter_file(tmp_path):
    sections = {"/left/superpixels": 10, "/right/superpixels": 20}
    text = yaml.dump({node: {"ros__parameters": {"n_segments": n}} for node, n in sections.items()})
    given = {"namespace": "right", "params_file": written(tmp_path / "both.yaml", text)}
    assert plan_node(given).parameters == {"n_segments": 20}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"params_file": "absent.yaml"}, "cannot read absent.yaml"),
        ({"params_file": "~no_such_user/a.yaml"}, "no user's home"),
        ({"mask_file": "a\0.png"}, "NUL"),
        ({"image": "/left eye"}, "image must be a topic"),
        ({"preset": "socer"}, "preset must be one of"),
        ({"namespace": "left eye"}, "namespace must be a ROS name"),
        ({"preset": "panorama", "algorithm": "ssce"}, "ssce needs projection planar"),
    ],
)
def test_a_bad_configuration_is_refused_before_any_node_starts(given, cause):
    with pytest.raises(ValueError, match=cause):
        plan_node(given)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("input_reliability: RELIABLE", "must be one of"), ("n_segment: 5", "did you mean")],
)
def test_a_bad_parameter_file_is_refused_before_any_node_starts(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        plan_node({"params_file": written(tmp_path / "robot.yaml", text)})


def test_a_rig_gives_each_camera_its_own_settings_and_finds_files_beside_itself(tmp_path):
    written(tmp_path / "mine.yaml", "n_segments: 70")
    text = """
    defaults: {image: image_raw, budget_ms: 5, preset: soccer}
    cameras:
      - {namespace: left, mask_file: left body.png}
      - {namespace: /head/right, budget_ms: 9, preset: mine.yaml, image: /rgb}
    """
    left, right = plan_rig(written(tmp_path / "rig.yaml", text)).cameras
    mask_file = str(tmp_path / "left body.png")
    assert (left.namespace, left.remappings["image"]) == ("left", "image_raw")
    assert left.parameters == {"budget_ms": 5, "preset": "soccer", "mask_file": mask_file}
    assert (right.namespace, right.remappings["image"]) == ("head/right", "/rgb")
    assert right.parameters == {"budget_ms": 9, "preset": str(tmp_path / "mine.yaml")}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "must list cameras"),
        ("cameras: {left: {}}", "must list cameras"),
        ("cameras:\n- namespace: a\n  namespace: b", "line 3 gives namespace a second time"),
        ("cameras: [{namespace: a}]\ncameras: [{namespace: b}]", "line 2 gives cameras"),
        ("cameras: [{namespace: a}]\n---\ncameras: [{namespace: b}]", "several documents"),
        ("cameras: [{namespace: a, mask_file: ~no_such_user/a.png}]", "camera 1: cannot find"),
        ("camera: []", "but not camera"),
        ("cameras: [left]", "camera 1: it must hold"),
        ("cameras: [{image: /rgb}]", "camera 1: it needs a namespace"),
        ("cameras: [{namespace: a}, {namespace: /a/}]", "camera 2: it needs a namespace"),
        ("cameras: [{namespace: a, budget: 5}]", "did you mean budget_ms"),
        ("cameras: [{namespace: a, budget_ms: -5}]", "camera 1: budget_ms must be"),
        ("{join: true, cameras: [{namespace: a, preset: panorama}]}", "a is equirect.*join: false"),
        ("{join: true, cameras: [{namespace: a, graph: false}]}", "a has no graph"),
        ("{join: true, cameras: [{namespace: a, join: false}]}", "nothing to join"),
        ("{join: {tolerance: 5}, cameras: [{namespace: a}]}", "join: .* but not tolerance"),
        ("{join: {distance: 0}, cameras: [{namespace: a}]}", "join: distance must be"),
        ("{join: {name: a/b}, cameras: [{namespace: a}]}", "join: name must be"),
        ("{join: {calibration_file: no.yaml}, cameras: [{namespace: a}]}", "join: cannot read"),
    ],
)
def test_a_faulty_rig_is_refused_with_the_place_and_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        plan_rig(written(tmp_path / "rig.yaml", text))


@pytest.mark.parametrize("joining", ["join:", "join: true", "join: {distance: inf}"])
def test_a_joined_rig_can_be_spread_over_hosts(tmp_path, joining):
    text = f"""
    {joining}
    cameras:
      - {{namespace: left, image: ~/image_rect, use_sim_time: true}}
      - {{namespace: right, image: /rgb/image/compressed}}
      - {{namespace: mast, preset: panorama, join: false}}
    """
    rig = plan_rig(written(tmp_path / "rig.yaml", text))
    left, right = rig.join.members
    assert (left.camera_info, left.is_rectified) == ("left/superpixels/camera_info", True)
    assert (right.node, right.camera_info) == ("right/superpixels", "/rgb/camera_info")
    assert rig.joining_node().parameters == {"rig": str(rig.path), "use_sim_time": True}
    assert rig.only("right, /mast").cameras == rig.cameras[1:] and not rig.only("left").join
    assert rig.only("join").join == rig.join and not rig.only("join").cameras
    with pytest.raises(ValueError, match="no rear; choose among left, right, mast, join"):
        rig.only("rear")


@pytest.fixture
def bag(tmp_path):
    """An empty file, which lists no topics and so is left to the player."""
    return written(tmp_path / "a b; c.db3", "")


def test_a_replay_has_no_deadline_unless_an_argument_sets_one(tmp_path, bag):
    file = written(tmp_path / "robot.yaml", "{budget_ms: 5, queue_depth: 1, n_segments: 50}")
    given = {"bag": bag, "image": "/rgb", "preset": "soccer", "params_file": file}
    expected = {**read_preset("replay"), "preset": "soccer", "n_segments": 50}
    assert plan_replay(given, tmp_path).node.parameters == expected
    assert expected["budget_ms"] == 0
    assert plan_replay(given | {"budget_ms": 4}, tmp_path).node.parameters["budget_ms"] == 4


def test_a_replay_plays_only_what_was_asked_for_and_the_inputs_reliably(tmp_path, bag):
    given = {"bag": str(bag), "image": "cam/rgb/compressed", "namespace": "x", "topics": "/tf"}
    plan = plan_replay(given, tmp_path)
    inputs = ["/cam/rgb/compressed", "/cam/camera_info", "/cam/mask", "/cam/attention"]
    assert plan.player[:4] == ["ros2", "bag", "play", str(bag)]
    assert plan.player[-6:] == ["--topics", *inputs, "/tf"]
    assert plan.node.remappings["image"] == "/cam/rgb/compressed"
    qos_file = Path(plan.player[plan.player.index("--qos-profile-overrides-path") + 1])
    qos = yaml.safe_load(qos_file.read_text())
    assert [qos[topic]["reliability"] for topic in inputs] == ["reliable"] * 4


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"bag": "."}, "image:=TOPIC"),
        ({"bag": "absent", "image": "/rgb"}, "absent does not exist"),
        ({"bag": str(CONFIG), "image": "/rgb"}, "is not a bag"),
    ],
)
def test_a_replay_without_its_bag_or_topic_is_refused(tmp_path, given, cause):
    with pytest.raises(ValueError, match=cause):
        plan_replay(given, tmp_path)


RELEASED = ROOT / "test/released/d291e76/recorded"
BAGS = ["sqlite3", "sqlite3/metadata.yaml", "mcap_chunk_zstd", "split_zstd_mcap"]


@pytest.mark.parametrize("bag", BAGS)
def test_a_replay_tells_the_node_how_many_frames_the_bag_holds(tmp_path, bag):
    plan = plan_replay({"bag": str(RELEASED / bag), "image": "/camera/image_raw"}, tmp_path)
    assert plan.node.parameters["replay_frames"] == 30
    assert plan.player[3] == str(RELEASED / bag.partition("/")[0])


def test_a_killed_recorders_one_file_is_played_and_its_folder_stays_as_it_is(tmp_path):
    killed = shutil.copytree(RELEASED / "sqlite3", tmp_path / "killed")
    (killed / "metadata.yaml").unlink(), (killed / "sq_1.db3").touch()
    plan = plan_replay({"bag": str(killed), "image": "/camera/image_raw"}, tmp_path)
    assert plan.player[3] == str(killed / "sq_0.db3") and len(list(killed.iterdir())) == 2


@pytest.mark.parametrize("bag", BAGS)
def test_a_replay_refuses_a_topic_that_the_bag_lacks_and_lists_its_topics(tmp_path, bag):
    with Bag(RELEASED / bag) as opened:
        types = {name: each.type.rpartition("/")[2] for name, each in opened.topics.items()}
    image = next(name for name in types if name.startswith("/camera") and "Image" in types[name])
    given = {"bag": str(RELEASED / bag), "image": image}
    assert image in plan_replay(given, tmp_path).player
    for name in "image", "camera_info", "mask", "topics":
        with pytest.raises(ValueError, match="has no messages on /absent") as refusal:
            plan_replay(given | {name: "absent"}, tmp_path)
        assert all(f"{topic} ({kind})" in str(refusal.value) for topic, kind in types.items())
    with pytest.raises(ValueError, match="no image topic"):
        plan_replay(given | {"image": "/camera/camera_info"}, tmp_path)


def test_a_cut_recording_is_left_to_the_player_and_a_ros_1_bag_is_refused(tmp_path):
    (tmp_path / "cut.mcap").write_bytes(
        (RELEASED / "mcap_chunk_zstd/chunkz_0.mcap").read_bytes()[:-50]
    )
    assert plan_replay(
        {"bag": str(tmp_path / "cut.mcap"), "image": "/camera/image_raw"}, tmp_path
    ).player
    with pytest.raises(ValueError, match="ROS 1"):
        plan_replay({"bag": written(tmp_path / "old.bag", ""), "image": "/rgb"}, tmp_path)


def test_a_replay_plays_the_topic_that_a_presets_transport_implies(tmp_path, bag):
    preset = written(tmp_path / "mine.yaml", "image_transport: compressed")
    plan = plan_replay({"bag": bag, "image": "/rgb", "preset": preset}, tmp_path)
    assert "/rgb/compressed" in plan.player and plan.node.remappings["image"] == "/rgb"


def test_a_replay_with_depth_also_plays_the_transforms_that_align_it(tmp_path, bag):
    given = {"bag": bag, "image": "/rgb"}
    assert "/tf_static" not in plan_replay(given, tmp_path).player
    assert plan_replay(given | {"depth": "/range"}, tmp_path).player[-2:] == [
        "/range",
        "/tf_static",
    ]
    qos = yaml.safe_load((tmp_path / "qos.yaml").read_text())
    assert qos["/tf_static"]["durability"] == "transient_local"
    with pytest.raises(ValueError, match="depth:=TOPIC"):
        plan_replay(given | {"preset": "rgbd"}, tmp_path)
