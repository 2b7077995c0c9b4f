"""`superpixels bag --rig`: the cameras of a rig file, and the join of their graphs."""

from argparse import Namespace
from posixpath import join

from superpixel_ros.bags.golden import GoldenBag, GoldenNode
from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import POINT_CLOUD
from superpixel_ros.bags.rig_job import RigJob
from superpixel_ros.bags.run import CameraPlan, JoinPlan
from superpixel_ros.bags.topics import IMAGE_TYPES, named, topics_of
from superpixel_ros.cli.bag_plan import PER_CAMERA, plan_camera
from superpixel_ros.cli.flags import flag_name, warn
from superpixel_ros.rigs.views import naming_camera
from superpixel_ros.ros.launching.rig import RigPlan, topic_of
from superpixel_ros.settings.parameter_files import NODE_NAME
from superpixel_ros.settings.topics import SIDE_INPUTS


def plan_rig_cameras(
    arguments: Namespace, rig: RigPlan, bag: Bag, golden: GoldenBag | None, stats_bag: Bag | None
) -> list[CameraPlan]:
    """Plan each camera as its node would run. One that the bag lacks is left out, and named."""
    given = {name: vars(arguments)[f"{name}s"] for name in ("topic", *PER_CAMERA)}
    given |= {"preset": arguments.preset, "params_file": arguments.params_file}
    for name in filter(given.get, given):
        raise ValueError(
            f"the rig file sets each camera, so {flag_name(name)} cannot go with --rig"
        )
    cameras, absences = [], []
    for plan, entry in zip(rig.cameras, rig.entries, strict=True):
        try:
            topic = named(bag, topic_of(plan, "image"), IMAGE_TYPES)
        except ValueError as error:
            absences.append(f"camera {plan.namespace}: {error}")
            continue
        sides = {f"{name}_topic": topic_of(plan, name) for name in SIDE_INPUTS if entry.get(name)}
        node = join("/", plan.namespace, NODE_NAME)
        own = dict.fromkeys(PER_CAMERA) | sides | {"topic": topic, "node": node, "nodes": [node]}
        flags = Namespace(**vars(arguments) | own, parameters=plan.parameters)
        with naming_camera(plan.namespace):
            if golden and node not in golden.nodes():
                raise ValueError(f"{golden.bag.path} has no {node}/labels")
            cameras.append(plan_camera(flags, bag, golden, stats_bag))
    if not cameras:
        raise ValueError(absences[0])
    for line in absences:
        warn(f"{line}; left out")
    return cameras


def plan_join(rig: RigPlan | None, bag: Bag, golden: GoldenBag | None) -> JoinPlan | None:
    """Plan the join, if the rig file asks for one."""
    clouds = topics_of(golden.bag, [POINT_CLOUD]) if golden else []
    nodes = [name.removesuffix("/regions") for name in clouds if name.endswith("/regions")]
    rigs = [node for node in nodes if golden and node not in golden.nodes()]
    if not (rig and rig.join):
        if rigs:
            print(f"Not checking the graph of {', '.join(rigs)}; see --rig.")
        return None
    versions = [origin.labels_version for origin in golden.origins.values()] if golden else []
    settings = rig.join.at_infinity_by_default() if min(versions, default=4) < 4 else rig.join
    job = RigJob(bag, settings, golden.bag if golden and golden.is_recording else None, warn)
    if golden and job.node not in rigs:
        raise ValueError(f"{golden.bag.path} has no {job.node}/regions; make it with --rig")
    return JoinPlan(job, GoldenNode(golden, job.node) if golden else None)
