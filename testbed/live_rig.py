"""The cameras of `rig_files` on real topics, and a reader of the rig's graph."""

import time

from sensor_msgs.msg import CameraInfo, Image

from superpixel_ros.io.messages import read_stamp, read_values
from superpixel_ros.ros.launching.rig import plan_rig
from superpixel_ros.ros.node.lifecycle import SuperpixelNode
from superpixel_ros.ros.rig_node import RIG_TYPES, RigNode
from testbed.process import ros_arguments
from testbed.rig_files import IMAGES, NAMES, lens_fields
from testbed.session import frame


class LiveRig:
    def __init__(self, session, node="rig"):
        self.session = session
        advertise = session.probe.create_publisher
        self._images = {name: advertise(Image, f"{name}/image", 5) for name in NAMES}
        self._infos = {name: advertise(CameraInfo, f"{name}/camera_info", 5) for name in NAMES}
        self.outputs = {
            name: session.collect(f"{node}/{name}", RIG_TYPES[name])
            for name in ("regions", "edges", "stats")
        }

    def with_nodes(self, file):
        """Create the nodes of a rig file in this process."""
        rig, session = plan_rig(file), self.session
        nodes = [(SuperpixelNode, plan) for plan in rig.cameras] + [(RigNode, rig.joining_node())]
        for kind, plan in nodes:
            words = ros_arguments(
                f"{session.namespace}/{plan.namespace}".rstrip("/"), plan.parameters
            )
            session.add(kind(context=session.context, cli_args=words))
        return self

    def send(self, *names, stamp=None):
        """Publish a frame of each camera, a millisecond apart, and return the first's stamp."""
        stamp = time.time_ns() if stamp is None else stamp
        for index, name in enumerate(names):
            image = frame(IMAGES[name], stamp + index * 1_000_000)
            image.header.frame_id = f"{name}_optical"
            self._infos[name].publish(CameraInfo(header=image.header, **lens_fields(name)))
            self._images[name].publish(image)
        return stamp

    def graph_of(self, *names):
        """Run these cameras until a graph has just them, and return its regions and edges."""
        sent = set()

        def find():
            sent.add(self.send(*names))
            self.session.spin(0.1)
            regions, edges, stats = (
                {read_stamp(x): x for x in got} for got in self.outputs.values()
            )
            for stamp in sent & regions.keys() & edges.keys() & stats.keys():
                if sum(map(bool, read_values(stats[stamp]).values())) == len(names):
                    return regions[stamp], edges[stamp]
            return None

        return self.session.wait_for(find)
