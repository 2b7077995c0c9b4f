"""What the launch files do. Only `actions` and `readiness` need ROS, and none needs numba."""
