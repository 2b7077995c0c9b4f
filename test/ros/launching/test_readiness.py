"""A replay's player is held back until its own node has subscribed."""

from superpixel_ros.ros.launching.replay import plan_replay
from superpixel_ros.ros.node.lifecycle import SuperpixelNode
from testbed.camera_bag import write_camera_bag
from testbed.process import Process


def test_the_wait_ends_with_the_planned_node_and_with_no_other(session, tmp_path):
    topic, namespace = f"{session.namespace}/image", f"{session.namespace}/ours"
    bag = write_camera_bag(tmp_path / "in", session.namespace)
    plan = plan_replay({"bag": str(bag), "image": topic, "namespace": namespace}, tmp_path)
    waiter, interrupted = (Process(plan.await_node, session.environment) for _ in range(2))
    session.callback(waiter.close), session.callback(interrupted.close)
    session.node("-r", f"image:={topic}")
    session.wait_for(lambda: session.probe.get_node_names().count("superpixels_readiness") == 2)
    assert not session.spin(0.5, lambda: waiter.popen.poll() is not None)
    assert interrupted.stop() != 0 and "Traceback" not in interrupted.log
    words = ["--ros-args", "-r", f"image:={topic}", "-r", f"__ns:={namespace}"]
    session.add(SuperpixelNode(context=session.context, cli_args=words))
    session.wait_for(lambda: waiter.popen.poll() is not None)
    assert waiter.popen.returncode == 0, waiter.log
