"""Whole frames between processes and hosts. Run as a script, this is the inside of a sandbox."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data

from superpixel_ros.io.messages import read_stamp
from superpixel_ros.ros.transport import RECEIVE_BUFFER_LIMIT
from testbed.process import READER, ROOT
from testbed.session import IS_FAST_DDS, Session, frame

SANDBOX = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec"]
DOCKER = """
mount -t tmpfs -o size=64m tmpfs /dev/shm
ip link set lo up
"""
WORKSTATION = DOCKER.replace("64m", "1g")
# Two namespaces, joined to each other and to nothing else.
SECOND_HOST = """
mount -t tmpfs tmpfs /run
ip netns add far
ip link add near type veth peer name far netns far
ip address add 192.0.2.1/24 dev near
ip link set near up
ip -n far address add 192.0.2.2/24 dev far
ip -n far link set far up
ip -n far link set lo up
"""
ON_SECOND_HOST = ["ip", "netns", "exec", "far", "sh", "-ec"]
ON_SECOND_HOST += ['mount -t tmpfs tmpfs /dev/shm; exec "$@"', "sh"]


def ramp(width, height):
    return np.broadcast_to(np.arange(width, dtype=np.uint8)[:, None], (height, width, 3))


def large_segments():
    return {file for file in Path("/dev/shm").iterdir() if file.stat().st_size > 2**23}


def start_reader(session, camera, output, prefix=()):
    """Return a reader's process, once it has received something."""
    reader = session.start([*prefix, *READER, output])

    def has_received():
        camera.publish(frame(ramp(64, 48)))
        return session.spin(0.2, lambda: reader.has_said("received"))

    session.wait_for(has_received)
    return reader


def best_effort_frames_arrive(width, height):
    # Cyclone needs a socket buffer that holds a frame, and only root can raise the limit on that.
    has_room = IS_FAST_DDS or int(RECEIVE_BUFFER_LIMIT.read_text()) > width * height * 3
    with Session(discovery="SUBNET") as session:
        session.start_ready()
        camera = session.publisher(qos=qos_profile_sensor_data if has_room else 1)
        reader = start_reader(session, camera, "labels")
        assert len(large_segments()) == (3 if IS_FAST_DDS else 0)
        for stamp in range(1, 11):
            camera.publish(frame(ramp(width, height), stamp))
            session.wait_for(lambda text=f"received {stamp}.": reader.has_said(text))


def best_effort_frames_arrive_in_dockers_shared_memory():
    best_effort_frames_arrive(1920, 1080)


def best_effort_panoramas_arrive():
    best_effort_frames_arrive(3840, 1920)


def a_respawning_node_fills_no_shared_memory():
    with Session() as session:
        segments = set()
        for _ in range(3):
            session.start_ready().stop(signal.SIGKILL)
            segments |= large_segments()
            assert len(large_segments()) == (2 if IS_FAST_DDS else 0)  # with the session's own
        assert len(segments) == (4 if IS_FAST_DDS else 0)


def outputs_reach_a_second_host():
    with Session(discovery="SUBNET") as session:
        session.node()
        camera = session.publisher()
        reader = start_reader(session, camera, "labels", ON_SECOND_HOST)
        for stamp in range(1, 4):
            camera.publish(frame(ramp(640, 480), stamp))
            session.wait_for(lambda text=f"received {stamp}.": reader.has_said(text))


@pytest.mark.parametrize(
    ("set_up", "scenario"),
    [
        (DOCKER, best_effort_frames_arrive_in_dockers_shared_memory),
        (WORKSTATION, best_effort_panoramas_arrive),
        (WORKSTATION, a_respawning_node_fills_no_shared_memory),
        (DOCKER + SECOND_HOST, outputs_reach_a_second_host),
    ],
    ids=["64 MB of shared memory", "3840x1920", "respawning", "second host"],
)
def test_in_a_sandbox(set_up, scenario):
    if subprocess.run([*SANDBOX, set_up], capture_output=True).returncode:
        pytest.skip("needs iproute2, and the right to make namespaces")
    run = subprocess.run(
        [*SANDBOX, set_up + 'exec "$@"', "sh", sys.executable, __file__, scenario.__name__],
        env={**os.environ, "PYTHONPATH": f"{ROOT}:{os.environ.get('PYTHONPATH', '')}"},
        capture_output=True,
        text=True,
        timeout=900,
    )
    assert run.returncode == 0, run.stdout + run.stderr


def test_a_stalled_viewer_holds_back_no_labels(session):
    session.start_ready()
    labels, camera = session.output("labels"), session.publisher()
    viewer = start_reader(session, camera, "overlay")
    session.connect(camera, frame(ramp(64, 48), 1000), labels)
    viewer.popen.send_signal(signal.SIGSTOP)
    for stamp in range(60):  # enough to fill the history, the segment and the viewer's port
        assert read_stamp(session.ask(camera, frame(ramp(1280, 720), stamp), labels)) == stamp


if __name__ == "__main__":
    globals()[sys.argv[1]]()
