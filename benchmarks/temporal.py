"""How long track ids last, how well objects are carried, and what tracking costs."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np

from benchmarks.frames import FULL_HD, HD, VGA, data_parser, load_frames, load_samples, resized
from benchmarks.planted import found, shared_pixels
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter
from superpixel_ros.result import Result
from superpixel_ros.settings.catalogue import ALGORITHMS
from testbed.footage import kept_share, noisy, panned

LATER = 10  # frames, after which ids are compared
CARRIED = 5  # frames
# Pixels a frame, down and right.
MOVES = {"Still": (0, 0), "Pan, 4 px right": (0, 4), "Pan, 3 px right and 2 down": (2, 3)}
TARGETS = [(y, x) for y in (60, 160, 250, 330, 420) for x in (100, 300, 500)]


def lasting_rows(data: Path, algorithms: list[str]) -> Iterator[list[object]]:
    pictures = {
        "bsds500/train": load_frames(data / "bsds500/train/images", limit=4),
        "soccer, 640×480": load_frames(data / "soccer/images", VGA, limit=4),
        **{f"highres, {w}×{h}": load_frames(data / "highres", (w, h), 1) for w, h in (HD, FULL_HD)},
    }
    for name, images in pictures.items():
        for move, (down, right) in MOVES.items():
            shares = np.empty((len(algorithms), len(images)))
            for column, image in enumerate(images):
                frames = noisy(panned(image, down, right))
                for row, algorithm in enumerate(algorithms):
                    first, *_, last = map(Segmenter(algorithm=algorithm, temporal=True), frames)
                    shares[row, column] = kept_share(first, last, LATER * down, LATER * right)
            yield [move, name, *(f"{each.mean():.1%} ({each.min():.1%})" for each in shares)]


def dis_sources(images: list[np.ndarray]) -> list[np.ndarray]:
    """Return where each pixel was a frame ago, by OpenCV's ultrafast DIS flow at half size."""
    flow, (height, width) = cv2.DISOpticalFlow_create(0), images[0].shape[:2]
    greys = (cv2.cvtColor(image, cv2.COLOR_BGR2GRAY) for image in images)
    small = [cv2.resize(grey, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for grey in greys]
    grid = np.dstack(np.indices((height, width), np.float32)[::-1])
    moves = (flow.calc(now, before, None) for before, now in pairwise(small))
    return [grid, *(grid + 2 * cv2.resize(move, (width, height)) for move in moves)]


def carried_ious(
    results: list[Result], masks: list[np.ndarray], step: Callable[[int, np.ndarray], np.ndarray]
) -> list[float]:
    """Return an object's mean IoU: carried as shares, and snapped to regions in each frame."""
    ious = []
    for start in range(0, len(results) - CARRIED, 3):
        end, shares = start + CARRIED, results[start].pool(np.dstack([masks[start]] * 2))
        for at in range(start + 1, end + 1):
            shares[:, 1] = shares[:, 1] > 0.5
            shares = step(at, shares)
        ours, truth = results[end].paint(shares > 0.5), masks[end][..., None]
        ious.append((ours & truth).sum(axis=(0, 1)) / (ours | truth).sum(axis=(0, 1)))
    return np.mean(ious, axis=0).tolist()


def leaked(results: list[Result], masks: list[np.ndarray]) -> int:
    """Count the pixels in the smaller part of each region that an object's border cuts."""
    pairs = zip(results, masks, strict=True)
    return sum(shared_pixels(result.labels, mask).min(axis=1).sum() for result, mask in pairs)


def clip_figures(folder: Path, algorithm: str) -> list[float]:
    samples = load_samples(folder)
    images, masks = [image for image, _ in samples], [truths[0] > 0 for _, truths in samples]
    streams = {str(each): Segmenter(algorithm=algorithm, temporal=each) for each in (False, True)}
    alone, tracked = (list(map(stream, images)) for stream in streams.values())
    sources = dis_sources(images)

    def by_flow(at: int, shares: np.ndarray) -> np.ndarray:
        before = alone[at - 1].paint(shares.astype(np.float32))
        moved = cv2.remap(before, sources[at], None, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        return alone[at].pool(moved)

    without_ms, with_ms = typical_ms(streams, images, rounds=3).values()
    return [
        leaked(tracked, masks) / leaked(alone, masks),
        *carried_ious(tracked, masks, lambda at, shares: tracked[at].carry(shares)),
        *carried_ious(alone, masks, by_flow),
        100 * float(np.mean([(each.regions["age"] == 0).mean() for each in tracked[1:]])),
        *(without_ms, with_ms, with_ms / without_ms),
    ]


def clip_rows(data: Path, algorithms: list[str]) -> Iterator[list[object]]:
    folders = sorted(path.parent for path in data.glob("video/*/images"))
    for algorithm in algorithms:
        rows = {folder.name: clip_figures(folder, algorithm) for folder in folders}
        for name, row in {**rows, "Mean": np.mean([*rows.values()], axis=0)}.items():
            yield [name, algorithm, *(f"{figure:.2f}" for figure in row)]


def speed_rows(data: Path) -> Iterator[list[object]]:
    picture = load_frames(data / "highres", (VGA[0] + 76, VGA[1]), 1)[0]
    films = {
        "Still": noisy([resized(picture, VGA)] * 20),
        "Pan, 4 px right": noisy(panned(picture, 0, 4, 20)),
        "soccer": load_frames(data / "soccer/sequence_match", VGA)[:20],
        "davis_car_shadow": load_frames(data / "video/davis_car_shadow/images", VGA)[:20],
    }
    for name, film in films.items():
        streams = {str(each): Segmenter(n_segments=1000, temporal=each) for each in (False, True)}
        without_ms, with_ms = typical_ms(streams, film + film[-2:0:-1]).values()
        yield [name, without_ms, with_ms, with_ms / without_ms]


def hot_spot_share(frames: list[np.ndarray], temporal: bool) -> float:
    """Five targets at a time appear in the fifth frame."""
    hits = []
    for group in range(3):
        segmenter = Segmenter("thermal", budget_ms=0, temporal=temporal)
        for at, frame in enumerate(frames):
            targets = np.zeros((5 * (at > 3), *frame.shape), bool)
            for target, (y, x) in zip(targets, TARGETS[group::3], strict=False):
                target[y : y + 5, x + at : x + at + 5] = True
            hits += found(segmenter(frame + np.uint16(800) * targets.any(axis=0)).labels, targets)
    return float(np.mean(hits))


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--algorithms", nargs="+", choices=ALGORITHMS, default=["plant"])
    arguments = parser.parse_args()
    data, algorithms = arguments.data, arguments.algorithms
    ious = (f"IoU, {how}{kind}" for how in ("carry", "DIS") for kind in ("", ", snapped"))
    times = "Without, ms", "With, ms", "Time ratio"
    print_table("640×480, 1000 regions", ["Clip", *times], speed_rows(data))
    print_table(
        "With temporal ÷ without at 400 regions, and an object carried five frames",
        ["Clip", "Algorithm", "UE ratio", *ious, "New ids, %", *times],
        clip_rows(data, algorithms),
    )
    print_table(
        "Points with the same track ten frames later, with noise of 3 grey levels: mean (worst)",
        ["Camera", "Pictures", *algorithms],
        lasting_rows(data, algorithms),
    )
    frames = load_frames(data / "thermal/sequence_raw16")[:28]
    print_table(
        "Frames in which a 5×5 target, 800 counts warm and moving 1 px a frame, has its own region",
        ["Preset", "Without temporal", "With"],
        [["thermal", *(f"{hot_spot_share(frames, each):.0%}" for each in (False, True))]],
    )


if __name__ == "__main__":
    main()
