"""Take the least values of an array one by one, striking out each one's surroundings.

The array is the first level of a tree in which each node holds the least of its children. NaN
and infinity are never taken, and among equals the earliest is.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel
from streamsim.kernels.core.simd import WIDTH, least, load, minimum, splat

FAN = 64

Flags = NDArray[np.bool_]


class MinTree(NamedTuple):
    nodes: Floats  # level after level, padded with infinity; the last is the root
    levels: Ints  # where each starts


@helper
def refresh(tree: MinTree, begin: int, stop: int) -> None:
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
def lowest_value(tree: MinTree) -> float:
    return float(tree.nodes[-1])


@helper
def lowest_index(tree: MinTree) -> int:
    nodes, levels = tree
    value, at = lowest_value(tree), 0
    for level in range(len(levels) - 2, -1, -1):
        at *= FAN
        while nodes[levels[level] + at] != value:
            at += 1
    return at


@helper
def strike(tree: MinTree, index: int, zone: int) -> None:
    """Remove the values within `zone` of an index."""
    begin, stop = max(index - zone, 0), min(index + zone + 1, tree.levels[1])
    struck = tree.nodes[begin:stop]
    for at in range(len(struck)):
        struck[at] = math.inf
    refresh(tree, begin, stop)


@kernel
def take_lowest(tree: MinTree, zone: int, partners: Ints, excluded: Flags, taken: Ints) -> int:
    """Fill `taken` with indexes more than `zone` apart, and return how many there were.

    If there are partners, they keep that distance too. `excluded` remembers the zones for them.
    """
    refresh(tree, 0, tree.levels[1])
    count = 0
    while count < len(taken) and lowest_value(tree) < math.inf:
        index = taken[count] = lowest_index(tree)
        passes = not (len(partners) > 0 and excluded[partners[index]])
        count += passes
        strike(tree, index, zone if passes else 0)
        if passes and len(partners):
            strike(tree, partners[index], zone)
            for member in (index, partners[index]):
                for at in range(max(member - zone, 0), min(member + zone + 1, len(excluded))):
                    excluded[at] = True
    return count
