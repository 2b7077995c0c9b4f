"""One node for one camera.

ros2 launch superpixel_ros superpixels.launch.py image:=/camera/image_raw preset:=soccer
"""

from superpixel_ros.ros.launching.actions import described, node_action, raise_on_failure
from superpixel_ros.ros.launching.plan import NODE_ARGUMENTS, plan_node


def generate_launch_description():
    return described(NODE_ARGUMENTS, start)


def start(arguments, context):
    return [node_action(plan_node(arguments), context, on_exit=raise_on_failure)]
