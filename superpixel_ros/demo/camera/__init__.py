"""A stand-in for a camera driver. Only `publisher` needs ROS."""
