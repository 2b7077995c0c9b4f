"""`python -m superpixel_ros.ros.node` runs the node."""

from superpixel_ros.ros.node.lifecycle import main

main()
