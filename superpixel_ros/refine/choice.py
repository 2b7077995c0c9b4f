"""The rule by which border cells change region, for sixteen cells at a time."""

from superpixel_ros.images.halving import Cell
from superpixel_ros.images.level import CHROMA_WEIGHT, COLOUR_PLANES
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lanes import Flags, Lanes, byte_gaps, lesser, where
from superpixel_ros.regions.labels import MASKED

MOST_SMOOTHNESS = 4000  # Four of these and a colour distance fit 15 bits.
NO_LUMA = 30_000  # that of masked cells, which is too far from any colour for them to win one

Colour = tuple[Lanes, Lanes]  # Y + 256 relief, and Cb + 256 Cr
Owner = tuple[Lanes, Lanes, Lanes]  # a cell's region: its label, and its mean `Colour`
Around = tuple[Lanes, Lanes, Lanes, Lanes]  # labels around a cell, starting above or below it


@inline
def packed(cell: Cell) -> Colour:
    return cell[0] | cell[3] * 256, cell[1] | cell[2] * 256


@inline
def choose(
    colour: Colour,
    planes: int,
    own: Owner,
    neighbours: tuple[Owner, Owner, Owner, Owner],
    corners: Around,
    smoothness: tuple[int, int],
    inertia: int,
) -> Owner:
    """Offer each cell to the nearer of two regions, and return who has it then.

    One lies above or below it, and one beside it. Each of `corners` follows its neighbour
    around the cell. `smoothness` is the colour distance that a like neighbour makes up for: one
    above or below, and one beside.
    """
    a, b, c, d = neighbours
    label, sides = own[0], (a[0], b[0], c[0], d[0])
    up, across = smoothness
    upright, beside = where(a[0] == label, c, a), where(b[0] == label, d, b)
    to_upright = distance_to_mean(upright, colour, planes)
    to_beside = distance_to_mean(beside, colour, planes)
    rival = where(to_beside < to_upright, beside, upright)
    gain = distance_to_mean(own, colour, planes) - lesser(to_beside, to_upright)
    gain = gain + (minus_count(label, a[0], c[0]) - minus_count(rival[0], a[0], c[0])) * up
    gain = gain + (minus_count(label, b[0], d[0]) - minus_count(rival[0], b[0], d[0])) * across
    may_leave = is_simple_point(label, sides, corners) & (label != MASKED)
    return where((gain > inertia) & may_leave, rival, own)


@inline
def distance_to_mean(region: Owner, colour: Colour, planes: int) -> Lanes:
    chroma = byte_gaps(region[2], colour[1], CHROMA_WEIGHT)
    if planes == COLOUR_PLANES:  # Luma has its lane to itself, where NO_LUMA needs no test.
        return abs(region[1] - colour[0]) + chroma
    return where(region[0] == MASKED, NO_LUMA, byte_gaps(region[1], colour[0], 1) + chroma)


@inline
def minus_count(label: Lanes, one: Lanes, other: Lanes) -> Lanes:
    return minus_one(one == label) + minus_one(other == label)


@inline
def minus_one(flags: Flags) -> Lanes:
    """Counts are negative, since a comparison gives -1 at no cost."""
    return where(flags, -1, 0)


@inline
def is_simple_point(label: Lanes, sides: Around, corners: Around) -> Flags:
    """Flag the cells whose region touches them in one arc, and so stays whole without them."""
    a, b, c, d = sides[0] == label, sides[1] == label, sides[2] == label, sides[3] == label
    joints_b = minus_one(a & (corners[0] == label)) + minus_one(c & (corners[1] == label))
    joints_d = minus_one(c & (corners[2] == label)) + minus_one(a & (corners[3] == label))
    like = minus_count(label, sides[0], sides[2]) + minus_count(label, sides[1], sides[3])
    joints = (minus_one(b) & joints_b) + (minus_one(d) & joints_d)  # Each links two sides.
    return like + 1 == joints
