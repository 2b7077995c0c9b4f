"""What `superpixels bag` does with each camera, from the flags, the golden bag and `~/stats`."""

from argparse import Namespace
from contextlib import suppress
from posixpath import dirname, join
from typing import Any

from superpixel_ros.bags.golden import GoldenBag, GoldenNode
from superpixel_ros.bags.job import Job
from superpixel_ros.bags.provenance import OutputOrigin
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import DIAGNOSTICS
from superpixel_ros.bags.replay import RecordedRun, stats_topic
from superpixel_ros.bags.run import CameraPlan
from superpixel_ros.bags.topics import (
    IMAGE_TYPES,
    CameraTopics,
    camera_topics,
    depth_topics,
    first_message,
    image_topic,
    named,
    own_depth_topic,
    topics_of,
    unclaimed_side_topics,
)
from superpixel_ros.cli.flags import chosen_options, chosen_parameters, flag_name, warn
from superpixel_ros.images.encodings import frame_size
from superpixel_ros.images.stream import aspect_misfit, misalignment, read_frame
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.settings.options import Options
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS, without_transport
from superpixel_ros.stream.processor import IN_COLOUR, RECORDED_SETTINGS, FrameProcessor

USUAL_NODE = "/superpixels"
# Flags that come once for each camera. The parser lists the values of each under its plural.
PER_CAMERA = ("node", *(f"{name}_topic" for name in SIDE_INPUTS), "stats_topic", *SIDE_FILES)
INHERITED_PARAMETERS = (*RECORDED_SETTINGS, "depth_tolerance_ms", "depth_aligned")


def plan_cameras(
    arguments: Namespace, bag: Bag, golden: GoldenBag | None, stats_bag: Bag | None
) -> list[CameraPlan]:
    """Plan every camera and say what was chosen, or raise a ValueError."""
    each_cameras = split_by_camera(arguments, bag, golden)
    cameras = [plan_camera(flags, bag, golden, stats_bag) for flags in each_cameras]
    if golden:
        checked = [camera.golden.node for camera in cameras if camera.golden]
        if len(set(checked)) < len(checked):
            raise ValueError(
                f"{golden.bag.path} lacks labels for one of these cameras; "
                f"it has those of {', '.join(golden.nodes())}"
            )
        if others := [node for node in golden.nodes() if node not in checked]:
            print(f"Not checking the labels of {', '.join(others)}; see --topic.")
    return cameras


def split_by_camera(arguments: Namespace, bag: Bag, golden: GoldenBag | None) -> list[Namespace]:
    """Return the flags of each camera, as if it were the only one."""
    given = [named(bag, topic, IMAGE_TYPES) for topic in arguments.topics]
    topics = given or (golden and golden_topics(golden, bag, arguments.nodes)) or [None]
    columns = {name: one_each(name, vars(arguments)[f"{name}s"], topics) for name in PER_CAMERA}
    if len(topics) > 1 and not arguments.nodes:
        columns["node"] = nodes_beside(topics)
    for name, values in ("topic", topics), ("node", columns["node"]):
        if twice := [value for value in values if values.count(value) > 1]:
            raise ValueError(f"two cameras have the {name} {twice[0]}; give each its own --{name}")
    return [
        Namespace(**vars(arguments) | dict(zip(columns, values, strict=True)), topic=topic)
        for topic, *values in zip(topics, *columns.values(), strict=True)
    ]


def golden_topics(golden: GoldenBag, bag: Bag, nodes: list[str]) -> list[Any]:
    """Return the cameras that made a golden bag, or none if the input has them by other names."""
    origins = [golden.origins.get(node) for node in nodes or golden.nodes()]
    topics = [origin.image_topic for origin in origins if origin]
    present = [topic for topic in topics if topic in topics_of(bag, IMAGE_TYPES)]
    if golden.is_recording:  # It may hold nodes whose camera was not recorded.
        return list(dict.fromkeys(present))
    return topics if len(topics) > 1 else present


