"""Several cameras, each segmented in its own pixels, as one graph around the robot."""

import math
import time
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from superpixel_ros.camera.model import CalibrationWarning
from superpixel_ros.camera.poses import states_axes
from superpixel_ros.images.encodings import as_array, frame_size
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.result import Result, Stats
from superpixel_ros.rigs.calibration import cameras_in
from superpixel_ros.rigs.joiner import Joiner
from superpixel_ros.rigs.mounts import WRITTEN_CURE, skyward
from superpixel_ros.rigs.result import RigGraph
from superpixel_ros.rigs.views import as_mount
from superpixel_ros.segmenter import Segmenter, check_times
from superpixel_ros.settings.join import open_calibration
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.user_text import concerning

RIG_OPTIONS = ("budget_ms", "threads")
JOIN_GUESS_NS = 300_000  # for each camera, until a join has been timed
JOIN_SAFETY_FACTOR = 1.5

Keywords = dict[str, Any]


@dataclass(frozen=True)
class RigStats:
    """How one frame of the rig went."""

    elapsed_ms: float
    join_ms: float
    overran: bool  # it took longer than `budget_ms`
    cameras: dict[str, Stats]


@dataclass(frozen=True, eq=False, repr=False)
class RigResult(RigGraph):
    """One segmented frame of every camera. It stays valid after the next."""

    stats: RigStats


