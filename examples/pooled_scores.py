"""From a network's coarse scores to objects with sharp borders.

    python examples/pooled_scores.py frame.jpg objects.png

A region takes the class with the best mean score, which *snaps* the network's cells to the image's
edges. Snapping helps when all you have is a hard mask at about 1/16 of the frame's size; for that,
use `result.pool(mask, "mode")`. Soft scores give a better mask when enlarged bilinearly, so pool
them for a decision per region or object, as here.
"""

import argparse

import cv2
import numpy as np

from superpixel_ros import overlay, segment

STRIDE = 16  # pixels to a cell of the network's output
CLASSES = {"grass": (50, 140, 60), "sky": (230, 180, 130), "soil": (50, 80, 120)}  # typical BGR
SOFTNESS = 20.0  # grey levels


def network(image: np.ndarray) -> np.ndarray:
    """Stand in for your model: return classes × rows × columns of probabilities, by colour."""
    size = max(image.shape[1] // STRIDE, 1), max(image.shape[0] // STRIDE, 1)
    cells = cv2.resize(image, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    distances = np.array([np.linalg.norm(cells - colour, axis=2) for colour in CLASSES.values()])
    likelihoods = np.exp(-distances / SOFTNESS)
    return likelihoods / likelihoods.sum(axis=0)


def find_objects(image: np.ndarray, scores: np.ndarray):
    """Return a region for each patch of one class, with that class and its mean score."""
    # Regions that are smaller than cells would only repeat the cells.
    result = segment(image, n_segments=min(scores[0].size // 3 + 1, 2000))
    channels_last = scores.transpose(1, 2, 0)
    classes = result.pool(channels_last).argmax(axis=1)
    objects = result.merge_by_class(classes)
    kinds = np.empty(objects.count, int)
    kinds[objects.parents] = classes
    return objects, kinds, objects.pool(channels_last)[np.arange(objects.count), kinds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("image", help="the picture to read")
    parser.add_argument("output", help="the picture to write, with the objects' borders")
    arguments = parser.parse_args()
    if (image := cv2.imread(arguments.image)) is None:
        parser.error(f"{arguments.image} is not an image that OpenCV can read")
    objects, kinds, confidences = find_objects(image, network(image))
    rows = zip(kinds, confidences, objects.regions["area"], objects.interior_points(), strict=True)
    for kind, confidence, area, (u, v) in rows:
        print(f"{list(CLASSES)[kind]} ({confidence:.2f}): {area} pixels around ({u}, {v})")
    if not cv2.imwrite(arguments.output, overlay(image, objects)):
        parser.error(f"cannot write {arguments.output}")


if __name__ == "__main__":
    main()