def one_each(name: str, values: list[Any], topics: list[Any]) -> list[Any]:
    if len(values) == len(topics):
        return values
    if not values or values == [""] or (name in SIDE_FILES and len(values) == 1):
        return (values or [None]) * len(topics)
    raise ValueError(
        f"give {flag_name(name)} once for each --topic, in the same order; "
        f"got {len(values)} for {len(topics)}"
    )


def nodes_beside(topics: list[Any]) -> list[str]:
    """Name a node in each camera's namespace, or below its topic where two share a namespace."""
    bases = [join("/", without_transport(topic)) for topic in topics]
    spaces = [dirname(base) for base in bases]
    return [
        (space if spaces.count(space) == 1 else base).rstrip("/") + USUAL_NODE
        for base, space in zip(bases, spaces, strict=True)
    ]


def plan_camera(
    flags: Namespace, bag: Bag, golden_bag: GoldenBag | None, stats_bag: Bag | None
) -> CameraPlan:
    node, golden = flags.node or USUAL_NODE, None
    options, parameters = chosen_options(flags), chosen_parameters(flags)
    seeks_depth = bool(parameters.get("use_depth")) and flags.depth_topic is None
    image, given = chosen_topics(flags, bag, seeks_depth)
    if golden_bag:
        golden_node = golden_bag.node_for(image, node, is_named=bool(flags.nodes))
        golden = GoldenNode(golden_bag, golden_node)
    if run := run_to_replay(flags, image, bag, golden, stats_bag):
        is_named = bool(stats_bag or flags.stats_topic)
        run = unless_contradicted(run, options, parameters, given["depth"], is_named)

    base = inherited(flags, image, golden, run)
    settings = {name: parameters.get(name, getattr(base, name)) for name in INHERITED_PARAMETERS}
    given = {name: base.side_topics.get(name) if t is None else t for name, t in given.items()}
    topics = checked_topics(bag, image, given, run, seeks_depth)
    for name in (name for name in SIDE_FILES if settings[name] and name not in parameters):
        try:
            FrameProcessor({name: settings[name]})
        except ValueError as error:
            cure = f"the golden bag was made with it, so give a copy with {flag_name(name)}"
            raise ValueError(f"{error}; {cure}") from error
    job = Job(bag, topics, vars(repeatable(base.options)) | options | settings, run, warn)
    if topics.sides["depth"] and not run:
        refuse_unaligned(job)
    # Threads change no output.
    record = job.processor.segmenter.options.changed(threads=1).to_record()
    origin = OutputOrigin(image, record, side_topics=given, replayed=bool(run), **settings)
    return CameraPlan(node, job, origin, golden, parameters.get("overlay_graph", False))


def chosen_topics(flags: Namespace, bag: Bag, seeks_depth: bool) -> tuple[str, dict[str, Any]]:
    """Return the image's topic, and each side input's or else None."""
    given = {name: getattr(flags, f"{name}_topic") for name in SIDE_INPUTS}
    depths = depth_topics(bag) if seeks_depth else []
    image = image_topic(bag, flags.topic, [*given.values(), *depths])
    if seeks_depth:
        given["depth"] = own_depth_topic(bag, image) or None
    return image, given


def unless_contradicted(
    run: RecordedRun,
    options: dict[str, Any],
    parameters: dict[str, Any],
    depth_topic: str | None,
    is_named: bool,
) -> RecordedRun | None:
    """Return the run if the flags agree with it, and say which. One that they name must agree."""
    changed = run.contradictions(options, parameters | {"depth_topic": depth_topic})
    if depth_topic == "" and run.first.get("depth_topic"):
        changed.append("depth_topic")
    if changed:
        reason = f"the run on {run.topic} had another {' and '.join(changed)}"
        if is_named:
            raise ValueError(f"cannot replay: {reason}")
        print(f"Segmenting afresh, since {reason}.")
        return None
    print(f"Replaying the run on {run.topic}; --no-replay segments afresh.")
    if note := version_note(run.first_work.version):
        warn(f"{run.topic}: {note}")
    return run


