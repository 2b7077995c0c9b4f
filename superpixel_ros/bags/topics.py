"""Find a camera's topics in a bag."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cache
from posixpath import basename, join, split
from typing import Any

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from superpixel_ros.camera.poses import TransformTree
from superpixel_ros.images.stream import misalignment, read_frame
from superpixel_ros.settings.topics import SIDE_INPUTS, STATIC_TRANSFORMS, beside, without_transport

IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
TRANSFORMS = "tf2_msgs/msg/TFMessage"
OUTPUTS = ("labels", "overlay", "regions", "edges", "stats", "classes")


def camera_topics(
    bag: Bag, image: str | None = None, seeks_depth: bool = False, **given: str | None
) -> dict[str, str]:
    """Return the topics of a camera's `Stream`, with "" for one it lacks, or raise a ValueError.

    Keywords name the topics of side inputs. Those that are None are sought beside the image and
    then in the namespaces above it, never in another camera's. Depth is sought only if asked for.
    """
    taken = [*given.values(), *(depth_topics(bag) if seeks_depth else ())]
    image = named(bag, image, IMAGE_TYPES) if image else only_camera(bag, taken)
    topics = {"image": image}
    for name in SIDE_INPUTS:
        if (topic := given.get(name)) is not None:
            types = [CAMERA_INFO] if name == "camera_info" else IMAGE_TYPES
            topics[name] = topic and named(bag, topic, types)
        elif name == "depth":
            topics[name] = own_depth_topic(bag, image) if seeks_depth else ""
        else:
            topics[name] = own_side_topic(bag, image, side_topics(bag, name))
    return topics


def only_camera(bag: Bag, sides: Iterable[str | None]) -> str:
    """Return the one image topic that is none of these."""
    taken = {topic.strip("/") for topic in sides if topic}
    others = [
        name
        for name in cameras_of(bag)
        if not {name.strip("/"), without_transport(name).strip("/")} & taken
    ]
    return the_only(bag, others, "image", "choose one with --topic")


def cameras_of(bag: Bag) -> list[str]:
    """Return the image topics that hold frames."""
    sides = {topic for name in SIDE_INPUTS for topic in side_topics(bag, name)}
    images = topics_of(bag, IMAGE_TYPES)
    return [name for name in images if name not in sides and not is_output(bag, name)]


def side_topics(bag: Bag, name: str) -> list[str]:
    """Return the topics that hold this side input, for whichever camera."""
    if name == "camera_info":
        return topics_of(bag, [CAMERA_INFO])
    images = [] if name == "depth" else topics_of(bag, IMAGE_TYPES)
    return [topic for topic in images if basename(without_transport(topic)) == name]


def depth_likeness(bag: Bag, topic: str) -> int:
    """Rank a topic by its encoding, and then by its name. 0 cannot be depth."""
    message = first_message(bag, topic)
    layout = getattr(message, "encoding", "") or getattr(message, "format", "")
    with suppress(ValueError):  # A format may say only "png".
        layout = read_frame(message)[1] if message else ""
    if "compressedDepth" in topic + layout or layout.startswith(("16UC1", "32FC1")):
        rank = 2
    elif layout.startswith("mono16"):  # Some drivers send depth so, and more send infrared.
        rank = 1
    else:
        return 0
    return rank + 2 * ("depth" in topic.lower())


def depth_topics(bag: Bag) -> list[str]:
    """Return the image topics that are more like depth than another one is."""
    ranks = {topic: depth_likeness(bag, topic) for topic in cameras_of(bag)}
    return [topic for topic in ranks if ranks[topic] > min(ranks.values())]


def own_depth_topic(bag: Bag, image: str) -> str:
    """Return the likeliest depth that is aligned with a camera, or that is all there is, or ""."""
    found = [topic for topic in depth_topics(bag) if topic != image]
    is_only_camera = set(cameras_of(bag)) <= {image, *found}
    found = [topic for topic in found if without_transport(topic) not in set(found) - {topic}]
    transforms = TransformTree(static_transforms(bag))
    first = {topic: first_message(bag, topic) for topic in (image, *found)}
    aligned = [
        x for x in found if first[image] and not misalignment(first[x], first[image], transforms)
    ]
    ranks = {x: depth_likeness(bag, x) for x in aligned or (found if is_only_camera else [])}
    likely = [topic for topic in ranks if ranks[topic] == max(ranks.values())]
    return the_only(bag, likely, "depth", "choose one with --depth-topic") if likely else ""


def own_side_topic(bag: Bag, image: str, candidates: list[str]) -> str:
    """Return the candidate that is this camera's and no other's, or ""."""
    cameras, candidates = cameras_of(bag), [name for name in candidates if name != image]

    @cache
    def frame_id(topic: str) -> str:
        message = first_message(bag, topic)
        return message.header.frame_id.strip("/") if message else ""

    def belongs(name: str) -> bool:
        rivals = [other for other in cameras if other != image and may_describe(name, other)]
        is_beside = namespace(name) == namespace(image)
        if not is_beside and any(namespace(other) != namespace(image) for other in rivals):
            return False
        if is_beside and basename(without_transport(name)) in SIDE_INPUTS:
            # The node would take it, and drivers are careless with frame ids.
            claimed = any(frame_id(other) == frame_id(name) != "" for other in rivals)
            return not claimed or frame_id(name) == frame_id(image)
        return not (frame_id(name) and frame_id(image)) or frame_id(name) == frame_id(image)

    def closeness(name: str) -> tuple[int, bool]:
        return len(namespace(name)), without_transport(name) == beside(image, "camera_info")

    found = [name for name in candidates if may_describe(name, image) and belongs(name)]
    closest = [name for name in found if closeness(name) == max(map(closeness, found))]
    return closest[0] if len(closest) == 1 else ""


def may_describe(side_topic: str, image: str) -> bool:
    """Tell whether a topic's name has no part that names another camera than the image's."""
    image_parts = without_transport(image).strip("/").split("/")
    scope = namespace(side_topic)
    if scope[-1:] == ["info"]:  # The RealSense SDK has <stream>/image/data and <stream>/info/….
        scope = scope[:-1]
    words = set(basename(without_transport(side_topic)).split("_"))
    words -= {"camera", "info", "mask", "attention"}
    return image_parts[: len(scope)] == scope and words <= set("_".join(image_parts).split("_"))


def namespace(topic: str) -> list[str]:
    return without_transport(topic).strip("/").split("/")[:-1]


def readable(bag: Bag, topic: str) -> Iterator[tuple[int, Any]]:
    """Yield the time and the message of each record that is whole."""
    for record in bag.records([topic]):
        try:
            message = record.message()
        except ValueError:
            if record.type not in (*IMAGE_TYPES, CAMERA_INFO):  # Those only cost their frame.
                bag.note(f"{bag.path} has a damaged message on {topic}")
        else:
            yield record.time, message


def first_message(bag: Bag, topic: str) -> Any:
    return next((message for _, message in readable(bag, topic)), None)


def static_transforms(bag: Bag, topic: str = STATIC_TRANSFORMS) -> list[Any]:
    """Return a topic's transforms. They hold for the whole bag, wherever they were recorded."""
    names = [name for name in topics_of(bag, [TRANSFORMS]) if name.strip("/") == topic.strip("/")]
    return [each for name in names for _, got in readable(bag, name) for each in got.transforms]


