"""A node that answers every frame of a bag, and the `ros2 bag play` that feeds it.

Run as a program, this ends once the node is ready, which it shows by subscribing to its image.
"""

import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from posixpath import basename
from tempfile import mkdtemp
from typing import Any, NamedTuple

import rclpy
import yaml
from rclpy.signals import SignalHandlerOptions

from superpixel_ros.bags.paths import listed_topics, storage_files
from superpixel_ros.io.interruption import Interruption
from superpixel_ros.ros.launching.plan import NODE_ARGUMENTS, NodePlan, plan_node
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.parameter_files import NODE_NAME, full_name, read_preset
from superpixel_ros.settings.topics import SIDE_INPUTS, STATIC_TRANSFORMS, TRANSPORTS, beside
from superpixel_ros.settings.user_text import user_path

TOP_RATE = 1000
PLAYER_ARGUMENTS = {
    each.name: each
    for each in (
        Option("bag", "", "The ROS 2 bag to play."),
        Option("rate", 1.0, "Speed of play, against the recording's.", limits=(0.001, TOP_RATE)),
        Option("delay", 2.0, "Seconds for the player to find the node.", limits=(0.001, 600)),
        Option("topics", "", "Further topics to play, separated by spaces."),
    )
}
REPLAY_ARGUMENTS = {**PLAYER_ARGUMENTS, **NODE_ARGUMENTS}
ACKNOWLEDGE_MS = 30_000  # how long the player stays for its last frames to arrive
SLEEP_S = 0.05  # between looks for the node

Listed = Mapping[str, tuple[str, int]]  # each topic's type and number of messages


class ReplayPlan(NamedTuple):
    node: NodePlan
    player: list[str]  # the command's words
    await_node: list[str]  # a command that ends when the node is ready for the player
    prelude: list[str]  # a command to run between the two, if any


def plan_replay(given: Mapping[str, Any], scratch: Path) -> ReplayPlan:
    """Check some `REPLAY_ARGUMENTS`, and write what the player needs into the scratch folder."""
    if not given.get("bag") or not given.get("image"):
        raise ValueError("name the bag and its image topic: bag:=PATH image:=TOPIC")
    player = {name: given.get(name, each.default) for name, each in PLAYER_ARGUMENTS.items()}
    bag = user_path(player["bag"]).absolute()
    for_node = {name: value for name, value in given.items() if name not in player}
    sides = {name: beside(given["image"], name) for name in SIDE_INPUTS if name != "depth"}
    node = plan_node(sides | for_node, read_preset("replay"))
    # A bag's topics have full names, whatever the node's namespace.
    inputs = {name: full_name(topic) for name, topic in node.remappings.items()}
    topics = list(inputs.values())
    if (transport := node.in_force["image_transport"]) in TRANSPORTS:
        topics[0] += f"/{transport}"
    further = [full_name(topic) for topic in player["topics"].split()]
    if node.in_force["use_depth"] and "depth" not in inputs and "/depth" not in further:
        raise ValueError("the node is set to use depth, so name the bag's topic: depth:=TOPIC")
    if node.in_force["use_depth"] or "depth" in inputs:  # They show that depth is aligned.
        topics.append(STATIC_TRANSFORMS)
    named = [inputs[name] for name in SIDE_INPUTS if given.get(name)]
    playable, listed = with_metadata(bag, scratch)
    if listed:
        check_topics(bag, listed, topics[0], named + further)
        node = node._replace(parameters=node.parameters | {"replay_frames": listed[topics[0]][1]})
    play = play_command(playable, player["delay"], topics, scratch)
    prelude = []
    if STATIC_TRANSFORMS in topics and STATIC_TRANSFORMS in listed:
        # They may have been recorded after the first frames, which need them too.
        prelude = [*play, "--rate", str(TOP_RATE), "--topics", STATIC_TRANSFORMS]
    command = [*play, "--rate", str(player["rate"])]
    command += ["--clock"] if node.in_force["use_sim_time"] else []
    command += ["--topics", *topics, *further]
    waiter = [sys.executable, "-m", "superpixel_ros.ros.launching.replay", topics[0]]
    waiter += [full_name(node.namespace)] if node.namespace else []
    return ReplayPlan(node._replace(remappings=inputs), command, waiter, prelude)


