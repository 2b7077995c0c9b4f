"""A stand-in for a camera, and the demo around it. Only `publisher` and `watcher` need ROS."""
