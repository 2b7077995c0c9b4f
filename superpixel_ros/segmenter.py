"""The library's entry points."""

import math
import warnings
from contextlib import nullcontext
from pathlib import Path
from typing import Any, cast

import numpy as np

from superpixel_ros.camera.model import CameraModel
from superpixel_ros.classes import Classifier
from superpixel_ros.images.tone.intensity import IntensityScale
from superpixel_ros.kernels.buffers import BufferPool
from superpixel_ros.kernels.cache import prune_cache
from superpixel_ros.kernels.compiling import (
    compile_notice,
    notice,
    rare_collections,
    second_compiler,
)
from superpixel_ros.kernels.threads import ThreadPool
from superpixel_ros.pipeline.budget import Budget, Costs
from superpixel_ros.pipeline.frame import FrameInput
from superpixel_ros.pipeline.plan import DELIVERY
from superpixel_ros.pipeline.run import StreamState, run_frame
from superpixel_ros.pipeline.work import Work
from superpixel_ros.result import Result, Stats
from superpixel_ros.rigs.calibration import read_lens_pair
from superpixel_ros.rigs.dual_fisheye import DualFisheye, LensPair, dual_fisheye
from superpixel_ros.settings.model_file import read_model
from superpixel_ros.settings.options import OPTIONS, Options, is_number
from superpixel_ros.settings.parameters import preset_options
from superpixel_ros.temporal.tracker import TrackerState
from superpixel_ros.warm_up import play_sample, sample_calls, use_every_method

TIMES = ("stamp", "started_ns", "spent_ns")
FRAME_KEYWORDS = (*TIMES, "camera", "contours", "attention", "depth", "replay")


