"""Each launch file under the real `ros2 launch`, from a workspace that is built and sourced."""

import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from sensor_msgs.msg import CompressedImage

from superpixel_ros.bags.reader import Bag
from superpixel_ros.cli.main import main
from superpixel_ros.demo.scenes import SCENES
from superpixel_ros.io.messages import read_labels, read_table, read_values
from superpixel_ros.pipeline.work import Work
from superpixel_ros.regions.labels import MASKED
from superpixel_ros.ros.node.outputs import MESSAGE_TYPES
from superpixel_ros.ros.rig_node import JOINING
from superpixel_ros.ros.transport import profile_variable, transport_environment
from superpixel_ros.settings.parameter_files import CONFIG, read_preset
from superpixel_ros.settings.parameters import READY
from testbed.camera_bag import STAMPS, camera_entries, image_entry, write_bag
from testbed.live_rig import LiveRig
from testbed.process import Process
from testbed.rig_files import NAMES, assert_same_table, expected, tf_entries, write_rig
from testbed.session import COMPILE_TIMEOUT_S, IS_FAST_DDS, frame

BARE = Path(__file__).parents[1] / "released/c03a4d1/recorded/temporal_mid_run/small0_0.db3"
GRAPH = ("labels", "regions", "edges")
VARIABLE = profile_variable() if IS_FAST_DDS else "CYCLONEDDS_URI"
PROFILE = "fastdds.xml" if IS_FAST_DDS else "cyclonedds.xml"


def ros2_has(*words):
    return (
        shutil.which("ros2")
        and not subprocess.run(["ros2", *words], capture_output=True).returncode
    )


pytestmark = pytest.mark.skipif(
    not ros2_has("launch", "--show-args", "superpixel_ros", "superpixels.launch.py"),
    reason="needs `ros2 launch`, which the ROS wheels lack, and this package built and sourced",
)
needs_rosbag2 = pytest.mark.skipif(not ros2_has("bag", "play", "-h"), reason="needs `ros2 bag`")


@pytest.fixture
def launch(session):
    def start(file, environment={}, **arguments):  # noqa: B006
        words = [f"{name}:={value}" for name, value in arguments.items()]
        command = ["ros2", "launch", "--noninteractive", "superpixel_ros", f"{file}.launch.py"]
        process = Process([*command, *words], session.environment | environment)
        session.callback(process.close)
        return process

    return start


def options_used(session, node, topic, image):
    """Send a frame to a topic, and return the options that the node answers with."""
    stats = session.collect(f"{node}/stats", MESSAGE_TYPES["stats"])
    camera = session.publisher(topic)
    session.connect(camera, frame(image), stats)
    return Work.from_json(read_values(session.ask(camera, frame(image), stats))["work"]).options


def node_words(launched):
    line = launched.lines_with("process started with pid")[0]
    return Path(f"/proc/{line.rpartition('[')[2][:-1]}/cmdline").read_text().replace("\0", " ")


def node_environment(launched):
    (line,) = launched.lines_with("process started with pid")
    entries = Path(f"/proc/{line.rpartition('[')[2][:-1]}/environ").read_text().split("\0")
    return dict(entry.partition("=")[::2] for entry in entries)


def test_one_camera_takes_its_arguments_and_our_profile_and_stops_cleanly(
    session, launch, tmp_path
):
    file = tmp_path / "my robot.yaml"
    file.write_text("superpixels: {ros__parameters: {n_segments: 30, compactness: 3}}")
    given = {
        "image": "eye/rgb",
        "preset": "soccer",
        "params_file": file,
        "intensity_range": "[0, 9]",
    }
    launched = launch("superpixels", namespace=session.namespace, compactness=20, **given)
    session.wait_for(lambda: launched.has_said(READY), COMPILE_TIMEOUT_S)
    used = options_used(session, "superpixels", "eye/rgb", SCENES["soccer"](96, 64).draw(0))
    assert (used.n_segments, used.compactness, used.intensity_range) == (30, 20, (0, 9))
    assert used.budget_ms == read_preset("soccer")["budget_ms"]
    assert session.probe.count_subscribers(f"{session.namespace}/eye/camera_info") == 1
    ours = Path(transport_environment(session.environment)[VARIABLE])  # the checkout's copy
    assert Path(node_environment(launched)[VARIABLE]).read_text() == ours.read_text()
    assert launched.stop() == 0 and launched.lines_with("process has finished cleanly")


def test_an_empty_list_clears_a_presets(session, launch, tmp_path):
    (preset := tmp_path / "hot.yaml").write_text("{intensity_range: [0, 9], n_segments: 9}")
    launched = launch("superpixels", namespace=session.namespace, preset=preset, intensity_range=[])
    session.wait_for(lambda: launched.has_said(READY), COMPILE_TIMEOUT_S)
    used = options_used(session, "superpixels", "image", SCENES["soccer"](96, 64).draw(0))
    assert (used.n_segments, used.intensity_range) == (9, ())


def test_a_users_profile_stays_and_a_compressed_topic_is_read_as_such(session, launch, tmp_path):
    own = {VARIABLE: shutil.copy(CONFIG / PROFILE, tmp_path / "own.xml")}
    launched = launch("superpixels", own, image=f"{session.namespace}/rgb/compressed")
    session.wait_for(lambda: launched.has_said(READY), COMPILE_TIMEOUT_S)
    assert session.publisher("rgb/compressed", CompressedImage).get_subscription_count() == 1
    assert Path(node_environment(launched)[VARIABLE]).name == "own.xml"


