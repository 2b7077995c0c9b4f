"""Play a bag into a node that answers every frame, once that node is ready.

ros2 launch superpixel_ros replay.launch.py bag:=match image:=/camera/image_raw
"""

from pathlib import Path

from launch.logging import launch_config

from superpixel_ros.ros.launching.actions import (
    command_action,
    described,
    node_action,
    raise_on_failure,
)
from superpixel_ros.ros.launching.replay import REPLAY_ARGUMENTS, plan_replay


def generate_launch_description():
    return described(REPLAY_ARGUMENTS, start)


def start(arguments, context):
    plan = plan_replay(arguments, Path(launch_config.log_dir))
    node = node_action(plan.node, context, on_exit=raise_on_failure)
    player = command_action(plan.player, context)
    if plan.prelude:
        player = command_action(plan.prelude, context, then=player)
    return [node, command_action(plan.await_node, context, then=player)]