def unclaimed_side_topics(bag: Bag) -> dict[str, list[str]]:
    """Return the topics that are found for no camera, by side input."""
    taken = {name for each in cameras_of(bag) for name in camera_topics(bag, each).values()}
    spare = {name: sorted(set(side_topics(bag, name)) - taken) for name in SIDE_INPUTS}
    return {name: topics for name, topics in spare.items() if topics}


def topics_of(bag: Bag, types: Collection[str]) -> list[str]:
    """Return the topics that have messages of these types."""
    return sorted(name for name, of in bag.topics.items() if of.type in types and of.messages)


def named(bag: Bag, name: str, types: Collection[str]) -> str:
    """Return the topic that a user means, who may leave out a slash or the transport."""
    present = topics_of(bag, types)
    wanted = name.strip("/")
    exact = [topic for topic in present if topic.strip("/") == wanted]
    packed = [topic for topic in present if without_transport(topic).strip("/") == wanted]
    if not exact + packed:
        kinds = " or ".join(map(basename, types))
        raise ValueError(f"{bag.path} has no {kinds} on {name}; it has: {listing(bag, present)}")
    return (exact + packed)[0]


def the_only(bag: Bag, names: list[str], kind: str, cure: str) -> str:
    """Return the one name, or raise a ValueError that lists what there is."""
    if len(names) > 1:
        raise ValueError(f"{bag.path} has several {kind} topics; {cure}: {listing(bag, names)}")
    if not names:
        damage = "".join(f"; {line}" for line in bag.damage)
        raise ValueError(
            f"{bag.path} has no {kind} messages; it has: {listing(bag, bag.topics)}{damage}"
        )
    return names[0]


def listing(bag: Bag, names: Collection[str]) -> str:
    described = (
        f"{name} ({bag.topics[name].messages} {basename(bag.topics[name].type)})" for name in names
    )
    return ", ".join(described) or "none"


def is_output(bag: Bag, name: str) -> bool:
    """Tell whether an image topic is our node's own, as in a recording of every topic."""
    folder, leaf = split(without_transport(name))
    has_siblings = any(join(folder, other) in bag.topics for other in OUTPUTS if other != leaf)
    return leaf in OUTPUTS and (has_siblings or basename(folder) == "superpixels")
