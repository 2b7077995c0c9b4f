"""The rule by which border cells change region, for sixteen cells at a time."""

from superpixel_ros.images.halving import Cell
from superpixel_ros.images.level import COLOUR_PLANES
from superpixel_ros.kernels.jit import inline
from superpixel_ros.kernels.lanes import Flags, Lanes, byte_gaps, where
from superpixel_ros.regions.labels import MASKED

CHROMA_WEIGHT = 2
MOST_SMOOTHNESS = 4000  # Four of these and a colour distance fit 15 bits.
NO_LUMA = 30_000  # that of masked cells, which is too far from any colour for them to win one

Owner = tuple[Lanes, Lanes, Lanes]  # its label, and its means: Y + 256 relief, and Cb + 256 Cr
Around = tuple[Lanes, Lanes, Lanes, Lanes]  # labels around a cell, starting above or below it


@inline
def choose(
    cell: Cell,
    planes: int,
    own: Owner,
    neighbours: tuple[Owner, Owner, Owner, Owner],
    corners: Around,
    smoothness: tuple[int, int],
    inertia: int,
) -> Owner:
    """Offer each cell to a region above or below it and to one beside it; return who has it then.

    Each of `corners` follows its neighbour around the cell. `smoothness` is the colour distance
    that a like neighbour makes up for: one above or below, and one beside.
    """
    a, b, c, d = neighbours
    label, sides = own[0], (a[0], b[0], c[0], d[0])
    packed, (up, across) = (cell[0] + cell[3] * 256, cell[1] + cell[2] * 256), smoothness
    upright, beside = where(a[0] == label, c, a), where(b[0] == label, d, b)
    own_cost = distance(own, packed, planes) - inertia
    own_cost = own_cost + minus_count(label, a, c) * up + minus_count(label, b, d) * across
    upright_cost = distance(upright, packed, planes) - up - where(a[0] == c[0], up, 0)
    upright_cost = upright_cost + minus_count(upright[0], b, d) * across
    beside_cost = distance(beside, packed, planes) - across - where(b[0] == d[0], across, 0)
    beside_cost = beside_cost + minus_count(beside[0], a, c) * up

    rival = where(beside_cost < upright_cost, beside, upright)
    moves = where(beside_cost < upright_cost, beside_cost, upright_cost) < own_cost
    return where(moves & is_simple_point(label, sides, corners) & (label != MASKED), rival, own)


@inline
def distance(region: Owner, packed: tuple[Lanes, Lanes], planes: int) -> Lanes:
    chroma = byte_gaps(region[2], packed[1]) * CHROMA_WEIGHT
    if planes == COLOUR_PLANES:  # Luma has its lane to itself, where NO_LUMA needs no test.
        return abs(region[1] - packed[0]) + chroma
    return where(region[0] == MASKED, NO_LUMA, byte_gaps(region[1], packed[0]) + chroma)


@inline
def minus_count(label: Lanes, one: Owner, other: Owner) -> Lanes:
    """Count the two neighbours that have this label, negatively, as comparisons give it."""
    return where(one[0] == label, -1, 0) + where(other[0] == label, -1, 0)


@inline
def is_simple_point(label: Lanes, sides: Around, corners: Around) -> Flags:
    """Flag the cells whose region touches them in one arc, and so stays whole without them."""
    a, b, c, d = sides[0] == label, sides[1] == label, sides[2] == label, sides[3] == label
    ends_a, ends_b = a & ~(b & (corners[0] == label)), b & ~(c & (corners[1] == label))
    ends_c, ends_d = c & ~(d & (corners[2] == label)), d & ~(a & (corners[3] == label))
    arcs = where(ends_a, -1, 0) + where(ends_b, -1, 0)  # negatively, as comparisons give it
    arcs = arcs + where(ends_c, -1, 0) + where(ends_d, -1, 0)
    return arcs == -1
