"""A ring of four cameras in the drawn town square, as a process: WIDTH HEIGHT HZ --ros-args ..."""

import sys
from itertools import cycle
from threading import Event

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from superpixel_ros.demo.ring import ring_mounts
from superpixel_ros.demo.scenes.lenses import pixel_rays, places_in_panorama, sampled
from superpixel_ros.demo.scenes.panorama import Panorama
from superpixel_ros.io.messages import image_fields
from superpixel_ros.ros.conversion import image_message
from superpixel_ros.ros.process import run_node

DRAWN = 12  # frames, played forth and back, so that drawing takes no time from the nodes
QUEUE_DEPTH = 5


class RingNode(Node):
    """Publishes `<camera>/image` and `<camera>/camera_info`. The cameras take turns."""

    def __init__(self, width: int, height: int, rate: float) -> None:
        super().__init__("ring", start_parameter_services=False)
        square = Panorama(2048, 1024)
        panoramas = [square.draw(index / rate) for index in range(DRAWN)]
        cameras = []
        for name, mount in ring_mounts(width, height).items():
            places = places_in_panorama(pixel_rays(mount), panoramas[0].shape)
            drawn = [image_fields(sampled(each, places), square.encoding) for each in panoramas]
            images = [image_message(Header(), fields) for fields in drawn]
            lens = mount.camera
            k = [lens.fx, 0.0, lens.cx, 0.0, lens.fy, lens.cy, 0.0, 0.0, 1.0]
            info = CameraInfo(width=width, height=height, distortion_model="plumb_bob", k=k)
            info_publisher = self.create_publisher(CameraInfo, f"{name}/camera_info", QUEUE_DEPTH)
            image_publisher = self.create_publisher(Image, f"{name}/image", QUEUE_DEPTH)
            frames = cycle(images + images[-2:0:-1])
            cameras.append((name, info_publisher, info, image_publisher, frames))
        self._turns = cycle(cameras)
        self.create_timer(1 / rate / len(cameras), self._publish)

    def _publish(self) -> None:
        name, info_publisher, info, image_publisher, frames = next(self._turns)
        image = next(frames)
        image.header = info.header = Header(stamp=self.get_clock().now().to_msg(), frame_id=name)
        info_publisher.publish(info)
        image_publisher.publish(image)


def create(_stopping: Event) -> RingNode:
    return RingNode(int(sys.argv[1]), int(sys.argv[2]), float(sys.argv[3]))


if __name__ == "__main__":
    sys.exit(run_node(create, "ring"))
