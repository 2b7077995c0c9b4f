"""One node for each camera of a rig and, if its file says so, one that joins their graphs.

ros2 launch superpixel_ros rig.launch.py rig:=my_rig.yaml
"""

from superpixel_ros.ros.launching.actions import described, node_action
from superpixel_ros.ros.launching.rig import RIG_ARGUMENTS, plan_rig


def generate_launch_description():
    return described(RIG_ARGUMENTS, start)


def start(arguments, context):
    if "rig" not in arguments:
        raise ValueError("name the file that lists the cameras: rig:=PATH; see config/rig.yaml")
    rig = plan_rig(arguments["rig"]).only(arguments.get("only", ""))
    actions = [node_action(plan, context) for plan in rig.cameras]
    if rig.join:
        actions.append(node_action(rig.joining_node(), context, "rig_node", rig.join.name))
    return actions
