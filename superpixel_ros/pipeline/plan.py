"""What to do with a frame: all that its options ask, what its budget allows, or what was done."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, wraps

from superpixel_ros.images.attention import concentration
from superpixel_ros.images.level import COLOUR_PLANES
from superpixel_ros.kernels.clock import NEVER
from superpixel_ros.pipeline.budget import Budget, Step
from superpixel_ros.pipeline.frame import Frame
from superpixel_ros.pipeline.work import Work
from superpixel_ros.refine import PASSES_AT_START
from superpixel_ros.settings.catalogue import ALGORITHMS, FALLBACK
from superpixel_ros.settings.options import Options

FEWEST_CELLS = 9000  # A coarser level would save little, and hide small things.
LEAST_SHARE = 0.6  # A mask that leaves more of the frame does not make the level finer, and dearer.
MOST_CROWDING = 2.5  # Attention may leave regions this many times fewer cells before a finer level.
FLOOR_CELLS = 8192  # at most, in the level of the cheapest start
DECODE = {masked: Step(("decode", masked), 0) for masked in (False, True)}
FEATURES = Step(("features",), 0)  # without a budget
DELIVERY = Step(("publish",), 0)
MOTION = Step(("motion",), 150_000)
TRACKING_NS_PER_CELL = 35
TRACKED_CELLS = 40  # per region; with fewer, noise would decide too much at the finer levels
NS_PER_REGION = 300
CLASSES_NS_PER_REGION = 300
DEPTH_NS_PER_PIXEL, DEPTH_FIELDS_NS_PER_PIXEL = 1.2, 6  # in the features, and in the graph


def remembered(stage: str) -> Callable[[Callable[..., Step]], Callable[..., Step]]:
    """Work a step out once for like frames. Without a budget, nothing but its stage is read."""
    bare = Step((stage,), 0)

    def decorate(method: Callable[..., Step]) -> Callable[..., Step]:
        @wraps(method)
        def look_up(plan: "Plan", *details: object) -> Step:
            if not plan.budget.limited:
                return bare
            if (step := plan.steps.get((stage, details))) is None:
                step = plan.steps[stage, details] = method(plan, *details)
            return step

        return look_up

    return decorate


class Plan:
    """Spends a budget in order of value, keeping back the time for what cannot be cut.

    The order is the partition, then refinement from coarse to fine. A busy computer costs only the
    finer levels: the partition and its first refinement take too little time to buy any.
    """

    max_steps = NEVER

    def __init__(
        self, frame: Frame, factor: int, options: Options, budget: Budget, tracks: bool = False
    ) -> None:
        self.frame, self.options, self.budget = frame, options, budget
        self._factor = factor  # the `start_factor`
        self.tracks = tracks  # The last frame's regions are to be taken up.
        self._is_refined = False
        self.degraded = False  # Something was left out for lack of time.
        if budget.limited:
            alike = options, frame.pyramid.layout, tracks, frame.attention is None
            self.steps: dict[object, Step] = frame.pyramid.buffers.kept("steps", alike, dict)

    @cached_property
    def _load(self) -> tuple[object, ...]:
        """What bears on the cost of every step. Counts within a fifth of each other cost alike."""
        count = round(4 * math.log2(self.options.n_segments))
        planar = self.options.projection != "equirectangular"
        return count, self.options.threads, planar, inputs_of(self.frame)

    def start(self) -> tuple[str, int]:
        """Return the algorithm to run, and the factor of its level."""
        if not self.budget.limited:
            return self.options.algorithm, self._factor
        for algorithm, factor in self._starts():
            after = *self._tracking(factor), *self._worth_refining(algorithm, factor)
            if self.budget.affords(self.partition_step(algorithm, factor), *after):
                break
            self.degraded = True
        return algorithm, factor

    @cached_property
    def tracking_factor(self) -> int:
        """The factor of the level on which regions are tracked when there is time enough."""
        factor, cells = self._factor, TRACKED_CELLS * self.options.n_segments
        while self.options.refine and factor > 1 and self.frame.cells(factor) < cells:
            factor //= 2
        return factor

    def partition_deadline_ns(self, algorithm: str, factor: int) -> int:
        """In CPU time. A partition that would fit twice over need not watch the clock."""
        if not self.budget.limited:
            return NEVER
        step, after = self.partition_step(algorithm, factor), self._tracking(factor)
        after += self._closing(0)
        is_safe = self.budget.affords(step, step, *after)
        return NEVER if is_safe else self.budget.cpu_deadline_before(*after)

    def passes(self, factor: int, wanted: int) -> int:
        """Return how many refinement passes to make at a level."""
        if not self.budget.limited:
            return wanted
        after = *self._tracking(factor), *self._closing(factor)
        fits = self.budget.allows if self._is_refined else self.budget.affords
        self._is_refined = True
        for passes in range(wanted, 0, -1):
            if fits(self.refine_step(factor, passes), *after):
                return passes
            self.degraded = True
        return 0

    @remembered("partition")
    def partition_step(self, algorithm: str, factor: int) -> Step:
        ns_per_cell = ALGORITHMS[algorithm].ns_per_cell
        options = self.options
        regions = min(options.n_segments, self._cells(factor))
        guess_ns = 50_000 + ns_per_cell * self._cells(factor) + NS_PER_REGION * regions
        extras: tuple[bool, ...] = options.refine, options.adaptive_compactness
        extras += options.texture_weight > 0, self.frame.attention is not None
        extras += options.contour_seeding, options.contour_distance, options.min_priority > 0
        return Step(("partition", algorithm, factor, *extras, *self._load), guess_ns)

    @remembered("refine")
    def refine_step(self, factor: int, passes: int) -> Step:
        guess_ns = 50_000 + self._cells(factor) * (0.5 + 0.6 * passes)
        return Step(("refine", factor, passes, *self._load), guess_ns)

    @remembered("tracking")
    def tracking_step(self, factor: int) -> Step:
        guess_ns = 100_000 + TRACKING_NS_PER_CELL * self._cells(factor)
        return Step(("tracking", factor, *self._load), guess_ns)

    @remembered("labels")
    def labels_step(self, finest: int) -> Step:
        """Labels at full size. `finest` is the factor of the last level refined, or 0."""
        masks, merges = self.frame.pyramid.is_masked, bool(self.options.merge_threshold)
        ns_per_pixel = 0.2 + 0.3 * masks + 3 * merges
        parts = ("mask",) * masks + ("merge",) * merges
        return Step(("labels", *parts, finest, *self._load), self._cells(1) * ns_per_pixel)

    @remembered("graph")
    def graph_step(self, finest: int) -> Step:
        """The tables, which take longer where borders are ragged."""
        guess_ns = 100_000 + self._cells(1) * (0.45 + 0.35 / math.sqrt(finest or math.inf))
        guess_ns += self._cells(1) * DEPTH_FIELDS_NS_PER_PIXEL * (self.frame.depth is not None)
        name = "graph", self.options.graph, self.tracks, finest, *self._load
        return Step(name, guess_ns * self.options.graph)

    @remembered("classes")
    def classes_step(self) -> Step:
        guess_ns = 50_000 + CLASSES_NS_PER_REGION * self.options.n_segments
        return Step(("classes", self.options.classifier, *self._load), guess_ns)

    def _tracking(self, factor: int) -> tuple[Step, ...]:
        """Return what tracking is still to come, once the labels have reached a level."""
        is_to_come = self.tracks and factor >= self.tracking_factor
        return (self.tracking_step(factor),) if is_to_come else ()

    def _closing(self, finest: int) -> tuple[Step, ...]:
        steps = self.labels_step(finest), self.graph_step(finest), DELIVERY
        has_classes = self.options.classifier and self.options.graph
        return (*steps, self.classes_step()) if has_classes else steps

    def _worth_refining(self, algorithm: str, factor: int) -> tuple[Step, ...]:
        """Return what must fit after a partition for it to beat the next cheaper start.

        Unrefined, the dearer algorithms gain less than the time that they take would.
        """
        if algorithm == FALLBACK or not self.options.refine:
            return self._closing(0)
        return self.refine_step(factor, PASSES_AT_START), *self._closing(factor)

    def _cells(self, factor: int) -> int:
        height, width = self.frame.pyramid.shape(factor)
        return height * width

    def _starts(self) -> Iterator[tuple[str, int]]:
        """Yield ever cheaper ways to start. The last is the floor: a few of PLANT's rectangles."""
        options, factor = self.options, self._factor
        yield options.algorithm, factor
        if options.algorithm != FALLBACK:
            coarser = 2 * factor
            while self.frame.cells(coarser) >= 3 * options.n_segments:
                yield options.algorithm, coarser
                coarser *= 2
            yield FALLBACK, factor
        while self.frame.cells(factor) > FLOOR_CELLS:
            factor *= 2
            yield FALLBACK, factor


