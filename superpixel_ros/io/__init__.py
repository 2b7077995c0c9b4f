"""What goes out: messages, overlays and files. None of it needs ROS."""
