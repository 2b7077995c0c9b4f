"""A camera's stream and a rig's: messages in, answers out. Needs no ROS."""
