"""A node that answers every frame of a bag, and the `ros2 bag play` that feeds it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from superpixel_ros.ros.launching.bag_topics import recorded_topics
from superpixel_ros.ros.launching.plan import NODE_ARGUMENTS, NodePlan, plan_node
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.parameter_files import read_preset
from superpixel_ros.settings.topics import SIDE_INPUTS, TRANSPORTS, beside
from superpixel_ros.settings.user_text import user_path

PLAYER_ARGUMENTS = {
    each.name: each
    for each in (
        Option("bag", "", "The ROS 2 bag to play."),
        Option("rate", 1.0, "Speed of play, against the recording's.", limits=(0.001, 1000)),
        Option("delay", 2.0, "Seconds for the player to find the node.", limits=(0.001, 600)),
        Option("topics", "", "Further topics to play, separated by spaces."),
    )
}
REPLAY_ARGUMENTS = {**PLAYER_ARGUMENTS, **NODE_ARGUMENTS}
ACKNOWLEDGE_MS = 30_000  # how long the player stays for its last frames to arrive


@dataclass(frozen=True)
class ReplayPlan:
    node: NodePlan
    player: list[str]  # the command's words
    await_node: list[str]  # a command that ends when the node is ready for the player


def plan_replay(given: Mapping[str, Any], scratch: Path) -> ReplayPlan:
    """Check some `REPLAY_ARGUMENTS`, and write the player's QoS file into the scratch folder."""
    if not given.get("bag") or not given.get("image"):
        raise ValueError("name the bag and its image topic: bag:=PATH image:=TOPIC")
    player = {name: given.get(name, each.default) for name, each in PLAYER_ARGUMENTS.items()}
    bag = user_path(player["bag"]).absolute()
    if not os.path.exists(bag):  # noqa: PTH110 (Path.exists raises if the name is too long)
        raise ValueError(f"{bag} does not exist")
    for_node = {name: value for name, value in given.items() if name not in player}
    sides = {name: beside(given["image"], name) for name in SIDE_INPUTS if name != "depth"}
    node = plan_node(sides | for_node, read_preset("replay"))
    # A bag's topics have full names, whatever the node's namespace.
    inputs = {name: in_full(topic) for name, topic in node.remappings.items()}
    topics = list(inputs.values())
    if node.image_transport in TRANSPORTS:
        topics[0] += f"/{node.image_transport}"
    further = [in_full(topic) for topic in player["topics"].split()]
    named = [inputs[name] for name in SIDE_INPUTS if given.get(name)]
    check_topics(bag, topics[0], named + further)
    command = play_command(bag, player, topics, scratch)
    command += ["--clock"] if node.parameters.get("use_sim_time") else []
    command += ["--topics", *topics, *further]
    waiter = [sys.executable, "-m", "superpixel_ros.ros.launching.readiness", topics[0]]
    waiter += [in_full(node.namespace)] if node.namespace else []
    return ReplayPlan(replace(node, remappings=inputs), command, waiter)


def play_command(
    bag: Path, player: Mapping[str, Any], topics: list[str], scratch: Path
) -> list[str]:
    # The player repeats the recorded QoS, and cameras are often best effort.
    lossless = {topic: {"reliability": "reliable", "history": "keep_all"} for topic in topics}
    qos_file = scratch / "qos.yaml"
    qos_file.write_text(yaml.safe_dump(lossless), encoding="utf-8")
    command = ["ros2", "bag", "play", str(bag), "--disable-keyboard-controls"]
    command += ["--rate", str(player["rate"]), "--delay", str(player["delay"])]
    command += ["--qos-profile-overrides-path", str(qos_file)]
    command += ["--wait-for-all-acked", str(ACKNOWLEDGE_MS)]
    return command


def in_full(topic: str) -> str:
    return "/" + topic.lstrip("/")


def check_topics(bag: Path, image: str, others: list[str]) -> None:
    """Refuse a topic that the bag lacks, for the player would play nothing and succeed."""
    if (types := recorded_topics(bag)) is None:
        return
    listing = ", ".join(f"{name} ({types[name]})" for name in sorted(types)) or "none"
    for topic in image, *others:
        if topic not in types:
            raise ValueError(f"{bag} has no messages on {topic}; its topics are: {listing}")
    if types[image] not in ("Image", "CompressedImage"):
        raise ValueError(f"{image} is no image topic; the topics of {bag} are: {listing}")
