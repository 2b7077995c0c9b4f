"""Save five frames of the drawn soccer match with their classes, for `superpixels train`.

python examples/drawn_match.py match
"""

import argparse
from pathlib import Path

import cv2

from superpixel_ros.demo.scenes import SCENES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="A new folder.")
    folder, match = parser.parse_args().folder, SCENES["soccer"]()
    if folder.exists():
        parser.error(f"{folder} exists; name a new folder")
    for part, draw in ("images", match.draw), ("labels", match.classes):
        (folder / part).mkdir(parents=True)
        for seconds in 1, 3, 5, 7, 9:
            (folder / part / f"{seconds}.png").write_bytes(cv2.imencode(".png", draw(seconds))[1])


if __name__ == "__main__":
    main()