@pytest.mark.parametrize(
    ("file", "arguments", "cause"),
    [
        ("superpixels", {"params_file": "absent.yaml"}, "cannot read absent.yaml"),
        ("superpixels", {"n_segments": "many"}, "n_segments must be a number"),
        ("superpixels", {"mask_file": "007"}, "cannot read 007"),
        ("rig", {}, "rig:=PATH"),
        ("replay", {"bag": BARE, "image": "/rgb"}, "has no messages on /rgb"),
        (
            "replay",
            {"bag": BARE, "image": "/camera/image_raw", "mask_file": "no"},
            "cannot read no",
        ),
    ],
)
def test_a_bad_argument_ends_the_launch_with_its_cause(launch, file, arguments, cause):
    launched = launch(file, **arguments)
    assert launched.popen.wait(60) == 1
    assert cause in launched.log and "Traceback" not in launched.log


def test_a_rig_runs_each_camera_with_its_own_preset_and_budget(session, launch, tmp_path):
    (tmp_path / "rig.yaml").write_text(f"""
    cameras:
      - {{namespace: {session.namespace}/front, preset: soccer, budget_ms: 70}}
      - {{namespace: {session.namespace}/mast, preset: panorama, budget_ms: 90, image: omni}}
    """)
    launched = launch("rig", rig=tmp_path / "rig.yaml")
    session.wait_for(lambda: len(launched.lines_with(READY)) == 2, COMPILE_TIMEOUT_S)
    image = SCENES["panorama"](128, 64).draw(0)
    front = options_used(session, "front/superpixels", "front/image", image)
    mast = options_used(session, "mast/superpixels", "mast/omni", image)
    assert (front.projection, front.budget_ms) == ("planar", 70)
    assert (mast.projection, mast.budget_ms) == ("equirectangular", 90)


@pytest.mark.parametrize("hosts", [[{}], [{"only": "{0}front {0}left"}, {"only": "{0}back,join"}]])
def test_a_rig_is_joined_by_one_launch_or_by_several(session, launch, tmp_path, hosts):
    name, prefix = f"rig_{session.namespace[1:]}", f"{session.namespace}/"
    file = write_rig(tmp_path, {"name": name}, prefix=prefix)
    launches = [
        launch("rig", rig=file, **{k: v.format(prefix) for k, v in x.items()}) for x in hosts
    ]
    session.wait_for(lambda: launches[-1].has_said(JOINING), COMPILE_TIMEOUT_S)
    regions, edges = LiveRig(session, f"/{name}").graph_of(*NAMES)
    assert_same_table(read_table(regions), expected().regions)
    assert_same_table(read_table(edges), expected().edges)
    assert [each.stop() for each in launches] == [0] * len(hosts)
    assert sum(len(each.lines_with("has finished cleanly")) for each in launches) == len(NAMES) + 1


@needs_rosbag2
@pytest.mark.parametrize("files", [0, 1, 3], ids=["whole", "killed", "split and killed"])
def test_a_replay_starts_when_ready_and_answers_as_the_bag_command_does(
    session, launch, tmp_path, files
):
    bag, entries = tmp_path / "my bag", camera_entries(f"{session.namespace}/eye")
    write_bag(bag, entries, "sqlite3")  # Humble has no MCAP plugin of its own.
    if files:  # A recorder that was killed leaves no metadata.
        shutil.rmtree(bag), bag.mkdir()
        size = len(entries) // files
        for number in range(files):
            part = write_bag(tmp_path / f"p{number}", entries[number * size :][:size], "sqlite3")
            next(part.glob("*.db3")).rename(bag / f"killed_{number}.db3")
    live = {name: session.collect(f"superpixels/{name}", MESSAGE_TYPES[name]) for name in GRAPH}
    image = f"{session.namespace}/eye/image"
    launched = launch("replay", bag=bag, image=image, namespace=session.namespace, preset="soccer")
    session.wait_for(lambda: launched.has_said(READY), COMPILE_TIMEOUT_S)
    session.wait_for(lambda: all(len(got) == len(STAMPS) for got in live.values()), 60)
    # The second process ends once the node has subscribed, which it says only afterwards.
    events = "-2]: process has finished cleanly", "[ros2-3]: process started"
    assert launched.log.index(events[0]) < launched.log.index(events[1])
    parameters = Path(re.search(r"--params-file (\S+)", node_words(launched))[1]).read_text()
    assert f"replay_frames: {len(STAMPS)}" in parameters
    assert np.any(read_labels(live["labels"][0]) == MASKED)

    assert main(["bag", str(bag), "-o", str(tmp_path / "out"), "--preset=soccer"]) == 0
    with Bag(tmp_path / "out") as offline:
        for name, got in live.items():
            written = [record.message() for record in offline.records([f"/superpixels/{name}"])]
            assert [bytes(each.data) for each in got] == [bytes(each.data) for each in written]


@needs_rosbag2
def test_a_replay_aligns_depth_by_the_bags_static_transforms(session, launch, tmp_path, picture):
    image, depth = f"{session.namespace}/image", f"{session.namespace}/range"
    entries = []
    for stamp in STAMPS:
        entries.append(image_entry(depth, stamp, np.full((64, 96), 900, np.uint16), "16UC1"))
        entries[-1].message.header.frame_id = "ranger"
        entries.append(image_entry(image, stamp, picture()))
    entries += tf_entries(STAMPS[-1] + 1, [("eye", "ranger", (0, 0, 0), (0, 0, 0, 1))])
    bag = write_bag(tmp_path / "bag", entries, "sqlite3")
    stats = session.collect("superpixels/stats", MESSAGE_TYPES["stats"])
    launched = launch("replay", bag=bag, image=image, depth=depth, namespace=session.namespace)
    session.wait_for(lambda: launched.has_said(READY), COMPILE_TIMEOUT_S)
    session.wait_for(lambda: len(stats) == len(STAMPS), 60)
    assert all(Work.from_json(read_values(each)["work"]).depth for each in stats)