class Rig:
    """Segments the frames of a rig, from one thread at a time.

    cameras: for each name, (CameraModel, pose) or (CameraModel, pose, its own options); or the
        path of a calibration file. A pose takes the camera's optical frame to the rig's.
    distance: metres from the middle of the cameras at which their views are matched.
    ground_z: the ground's height in the rig's frame. Views that meet it are matched there.
        With neither of the two, it is 0 for cameras that stand clearly above that height.

    Other keywords are options of each camera, but `budget_ms` and `threads` are the whole rig's.
    """

    def __init__(
        self,
        cameras: Mapping[str, tuple[Any, ...]] | str | Path,
        preset: str | Path = "",
        *,
        distance: float | None = None,
        ground_z: float | None = None,
        **options: Any,
    ) -> None:
        if isinstance(cameras, str | Path):
            cameras = cameras_in(open_calibration(cameras))
        if not (isinstance(cameras, Mapping) and cameras):
            raise ValueError("a rig needs cameras, as {name: (CameraModel, pose)}")
        self.options: Options = Segmenter(preset, **options).options
        self._segmenters: dict[str, Segmenter] = {}
        mounts = {}
        for name, given in cameras.items():
            with concerning(f"camera {name}"):
                mounts[name] = as_mount(given)
                own = given[2] if given[2:] else {}
                self._segmenters[name] = Segmenter(preset, **options)
                self._configure(self._segmenters[name], own, len(cameras))
        finest = max(each.options.n_segments for each in self._segmenters.values())
        self.joiner = Joiner(mounts, distance, ground_z, finest)
        cures = {name: WRITTEN_CURE for name in mounts if not states_axes(cameras[name][1])}
        for line in skyward(mounts, cures).values():
            warnings.warn(line, CalibrationWarning, stacklevel=2)
        self._threads = ThreadPool(self.options.threads)
        self._join_ns = deque([JOIN_GUESS_NS * len(mounts)], maxlen=9)

    def _configure(self, segmenter: Segmenter, own: Any, cameras: int) -> None:
        if not isinstance(own, Mapping):
            raise ValueError(f"its own options must be a dict, got {own!r}")
        for name in own.keys() & RIG_OPTIONS:
            raise ValueError(f"{name} covers the whole rig; give it to Rig")
        segmenter.configure(**own, threads=max(self.options.threads // cameras, 1))
        if segmenter.options.projection != "planar" or not segmenter.options.graph:
            raise ValueError("a rig's cameras need projection planar and graph=True")

    def reset(self) -> None:
        """Forget the frames so far. Their track ids are not given out again."""
        for segmenter in self._segmenters.values():
            segmenter.reset()

    def warmup(self) -> None:
        """Compile or load every kernel, and find the seams of cameras whose size is known."""
        Segmenter().warmup()
        for name, (camera, _) in self.joiner.mounts.items():
            width, height = np.floor_divide(camera.window[2:], camera.binning).tolist()
            if width and height:
                self.joiner.view(name, (height, width))

    def __call__(
        self,
        images: Mapping[str, np.ndarray | None],
        encoding: Mapping[str, str] | str | None = None,
        mask: Mapping[str, np.ndarray] | np.ndarray | None = None,
        *,
        started_ns: int | None = None,
        **keywords: Any,
    ) -> RigResult:
        """Segment a frame of each camera, or raise a ValueError that names the one at fault.

        An image of None leaves that camera out of this frame. `encoding`, `mask` and the other
        keywords of a `Segmenter`'s frame take a dict by camera, or one value for all.
        """
        check_times(started_ns=started_ns)
        started_ns = time.monotonic_ns() if started_ns is None else int(started_ns)
        frames, sizes = self._frames(images, {"encoding": encoding, "mask": mask, **keywords})
        kept_back_ns = JOIN_SAFETY_FACTOR * median(self._join_ns)
        usable_ns = round(self.options.budget_ms * 1e6 - kept_back_ns)

        if not self._threads.is_fit_for(self.options.threads):
            self._threads = ThreadPool(self.options.threads)
        queues = share_out(sizes, self.options.threads)
        jobs: list[Callable[[], Any]] = [
            partial(self._segment, queue, frames, started_ns, usable_ns) for queue in queues
        ]
        results: dict[str, Result] = {}
        for outcome in self._threads.together(jobs, math.inf):
            if isinstance(outcome, Exception):
                raise outcome
            results |= outcome

        joining_ns = time.monotonic_ns()
        units = {name: frame["image"].dtype.name for name, frame in frames.items()}
        graph = self.joiner(results, units)
        ended_ns = time.monotonic_ns()
        self._join_ns.append(ended_ns - joining_ns)
        elapsed_ms, join_ms = (ended_ns - started_ns) / 1e6, (ended_ns - joining_ns) / 1e6
        overran = 0 < self.options.budget_ms < elapsed_ms
        stats = RigStats(elapsed_ms, join_ms, overran, {n: results[n].stats for n in frames})
        return RigResult(**vars(graph), stats=stats)

    def _frames(
        self, images: Mapping[str, Any], keywords: Keywords
    ) -> tuple[dict[str, Keywords], dict[str, int]]:
        """Return the arguments of each camera's frame, and its number of pixels."""
        names = ", ".join(map(str, self._segmenters))
        if not isinstance(images, Mapping):
            raise ValueError(f"images must map each of {names} to an array")
        by_camera = {key: value for key, value in keywords.items() if isinstance(value, Mapping)}
        for name in set(images).union(*by_camera.values()).difference(self._segmenters):
            raise ValueError(f"camera {name}: the rig has no such camera, only {names}")
        frames, sizes = {}, {}
        for name, (camera, _) in self.joiner.mounts.items():
            if name not in images:
                raise ValueError(f"camera {name}: it has no image; give None to go on without it")
            if images[name] is None:
                continue
            frame = keywords | {key: value.get(name) for key, value in by_camera.items()}
            image, encoding = as_array(images[name], frame["encoding"])
            frame |= {"image": image, "encoding": encoding}
            with concerning(f"camera {name}"):
                shape = frame_size(image, encoding)
            # The join measures bearings itself, so only a lens's mask and depth need the camera.
            if self.joiner.view(name, shape).valid is not None or frame.get("depth") is not None:
                frame["camera"] = camera
            frames[name], sizes[name] = frame, math.prod(shape)
        if not frames:
            raise ValueError(f"no camera has a frame; the rig has {names}")
        return frames, sizes

    def _segment(
        self, queue: dict[str, int], frames: dict[str, Keywords], started_ns: int, usable_ns: int
    ) -> dict[str, Result] | Exception:
        """Segment one thread's cameras. An error is returned, to be raised once all have ended."""
        results, budget_ns = {}, round(self.options.budget_ms * 1e6)
        deadline_ns, cpu_deadline_ns = started_ns + usable_ns, time.thread_time_ns() + usable_ns
        try:
            for name in list(queue):
                # A Segmenter has the whole budget, so its share is set by how much has gone. A
                # share is of the time left, so that what one camera saves goes to the rest.
                now_ns, share = time.monotonic_ns(), queue[name] / sum(queue.values())
                gone_ns = budget_ns - round(share * (deadline_ns - now_ns))
                spent_ns = budget_ns - round(share * (cpu_deadline_ns - time.thread_time_ns()))
                if budget_ns:
                    frames[name] |= {"started_ns": now_ns - gone_ns, "spent_ns": spent_ns}
                with concerning(f"camera {name}"):
                    result = self._segmenters[name](**frames[name])
                if budget_ns:
                    own = replace(result.stats, elapsed_ms=(time.monotonic_ns() - now_ns) / 1e6)
                    result = replace(result, stats=own)
                results[name] = result
                del queue[name]
        except Exception as error:
            return error
        return results


def share_out(sizes: dict[str, int], threads: int) -> list[dict[str, int]]:
    """Return each thread's cameras, largest first."""
    queues: list[dict[str, int]] = [{} for _ in range(min(threads, len(sizes)))]
    for name in sorted(sizes, key=lambda name: -sizes[name]):
        min(queues, key=lambda queue: sum(queue.values()))[name] = sizes[name]
    return queues