def play_command(bag: Path, delay_s: float, topics: list[str], scratch: Path) -> list[str]:
    # The player repeats the recorded QoS, and cameras are often best effort.
    lossless = {topic: {"reliability": "reliable", "history": "keep_all"} for topic in topics}
    if STATIC_TRANSFORMS in lossless:  # Its other readers ask for this.
        lossless[STATIC_TRANSFORMS]["durability"] = "transient_local"
    qos_file = scratch / "qos.yaml"
    qos_file.write_text(yaml.safe_dump(lossless), encoding="utf-8")
    command = ["ros2", "bag", "play", str(bag), "--disable-keyboard-controls"]
    command += ["--delay", str(delay_s), "--qos-profile-overrides-path", str(qos_file)]
    return [*command, "--wait-for-all-acked", str(ACKNOWLEDGE_MS)]


def with_metadata(bag: Path, scratch: Path) -> tuple[Path, Listed]:
    """Return what the player can open, and its topics if they are known.

    A bare file has no metadata, nor has the folder of a recorder that was killed. `ros2 launch` may
    lack the bag libraries, so rosbag2 makes it, beside links to the files; the bag stays as it is.
    """
    files = storage_files(bag)
    if any(file.name.lower().endswith((".bag", ".bag.active")) for file in files):
        raise ValueError(f"{bag} is a ROS 1 bag; play it with `superpixels camera`, or convert it")
    if listed := listed_topics(bag):
        return bag if bag.is_dir() else bag.parent, listed
    # A recorder that was killed just after a split leaves an empty file.
    files = [file for file in files if file.is_file() and file.stat().st_size] or files[:1]
    linked = Path(mkdtemp(prefix="bag-", dir=scratch))
    for number, file in enumerate(files):
        (linked / f"bag_{number}{file.suffix}").symlink_to(file)
    with suppress(OSError):  # The player says what is wrong with a file, or with rosbag2.
        subprocess.run(["ros2", "bag", "reindex", linked], capture_output=True)
    listed = listed_topics(linked)
    if len(files) == 1:  # Reindexing forgets a compression that the file itself may tell of.
        return files[0], listed
    if not listed:
        raise ValueError(
            f"`ros2 bag reindex` cannot read the files of {bag}; unpack any with `zstd -d`, "
            "and repair or move away a damaged one"
        )
    return linked, listed


def check_topics(bag: Path, listed: Listed, image: str, others: list[str]) -> None:
    """Refuse a topic that the bag lacks, for the player would play nothing and succeed."""
    types = {name: basename(kind) for name, (kind, count) in listed.items() if count}
    listing = ", ".join(f"{name} ({types[name]})" for name in sorted(types)) or "none"
    for topic in image, *others:
        if topic not in types:
            raise ValueError(f"{bag} has no messages on {topic}; its topics are: {listing}")
    if types[image] not in ("Image", "CompressedImage"):
        raise ValueError(f"{image} is no image topic; the topics of {bag} are: {listing}")


def await_node(topic: str, namespace: str = "") -> None:
    """Wait for the node of this namespace, which a launch file above ours may have prefixed."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        observer = rclpy.create_node("superpixels_readiness", start_parameter_services=False)
        while not any(
            each.node_name == NODE_NAME and each.node_namespace.endswith(namespace)
            for each in observer.get_subscriptions_info_by_topic(topic)
        ):
            time.sleep(SLEEP_S)
    finally:
        rclpy.try_shutdown()


if __name__ == "__main__":
    with Interruption() as interruption, suppress(KeyboardInterrupt):
        await_node(*sys.argv[1:])
    sys.exit(interruption.status)
