"""`superpixels transport`: the Fast DDS profile for a camera driver on this machine."""

import argparse

from superpixel_ros.ros.transport import fitted_profile, profile_variable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Before you start the driver: export "$(superpixels transport)"'


def run(arguments: argparse.Namespace) -> int:
    print(f"{profile_variable()}={fitted_profile()}")
    return 0
