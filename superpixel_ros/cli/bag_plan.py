"""What `superpixels bag` does with each camera, from the flags, the golden bag and `~/stats`."""

from argparse import Namespace
from contextlib import nullcontext, suppress
from posixpath import dirname, join
from typing import Any

from superpixel_ros.bags.golden import GoldenBag, GoldenNode
from superpixel_ros.bags.job import FOLLOWED, Job, configure_as_before
from superpixel_ros.bags.provenance import SETTINGS, SIDE_TOPICS, USUAL_ORIGIN, repeatable
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.replay import RecordedRun, stats_topic
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.run import USUAL_NODE, CameraPlan
from superpixel_ros.bags.topics import IMAGE_TYPES, camera_topics, named, unclaimed_side_topics
from superpixel_ros.cli.flags import chosen_parameters, flag_name, warn
from superpixel_ros.pipeline.work import version_note
from superpixel_ros.ros.launching.rig import RigPlan, topic_of
from superpixel_ros.settings.options import OPTIONS
from superpixel_ros.settings.topics import SIDE_FILES, SIDE_INPUTS, without_transport
from superpixel_ros.settings.user_text import concerning
from superpixel_ros.stream.processor import FrameProcessor

# Flags that come once for each camera. The parser lists the values of each.
PER_CAMERA = ("topic", "node", *SIDE_TOPICS, "stats_topic", *SIDE_FILES)


def plan_cameras(
    arguments: Namespace, rig: RigPlan | None, bag: Bag, golden: GoldenBag | None, stats: Bag | None
) -> list[CameraPlan]:
    """Plan every camera and say what was chosen, or raise a ValueError."""
    cameras = []
    for own in rig_flags(arguments, rig, bag) if rig else split_flags(arguments, bag, golden):
        flags = Namespace(**vars(arguments) | dict.fromkeys(PER_CAMERA) | own)
        flags.names_node = bool(arguments.node or rig)
        with concerning(f"camera {own['name']}") if rig else nullcontext():
            if rig and golden and flags.node not in golden.nodes:
                raise ValueError(f"{golden.bag.path} has no {flags.node}/labels")
            cameras.append(plan_camera(flags, bag, golden, stats))
    if golden:
        checked = {camera.golden.node for camera in cameras if camera.golden}
        if len(checked) < len(cameras):
            has = f"it has those of {', '.join(golden.nodes)}"
            raise ValueError(f"{golden.bag.path} lacks labels for one of these cameras; {has}")
        if others := [node for node in golden.nodes if node not in checked]:
            print(f"Not checking the labels of {', '.join(others)}; see --topic.")
    return cameras


