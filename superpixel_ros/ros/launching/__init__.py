"""What the launch files do. Only `actions` needs ROS, and nothing here needs numba."""
