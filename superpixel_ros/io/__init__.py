"""What the node and the commands share. None of it needs ROS."""
