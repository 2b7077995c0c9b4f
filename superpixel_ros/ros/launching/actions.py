"""Plans as actions of ROS 2's launch system."""

from collections.abc import Callable, Mapping
from typing import Any

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, ExecuteProcess, OpaqueFunction
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from superpixel_ros.ros.launching.plan import NodePlan, read_arguments
from superpixel_ros.ros.transport import transport_environment
from superpixel_ros.settings.options import Option
from superpixel_ros.settings.parameter_files import NODE_NAME

Start = Callable[[dict[str, Any], LaunchContext], list[Action]]


def described(arguments: Mapping[str, Option], start: Start) -> LaunchDescription:
    """Declare the arguments, and call `start` with those that the user gave."""

    def begin(context: LaunchContext) -> list[Action]:
        return start(read_arguments(context.launch_configurations, arguments), context)

    declarations = [
        DeclareLaunchArgument(name, default_value="", description=each.description)
        for name, each in arguments.items()
    ]
    return LaunchDescription([*declarations, OpaqueFunction(function=begin)])


def node_action(
    plan: NodePlan,
    context: LaunchContext,
    executable: str = "superpixel_node",
    name: str = NODE_NAME,
    **keywords: Any,
) -> Node:
    parameters = {name: launchable(value) for name, value in plan.parameters.items()}
    return Node(
        package="superpixel_ros",
        executable=executable,
        name=name,
        namespace=plan.namespace or None,
        remappings=list(plan.remappings.items()),
        parameters=[parameters] if parameters else None,
        additional_env=transport_environment(context.environment),
        output="screen",
        **keywords,
    )


def launchable(value: Any) -> Any:
    """launch_ros would read text as YAML, and it refuses an empty list unless that is text."""
    value = "[]" if value in ((), []) else value
    return ParameterValue(value, value_type=str) if isinstance(value, str) else value


def command_action(
    command: list[str], context: LaunchContext, then: Action | None = None
) -> ExecuteProcess:
    """Run a command whose failure ends the launch, and whose success starts `then`."""

    def on_exit(exited: Any, context: LaunchContext) -> Action | None:
        raise_on_failure(exited, context)
        return None if context.is_shutdown else then

    environment = transport_environment(context.environment)
    return ExecuteProcess(cmd=command, additional_env=environment, output="screen", on_exit=on_exit)


def raise_on_failure(exited: Any, context: LaunchContext) -> None:
    """End the launch with a status that is not 0, unless it is ending already."""
    if exited.returncode and not context.is_shutdown:
        raise RuntimeError(f"{exited.process_name} failed; its reason is above")
