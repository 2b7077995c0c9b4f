"""`superpixels transport`: the variable that lets this middleware move whole frames."""

import argparse
import os
import sys

from superpixel_ros.ros import transport


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = 'Before you start a driver or a subscriber: export "$(superpixels transport)"'


def run(arguments: argparse.Namespace) -> int:
    name = transport.middleware()
    if "fastrtps" in name:
        print(f"{transport.profile_variable()}={transport.fitted_profile()}")
        return 0
    # For a middleware that we have no settings for, the line changes nothing.
    variable, value = "RMW_IMPLEMENTATION", name
    if "cyclonedds" in name:
        variable, value = "CYCLONEDDS_URI", transport.cyclone_uri(os.environ)
    print(f"{variable}={value}")
    cure = transport.transport_cure({**os.environ, variable: value})
    print(f"If frames are lost on the way, {cure}", file=sys.stderr)
    return 0