class Segmenter:
    """Segments the frames of one stream, from one thread at a time.

    Keywords are options. They win over those of `preset`, which is a name or a YAML file,
    and those over the options that a `classifier` was trained with.
    `doubts` holds the last frame's warnings. Set `warns` to False to get them only there.
    """

    warns = True
    doubts: tuple[Warning, ...] = ()

    def __init__(self, preset: str | Path = "", **options: Any) -> None:
        self._chosen: dict[str, Any] = {}  # the options that the user or a preset has given
        self._calibration: tuple[str, LensPair | None] = "", None
        self.classifier: Classifier | None = None
        self.configure(preset, **options)
        self._buffers, self._threads = BufferPool(), ThreadPool(self.options.threads)
        self._state = StreamState(IntensityScale(), Costs(), TrackerState())
        self._budget: Budget | None = None  # the last frame's, open for `delivered`

    def __getstate__(self) -> dict[str, Any]:
        """A copy goes on with the stream, but the last frame's clock is this process's."""
        return {**vars(self), "_budget": None}

    def configure(self, preset: str | Path = "", **changes: Any) -> None:
        """Change options for the frames to come, or raise a ValueError and change none."""
        changes, model = preset_options(preset) | changes, self.classifier
        if "classifier" in changes:
            path = OPTIONS["classifier"].checked(changes["classifier"])
            model = read_model(path, Classifier) if path else None
        chosen = self._chosen | changes
        options = Options().changed(**(model.options if model else {}) | chosen)
        self._lens_pair(options)
        self.options, self.classifier = options, model
        self._chosen = {name: getattr(options, name) for name in chosen}

    def lenses(self, shape: tuple[int, ...]) -> DualFisheye:
        """Return how a dual-fisheye frame of this height and width maps to directions."""
        return dual_fisheye(shape, self.options, self._lens_pair(self.options))

    def _lens_pair(self, options: Options) -> LensPair | None:
        path = options.lens_calibration
        if path != self._calibration[0]:
            self._calibration = path, read_lens_pair(path) if path else None
        return self._calibration[1]

    def reset(self) -> None:
        """Forget the frames so far. Their track ids are not given out again."""
        self._state = StreamState(IntensityScale(), Costs(), self._state.tracker.forgotten())
        self._budget = None

    def warmup(self) -> None:
        """Compile or load every kernel, so that no frame and no change of options waits for one."""
        notice.is_due = False  # Whoever asks for this expects the wait.
        with second_compiler(warm_up_backwards), rare_collections():
            for result in [
                play_sample(Segmenter(**options), frame) for options, frame in sample_calls()
            ]:
                use_every_method(result)
        prune_cache()

    def __call__(
        self,
        image: np.ndarray,
        encoding: str | None = None,
        mask: np.ndarray | None = None,
        *,
        depth: np.ndarray | None = None,
        camera: CameraModel | None = None,
        stamp: int | None = None,
        started_ns: int | None = None,
        spent_ns: int = 0,
        contours: np.ndarray | None = None,
        attention: np.ndarray | None = None,
        replay: Work | str | None = None,
    ) -> Result:
        """Segment one frame, or raise a ValueError that says what is wrong with it.

        image: height × width, with a third axis for several channels.
        encoding: a `sensor_msgs` name. Without one, three channels are BGR and one is intensity.
        mask: height × width; pixels where it is 0 belong to no region.
        depth: height × width, aligned: uint16 millimetres or float32 metres, or as
            `depth_scale` says. 0 and 65535 are no reading.
        camera: gives each region its bearing. What a fisheye's model does not reach is masked.
        stamp: the frame's time in nanoseconds. With `temporal`, a step back starts afresh.
        started_ns: when the budget began, as `time.monotonic_ns()`. The default is now.
        spent_ns: the CPU time that the frame has had since. The rest was waiting, which costs
            refinement but no regions.
        contours: for cici, contour strength per pixel, as uint8 or from 0 to 1.
        attention: weights of any size, 0 or more. Regions are densest where they are highest.
        replay: an earlier `stats.work` or its JSON. Its options take the place of this stream's.
        """
        if stamp is not None or started_ns is not None or spent_ns:
            check_times(stamp=stamp, started_ns=started_ns, spent_ns=spent_ns)
        budget, self.doubts = Budget(started_ns, spent_ns), ()
        work = None if replay is None else replayable(replay)
        if camera is not None and not isinstance(camera, CameraModel):
            raise ValueError("camera must be a CameraModel; see CameraModel.from_camera_info")
        options = work.options if work else self.options

        if self._budget is not None:
            self._budget.close()
            self._budget = None
        if not self._threads.is_fit_for(self.options.threads):
            self._buffers, self._threads = BufferPool(), ThreadPool(self.options.threads)

        lenses, model = self._lens_pair(options), self.classifier
        if model and options.classifier != model.path:  # A replay's file may have moved.
            options = options.changed(classifier=model.path)
        elif options.classifier and not model:
            model = read_model(options.classifier, Classifier)
        given = FrameInput(
            image, encoding, mask, camera, stamp, contours, work, lenses, attention, depth, model
        )
        with nullcontext() if self._state.frames else compile_notice():
            state, outcome = run_frame(
                self._state, given, options, budget, self._buffers, self._threads
            )
        self.doubts = outcome.doubts
        for doubt in self.doubts if self.warns else ():
            warnings.warn(doubt, stacklevel=2)
        self._state, self._budget = state, budget  # A frame that raises changes nothing.
        stats = timed(outcome.stopped_by, outcome.work, budget)
        return Result(outcome.labels, outcome.regions, outcome.edges, stats, past=outcome.past)

    def delivered(self, result: Result) -> Stats:
        """Count the time since the last frame's result into that frame, and return its stats.

        Call this after publishing, and later budgets keep that time back.
        """
        if self._budget is None:
            return result.stats
        self._budget.done(DELIVERY)
        self._budget.close()  # now, and not while the next frame waits
        return timed(result.stats.stopped_by, result.stats.work, self._budget)


def check_times(**times_ns: object) -> None:
    for name, value in times_ns.items():
        if value is not None and not (is_number(value) and math.isfinite(cast(float, value))):
            raise ValueError(f"{name} must be a number of nanoseconds, got {value!r}")


def replayable(replay: Work | str) -> Work:
    if isinstance(replay, str):
        return Work.from_json(replay)
    if not isinstance(replay, Work):
        raise ValueError(f"replay must be a result's stats.work or its JSON, got {replay!r}")
    replay.check()
    return replay


def warm_up_backwards() -> None:
    """Reach the kernels in the opposite order to `warmup`, so that two processes share the work."""
    with rare_collections():
        for options, frame in reversed(list(sample_calls())):
            use_every_method(play_sample(Segmenter(**options), frame))


def timed(stopped_by: str, work: Work, budget: Budget) -> Stats:
    elapsed_ms = budget.elapsed_ms
    overran = 0 < work.options.budget_ms < elapsed_ms
    return Stats(elapsed_ms, dict(budget.stages_ms), stopped_by, overran, work)


def segment(
    image: np.ndarray, encoding: str | None = None, mask: np.ndarray | None = None, **keywords: Any
) -> Result:
    """Segment one image, keeping no state. Keywords are options, and those of a frame."""
    if is_number(encoding):  # as scikit-image's `slic` takes it
        raise ValueError(f"the second argument is the encoding; write n_segments={encoding}")
    of_frame = {name: keywords.pop(name) for name in FRAME_KEYWORDS if name in keywords}
    return Segmenter(**keywords)(image, encoding, mask, **of_frame)
