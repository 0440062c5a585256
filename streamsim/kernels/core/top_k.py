"""Take the least values of an array one by one, striking out each one's surroundings.

The array is the first level of a tree in which each node holds the least of its children. NaN
and infinity are never taken, and among equals the earliest is.
"""

import math

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.simd import WIDTH, least, load, minimum, splat

FAN = 64

# The nodes, level after level and padded with infinity, and where each level starts.
Tree = tuple[Floats, Ints]


@helper
def refresh(tree: Tree, begin: int, stop: int) -> None:
    """Bring the nodes above some values up to date."""
    nodes, levels = tree
    for level in range(len(levels) - 1):
        begin, stop = begin // FAN, (stop + FAN - 1) // FAN
        for parent in range(begin, stop):
            first, lowest = levels[level] + parent * FAN, splat(math.inf)
            for at in range(0, FAN, WIDTH):
                lowest = minimum(load(nodes, first + at), lowest)
            nodes[levels[level + 1] + parent] = least(lowest)


@inline
def lowest_value(tree: Tree) -> float:
    return float(tree[0][tree[1][-1]])


@helper
def lowest_index(tree: Tree) -> int:
    nodes, levels = tree
    value, at = lowest_value(tree), 0
    for level in range(len(levels) - 2, -1, -1):
        at *= FAN
        while nodes[levels[level] + at] != value:
            at += 1
    return at


@helper
def strike(tree: Tree, index: int, zone: int) -> None:
    """Remove the values within `zone` of an index."""
    begin, stop = max(index - zone, 0), min(index + zone + 1, tree[1][1])
    struck = tree[0][begin:stop]
    for at in range(len(struck)):
        struck[at] = math.inf
    refresh(tree, begin, stop)


@kernel
def take_lowest(tree: Tree, zone: int, taken: Ints) -> int:
    """Fill `taken` with indexes more than `zone` apart, and return how many there were."""
    refresh(tree, 0, tree[1][1])
    count = 0
    while count < len(taken) and lowest_value(tree) < math.inf:
        taken[count] = lowest_index(tree)
        strike(tree, taken[count], zone)
        count += 1
    return count
