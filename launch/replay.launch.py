"""Play a bag into a node that answers every frame, once that node is ready.

ros2 launch superpixel_ros replay.launch.py bag:=match image:=/camera/image_raw
"""

from pathlib import Path

from launch.logging import launch_config

from superpixel_ros.ros.launching.actions import (
    described,
    node_action,
    player_action,
    raise_on_failure,
    when_ready,
)
from superpixel_ros.ros.launching.replay import REPLAY_ARGUMENTS, plan_replay


def generate_launch_description():
    return described(REPLAY_ARGUMENTS, start)


def start(arguments, context):
    plan = plan_replay(arguments, Path(launch_config.log_dir))
    node = node_action(plan.node, context, on_exit=raise_on_failure)
    return [when_ready(node, player_action(plan.player, context)), node]