def inherited(
    flags: Namespace, image: str, golden: GoldenNode | None, run: RecordedRun | None
) -> OutputOrigin:
    """Return what holds where no flag is given: the run's, the golden bag's or the defaults."""
    base = OutputOrigin(image, {})
    if golden and golden.origin and not (flags.preset or flags.params_file or flags.rig):
        base = golden.origin  # A file is a whole configuration, in which a missing line counts.
    if not run:
        return base
    settings: dict[str, Any] = dict.fromkeys(RECORDED_SETTINGS, "")  # Each frame's record says.
    settings["calibration"] = run.first.get("calibration", base.calibration)
    return base._replace(options=run.first_work.options.to_record(), **settings)


def checked_topics(
    bag: Bag, image: str, given: dict[str, Any], run: RecordedRun | None, seeks_depth: bool
) -> CameraTopics:
    """Find the side inputs that are not `given`, which gains a replayed run's depth."""
    if run and not given["depth"] and (used := run.first.get("depth_topic")):
        with suppress(ValueError):  # Each frame that needs it then says that it is missing.
            given["depth"] = named(bag, used, IMAGE_TYPES)
    topics = camera_topics(bag, image, **given)
    if seeks_depth and not topics.sides["depth"]:
        warn(f"found no depth for {image}, so it is {IN_COLOUR}; see --depth-topic")
    mention_unclaimed(bag, topics, given)
    return topics


def refuse_unaligned(job: Job) -> None:
    """Raise a ValueError, before any output is made, if the first depth is not this camera's."""
    image, topic, processor = job.topics.image, job.topics.sides["depth"], job.processor
    if topic == image:
        raise ValueError(f"{image} is both the image and its depth; leave out --depth-topic")
    frame, depth, cause = first_message(job.bag, image), first_message(job.bag, topic), ""
    if frame and depth:
        with suppress(ValueError):  # A damaged message costs only its own frame.
            cause = aspect_misfit(read_frame(depth)[0].shape[:2], *frame_size(*read_frame(frame)))
        if not processor.settings["depth_aligned"]:
            cause = misalignment(depth, frame, processor.transforms) or cause
    if cause:
        raise ValueError(f"{topic}: {cause}")


def mention_unclaimed(bag: Bag, topics: CameraTopics, given: dict[str, str | None]) -> None:
    """Name topics that may be this camera's, though their names do not say so."""
    for name, spare in unclaimed_side_topics(bag).items():
        if given[name] is None and spare and not topics.sides[name]:
            warn(
                f"{topics.image} has no {name} beside it; if {' or '.join(spare)} is this "
                f"camera's, give {flag_name(name)}-topic"
            )


def repeatable(record: dict[str, Any]) -> Options:
    """Return stored options without those that suit only the machine that stored them."""
    return Options.from_record(record).changed(budget_ms=0, threads=1) if record else Options()


def run_to_replay(
    flags: Namespace, image: str, bag: Bag, golden: GoldenNode | None, stats_bag: Bag | None
) -> RecordedRun | None:
    """Find the `~/stats` that the flags name, or else the golden bag's, or else the input's."""
    if flags.no_replay:
        return None
    if golden and not (stats_bag or flags.stats_topic):
        is_first_hand = golden.is_first_hand
        topic = join(golden.node, "stats")
        is_told = chosen_options(flags).keys() - {"threads"}
        if topic in topics_of(golden.bag, [DIAGNOSTICS]) and golden.origin and not is_told:
            return RecordedRun(golden.bag, topic, has_every_frame=is_first_hand)
        if is_first_hand:
            return None
    topic = stats_topic(stats_bag or bag, image, flags.stats_topic)
    if stats_bag and not topic:
        raise ValueError(f"{stats_bag.path} holds no ~/stats for {image}")
    return RecordedRun(stats_bag or bag, topic) if topic else None