def split_flags(arguments: Namespace, bag: Bag, golden: GoldenBag | None) -> list[dict[str, Any]]:
    """Return the flags of each camera, as if it were the only one."""
    columns = {name: vars(arguments)[name] for name in PER_CAMERA}
    topics: list[Any] = [named(bag, topic, IMAGE_TYPES) for topic in arguments.topic]
    topics = topics or (golden and golden.cameras_in(bag, arguments.node)) or [None]
    columns["topic"] = topics
    if len(topics) > 1 and not arguments.node:
        columns["node"] = nodes_beside(topics)
    for name, values in columns.items():
        if not values or values == [""] or (name in SIDE_FILES and len(values) == 1):
            columns[name] = (values or [None]) * len(topics)
        elif len(values) != len(topics):
            got = f"in the same order; got {len(values)} for {len(topics)}"
            raise ValueError(f"give {flag_name(name)} once for each --topic, {got}")
        elif name in ("topic", "node") and (twice := [x for x in values if values.count(x) > 1]):
            raise ValueError(f"two cameras have the {name} {twice[0]}; give each its own --{name}")
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def rig_flags(arguments: Namespace, rig: RigPlan, bag: Bag) -> list[dict[str, Any]]:
    """Return the flags that would run each camera as its node. Name those that the bag lacks."""
    for name in *PER_CAMERA, "preset", "params_file":
        if vars(arguments)[name]:
            raise ValueError(f"the rig file sets each camera; leave out {flag_name(name)}")
    cameras, absences = [], []
    for plan in rig.cameras:
        own = {f"{name}_topic": topic_of(plan, name) for name in plan.named_sides}
        own |= {"name": plan.namespace, "node": f"/{plan.namespace}{USUAL_NODE}"}
        try:
            own["topic"] = named(bag, topic_of(plan, "image"), IMAGE_TYPES)
            cameras.append(own | {"parameters": plan.parameters})
        except ValueError as error:
            absences.append(f"camera {plan.namespace}: {error}")
    if not cameras:
        raise ValueError(absences[0])
    for line in absences:
        warn(f"{line}; left out")
    return cameras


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
    """Lay the flags over a replayed run's settings, and those over the golden bag's."""
    node, given = flags.node or USUAL_NODE, chosen_parameters(flags)
    given |= {name: vars(flags)[name] for name in SIDE_TOPICS if vars(flags)[name] is not None}
    seeks_depth = given.get("use_depth", False) and "depth_topic" not in given
    sides = {name: given.get(f"{name}_topic") for name in SIDE_INPUTS}
    found = camera_topics(bag, flags.topic, seeks_depth, **sides)
    if seeks_depth and found["depth"]:
        given["depth_topic"] = found["depth"]

    image, earlier, golden = found["image"], {}, None
    if golden_bag:
        golden = golden_bag.node_for(image, node, is_named=flags.names_node)
        # A file is a whole configuration, in which a missing line counts.
        if golden.origin and not (flags.preset or flags.params_file or flags.rig):
            earlier = repeatable(golden.origin)
    run = run_to_replay(flags, image, bag, golden, stats_bag)
    if run := run and unless_contradicted(run, given, bool(stats_bag or flags.stats_topic)):
        earlier |= repeatable(run.origin)
    inherited = {name: earlier[name] for name in FOLLOWED if name in earlier and name not in given}
    configure_as_before(FrameProcessor({}), inherited)  # Its files may have moved.
    chosen = USUAL_ORIGIN | earlier | given
    origin = USUAL_ORIGIN | {name: chosen[name] for name in SIDE_TOPICS + SETTINGS}
    if run and not origin["depth_topic"] and (used := run.first.get("depth_topic")):
        with suppress(ValueError):  # Each frame that needs it then says that it is missing.
            origin["depth_topic"] = named(bag, used, IMAGE_TYPES)

    topics = camera_topics(bag, image, **{name: origin[f"{name}_topic"] for name in SIDE_INPUTS})
    for name, spare in unclaimed_side_topics(bag).items():
        if origin[f"{name}_topic"] is None and not topics[name]:
            cure = f"if {' or '.join(spare)} is this camera's, give {flag_name(name)}-topic"
            warn(f"{image} has no {name} beside it; {cure}")
    parameters = {name: chosen[name] for name in (*OPTIONS, *SETTINGS) if name in chosen}
    job = Job(bag, topics, parameters | {"use_depth": seeks_depth}, run)
    segmenter = job.processor.segmenter
    record = segmenter.options.to_record() | {"threads": 1}  # They change no output.
    origin["model_checksum"] = segmenter.classifier and segmenter.classifier.checksum
    origin |= {"image_topic": image, "options": record, "replayed": bool(run)}
    return CameraPlan(node, job, origin, golden, given.get("overlay_graph", False))


def run_to_replay(
    flags: Namespace, image: str, bag: Bag, golden: GoldenNode | None, stats_bag: Bag | None
) -> RecordedRun | None:
    """Find the `~/stats` that the flags name, or else the golden bag's, or else the input's."""
    if flags.no_replay:
        return None
    if golden and not (stats_bag or flags.stats_topic):
        told = chosen_parameters(flags).keys() & OPTIONS.keys() - {"threads", "classifier"}
        if golden.run and not told:
            return golden.run
        if golden.is_first_hand:
            return None
    topic = stats_topic(stats_bag or bag, image, flags.stats_topic)
    if stats_bag and not topic:
        raise ValueError(f"{stats_bag.path} holds no ~/stats for {image}")
    return RecordedRun(stats_bag or bag, topic) if topic else None


def unless_contradicted(
    run: RecordedRun, given: dict[str, Any], is_named: bool
) -> RecordedRun | None:
    """Return the run if the flags agree with it, and say which. One that they name must agree."""
    if changed := run.contradictions(given):
        reason = f"the run on {run.topic} had another {' and '.join(changed)}"
        if is_named:
            raise ValueError(f"cannot replay: {reason}")
        print(f"Segmenting afresh, since {reason}.")
        return None
    print(f"Replaying the run on {run.topic}; --no-replay segments afresh.")
    if note := version_note(run.first_work.version):
        warn(f"{run.topic}: {note}")
    return run


def plan_join(rig: RigPlan | None, bag: Bag, golden: GoldenBag | None) -> RigJob | None:
    """Plan the join, if the rig file asks for one."""
    if rig and rig.join:
        return RigJob(bag, rig.join, golden)
    if golden and golden.rigs:
        print(f"Not checking the graph of {', '.join(golden.rigs)}; see --rig.")
    return None
