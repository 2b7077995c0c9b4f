"""What the launch files do. Only `actions` and `replay` need ROS, and none needs numba."""
