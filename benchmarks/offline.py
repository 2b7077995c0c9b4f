"""`superpixels bag` beside the library, and pooling."""

import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from scipy import ndimage

from benchmarks.frames import VGA, data_parser, timing_frames
from benchmarks.tables import print_table
from benchmarks.timing import typical_ms
from superpixel_ros import Segmenter, segment
from superpixel_ros.cli.main import main as superpixels
from superpixel_ros.kernels.buffers import keep_freed_memory
from testbed.camera_bag import image_entry, write_bag

REGIONS = 1000
BAG_FRAMES = 500
BAG_CASES = ["mcap"], ["sqlite3"], ["sqlite3", "--storage=sqlite3"], ["mcap", "--compress"]
CHANNELS = 64
REPORTING_MEMORY = """
from benchmarks.memory import resident_mib
from superpixel_ros.cli.main import main
assert main() == 0
print(resident_mib(peak=True))
"""


def words_for(source: Path, *flags: str) -> list[str]:
    output = tempfile.mkdtemp(dir=source.parent)
    return ["bag", str(source), f"-o={output}", f"--n-segments={REGIONS}", *flags]


def run_here(words: list[str]) -> None:
    """Run a command in this process, which leaves out the time of imports."""
    with redirect_stdout(io.StringIO()):
        if superpixels(words):
            raise RuntimeError(f"superpixels {' '.join(words)} failed")


def peak_mib(words: list[str]) -> float:
    printed = subprocess.check_output([sys.executable, "-c", REPORTING_MEMORY, *words])
    return float(printed.split()[-1])


def bag_row(data: Path, storage: str, *flags: str) -> list[object]:
    """`storage` is that of the input. The output is MCAP, unless the flags say otherwise."""
    frames = list(islice(cycle(timing_frames(data, VGA)), BAG_FRAMES))
    segmenter = Segmenter(n_segments=REGIONS)

    def library(_bag: Path) -> None:
        for image in frames:
            segmenter(image)

    with tempfile.TemporaryDirectory() as folder:
        entries = [image_entry("/image", n * 10**7, image) for n, image in enumerate(frames)]
        short = write_bag(Path(folder) / "short", entries[: BAG_FRAMES // 10], storage)
        long = write_bag(Path(folder) / "long", entries, storage)
        methods = {"bag": lambda bag: run_here(words_for(bag, *flags)), "library": library}
        times = typical_ms(methods, [long], rounds=2)
        rates = (1000 * BAG_FRAMES / each for each in times.values())
        memory = (peak_mib(words_for(bag, *flags)) for bag in (short, long))
        share = f"{times['library'] / times['bag']:.0%}"
        return [" ".join((storage, *flags)), *rates, share, *memory]


def pooling_rows(data: Path) -> Iterator[list[object]]:
    result = segment(timing_frames(data, VGA)[0], n_segments=REGIONS)
    labels, index = result.labels, np.arange(result.count)
    planes = np.random.default_rng(0).random((CHANNELS, *labels.shape), np.float32)
    first = np.moveaxis(planes, 0, -1)
    last = np.ascontiguousarray(first)
    methods = {
        "`scipy.ndimage.mean` on each plane": lambda _: [
            ndimage.mean(plane, labels, index) for plane in planes
        ],
        "`pool`, channels last in memory": lambda _: result.pool(last),
        "`pool`, channels first in memory": lambda _: result.pool(first),
    }
    times = typical_ms(methods, [None])
    for name, time in times.items():
        yield [name, time, next(iter(times.values())) / time]


def main() -> None:
    data = data_parser(__doc__).parse_args().data.absolute()
    keep_freed_memory()  # as the commands do
    counts = BAG_FRAMES // 10, BAG_FRAMES
    print_table(
        "superpixels bag: raw 640×480, plant, 1000 regions, with the graph",
        (
            "Input, flags",
            "Frames/s",
            "Library",
            "Share",
            *(f"Peak MiB, {n} frames" for n in counts),
        ),
        (bag_row(data, *each) for each in BAG_CASES),
    )
    print_table(
        f"Pooling {CHANNELS} float32 channels at 640×480 over 1000 regions",
        ("Method", "ms", "× SciPy"),
        pooling_rows(data),
    )


if __name__ == "__main__":
    main()
