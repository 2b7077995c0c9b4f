"""The camera's node."""

import time
from collections.abc import Iterable

from builtin_interfaces.msg import Time
from rclpy.duration import Duration
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import Header

from superpixel_ros.demo.sources import SourceFrame
from superpixel_ros.images.encodings import frame_size
from superpixel_ros.ros.endpoints import to_image
from superpixel_ros.ros.subscription import is_remapped
from superpixel_ros.settings.topics import beside, is_rectified

QUEUE_DEPTH = 10  # frames kept to be sent again
SIDE_ENCODINGS = {"uint8": "mono8", "uint16": "16UC1", "float32": "32FC1"}
SETTLE_S = 0.5  # a subscriber that has found one topic takes a moment to find the others
PARTING = Duration(seconds=5)  # for the last frames; Fast DDS asks after lost ones every 3 s


class CameraNode(Node):
    """Publishes `image`, `camera_info` beside it and what else `first` has. It is never spun."""

    def __init__(
        self, frame_id: str, restamp: bool, first: SourceFrame, namespace: str = ""
    ) -> None:
        super().__init__("camera", namespace=namespace, start_parameter_services=False)
        self._frame_id, self._restamp = frame_id, restamp
        self._image = self.create_publisher(Image, "image", QUEUE_DEPTH)
        self.topic = self._image.topic_name
        usual = beside(self.topic, "camera_info")
        info_topic = "camera_info" if is_remapped(self, "camera_info") else usual
        self._info = self.create_publisher(CameraInfo, info_topic, QUEUE_DEPTH)
        self._sides = {x: self.create_publisher(Image, x, QUEUE_DEPTH) for x in first.planes}

    def play(self, frames: Iterable[SourceFrame], wait_s: float) -> None:
        """Publish frames, once someone subscribes to the image or else after `wait_s`."""
        self.get_logger().info(f"publishing on {self.topic}")
        deadline = time.monotonic() + wait_s
        while not self._image.get_subscription_count() and time.monotonic() < deadline:
            time.sleep(0.02)
        time.sleep(SETTLE_S if wait_s and self._image.get_subscription_count() else 0)
        try:
            for frame in frames:
                self.publish(frame)
        except ValueError:  # A damaged bag has still given its whole frames.
            self._image.wait_for_all_acked(PARTING)
            raise
        self._image.wait_for_all_acked(PARTING)

    def publish(self, frame: SourceFrame) -> None:
        header = Header(stamp=self.get_clock().now().to_msg(), frame_id=self._frame_id)
        if frame.header is not None:
            header.frame_id = frame.header.frame_id
            if not self._restamp:
                header.stamp = Time(sec=frame.header.stamp.sec, nanosec=frame.header.stamp.nanosec)
        info = info_message(header, frame)
        if frame.is_rectified and not is_rectified(self.topic) and info.p[0]:
            # Under our topic's name the frame is taken for raw, so K and D must describe it.
            info.k, info.d = info.p.reshape(3, 4)[:, :3].ravel(), [0.0] * 5
            info.distortion_model = "plumb_bob"
        self._info.publish(info)
        for name, plane in frame.planes.items():
            if plane is not None:
                self._sides[name].publish(to_image(header, plane, SIDE_ENCODINGS[plane.dtype.name]))
        pixels = frame.image.astype(frame.image.dtype.newbyteorder("<"), copy=False)
        image = to_image(header, pixels, frame.encoding)
        image.height, _ = frame_size(pixels, frame.encoding)  # Further rows are planes of chroma.
        self._image.publish(image)


def info_message(header: Header, frame: SourceFrame) -> CameraInfo:
    """Return the frame's calibration, a drawn camera's, or else one whose K is zero."""
    if (info := frame.camera_info) is None:
        height, width = frame_size(frame.image, frame.encoding)
        drawn = CameraInfo(header=header, height=height, width=width)
        if frame.pinhole:
            focal, across, down = map(float, frame.pinhole)
            drawn.k = [focal, 0.0, across, 0.0, focal, down, 0.0, 0.0, 1.0]
            drawn.distortion_model, drawn.d = "plumb_bob", [0.0] * 5
        return drawn
    window = ("x_offset", "y_offset", "height", "width")
    return CameraInfo(
        header=header,
        distortion_model=info.distortion_model,
        roi=RegionOfInterest(
            do_rectify=bool(info.roi.do_rectify), **{n: getattr(info.roi, n) for n in window}
        ),
        **{name: getattr(info, name) for name in ("height", "width", "binning_x", "binning_y")},
        **{matrix: [float(entry) for entry in getattr(info, matrix)] for matrix in "dkrp"},
    )
