"""Find a camera's topics in a bag."""

from collections.abc import Collection
from contextlib import suppress
from functools import cache, partial
from posixpath import basename, dirname, join
from typing import NamedTuple

from superpixel_ros.bags.reader import Bag
from superpixel_ros.bags.records import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from superpixel_ros.io.topic_names import beside, without_transport

IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
USUAL_NAMES = ("camera_info", "mask")
OUTPUTS = ("labels", "overlay", "regions", "edges", "stats")


class CameraTopics(NamedTuple):
    """The topics of one camera. An empty name means that there is none."""

    image: str
    camera_info: str = ""
    mask: str = ""


def camera_topics(
    bag: Bag, image: str | None = None, camera_info: str | None = None, mask: str | None = None
) -> CameraTopics:
    """Check the topics that are given, and find those that are None, or raise a ValueError.

    Camera info and masks are sought beside the image topic and then in the namespaces above it,
    never in another camera's.
    """
    cameras, masks = cameras_and_masks(bag)
    if image:
        image = named(bag, image, IMAGE_TYPES)
    else:
        others = [name for name in cameras if not mask or name.strip("/") != mask.strip("/")]
        image = the_only(bag, others, "image", "choose one with --topic")

    def companion(given: str | None, candidates: list[str], types: Collection[str]) -> str:
        if given is not None:
            return given and named(bag, given, types)
        return companion_of(bag, image, [name for name in candidates if name != image], cameras)

    infos = topics_of(bag, [CAMERA_INFO])
    return CameraTopics(
        image, companion(camera_info, infos, [CAMERA_INFO]), companion(mask, masks, IMAGE_TYPES)
    )


def cameras_and_masks(bag: Bag) -> tuple[list[str], list[str]]:
    """Return the image topics that hold frames, and those that hold masks."""
    images = topics_of(bag, IMAGE_TYPES)
    masks = [name for name in images if basename(without_transport(name)) == "mask"]
    return [name for name in images if name not in masks and not is_output(bag, name)], masks


def companion_of(bag: Bag, image: str, candidates: list[str], cameras: list[str]) -> str:
    """Return the camera info or mask topic that is this camera's and no other's, or ""."""
    frame_id = cache(partial(first_frame_id, bag))

    def belongs(name: str) -> bool:
        rivals = [other for other in cameras if other != image and may_describe(name, other)]
        is_beside = namespace(name) == namespace(image)
        if not is_beside and any(namespace(other) != namespace(image) for other in rivals):
            return False
        if is_beside and basename(without_transport(name)) in USUAL_NAMES:
            # The node would take it, and drivers are careless with frame ids.
            claimed = any(frame_id(other) == frame_id(name) != "" for other in rivals)
            return not claimed or frame_id(name) == frame_id(image)
        return not (frame_id(name) and frame_id(image)) or frame_id(name) == frame_id(image)

    def closeness(name: str) -> tuple[int, bool]:
        return len(namespace(name)), without_transport(name) == beside(image, "camera_info")

    found = [name for name in candidates if may_describe(name, image) and belongs(name)]
    closest = [name for name in found if closeness(name) == max(map(closeness, found))]
    return closest[0] if len(closest) == 1 else ""


def may_describe(companion: str, image: str) -> bool:
    """Tell whether a topic's name has no part that names another camera than the image's."""
    image_parts = without_transport(image).strip("/").split("/")
    scope = namespace(companion)
    if scope[-1:] == ["info"]:  # The RealSense SDK has <stream>/image/data and <stream>/info/….
        scope = scope[:-1]
    words = set(basename(without_transport(companion)).split("_")) - {"camera", "info", "mask"}
    return image_parts[: len(scope)] == scope and words <= set("_".join(image_parts).split("_"))


def namespace(topic: str) -> list[str]:
    return without_transport(topic).strip("/").split("/")[:-1]


def first_frame_id(bag: Bag, topic: str) -> str:
    for record in bag.records([topic]):
        with suppress(ValueError):
            return record.message().header.frame_id.strip("/")
        break
    return ""


def unclaimed_companions(bag: Bag) -> tuple[list[str], list[str]]:
    """Return the camera info topics and the mask topics that are found for no camera."""
    cameras, masks = cameras_and_masks(bag)
    taken = {name for image in cameras for name in camera_topics(bag, image)}
    return sorted(set(topics_of(bag, [CAMERA_INFO])) - taken), sorted(set(masks) - taken)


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
    folder, leaf = dirname(name), basename(name)
    has_siblings = any(join(folder, other) in bag.topics for other in OUTPUTS if other != leaf)
    return leaf in OUTPUTS and (has_siblings or basename(folder) == "superpixels")