class Replay(Plan):
    """Does again what a work record says, however long that takes."""

    def __init__(
        self, frame: Frame, factor: int, work: Work, budget: Budget, tracks: bool = False
    ) -> None:
        super().__init__(frame, factor, work.options, budget, tracks)
        self._work, self.max_steps = work, work.steps

    def start(self) -> tuple[str, int]:
        start = self._work.algorithm, self._work.downscale
        self.degraded = start != (self.options.algorithm, self._factor)
        return start

    def passes(self, factor: int, wanted: int) -> int:
        passes = self._work.passes[factor.bit_length() - 1]
        self.degraded |= passes < wanted
        return passes


def features_step(frame: Frame, budget: Budget) -> Step:
    if not budget.limited:
        return FEATURES
    ns_per_pixel = 0.5 if frame.pyramid.planes == COLOUR_PLANES else 1.3
    ns_per_pixel += DEPTH_NS_PER_PIXEL * (frame.depth is not None)
    guess_ns = 50_000 + ns_per_pixel * math.prod(frame.pyramid.shape(1))
    return Step(("features", inputs_of(frame)), guess_ns)


def inputs_of(frame: Frame) -> tuple[int, bool, bool]:
    """A part of a step's name, since a mask, depth and a band may come and go within a stream."""
    return frame.pyramid.planes, frame.pyramid.is_masked, frame.depth is not None


def start_factor(frame: Frame, options: Options) -> int:
    """Return the factor at which regions are first formed when there is time enough."""
    if options.downscale:
        factor, cells = 1 << options.downscale.bit_length() - 1, float(options.n_segments)
    else:
        wanted = ALGORITHMS[options.algorithm].cells_wanted(options.n_segments, options.refine)
        if attention := frame.attention:
            density = attention.density(frame.pyramid.level(attention.factor), 1)
            wanted *= max(concentration(density) / MOST_CROWDING, 1)
        share = frame.area / (frame.pyramid.height * frame.pyramid.width)
        factor, cells = 1024, max(wanted, FEWEST_CELLS) * max(share, LEAST_SHARE)
    widest = math.isqrt(int(frame.area / cells))  # a cell that leaves that many
    return min(factor, 1 << max(widest.bit_length() - 1, 0))
