"""`superpixels warmup`: fill the compile cache."""

import argparse
import tempfile
import time

from superpixel_ros.kernels.cache import cache_folder
from superpixel_ros.segmenter import Segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run it as the user who runs the node, after each install or upgrade."


def run(arguments: argparse.Namespace) -> int:
    folder = cache_folder()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        cure = "set NUMBA_CACHE_DIR to a writable folder, here and for the node"
        raise ValueError(f"cannot write to {folder}: {error.strerror}; {cure}") from error
    print(f"Compiling into {folder}; the first time takes a minute or two", flush=True)
    started = time.monotonic()
    Segmenter().warmup()
    print(f"Every algorithm is ready after {time.monotonic() - started:.1f} s")
    return 0
