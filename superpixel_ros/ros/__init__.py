"""The ROS 2 node and its client. `launching` and `transport` import without ROS."""
