"""The best few windows of a profile, kept apart from one another."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.top_k import FAN, Tree, take_lowest
from streamsim.online.arrays import aligned_zeros, round_up


def new_tree(count: int) -> Tree:
    """Return a tree with room for `count` values, all infinite."""
    sizes = [round_up(max(count, 1), FAN)]
    while sizes[-1] > FAN:
        sizes.append(round_up(sizes[-1] // FAN, FAN))
    levels = np.cumsum([0, *sizes])
    nodes = aligned_zeros((levels[-1] + 1,))
    nodes[:] = np.inf
    return nodes, levels


def lowest(values: Floats, k: int, zone: int, positions: Ints | None = None) -> Ints:
    """Return the indexes of up to `k` least values, each more than `zone` from any lesser one.

    `positions` says where the values lie, in rising order, if they are not consecutive.
    """
    if positions is None or not len(values):
        tree = new_tree(len(values))
        tree[0][: len(values)] = values
        taken = np.empty(min(k, len(values) // (zone + 1) + 1), np.int64)
        return taken[: take_lowest(tree, zone, taken)].copy()
    # Gaps wider than the zone are all alike, so they can be closed up.
    places = np.minimum(np.diff(positions, prepend=positions[0]), zone + 1).cumsum()
    spread = np.full(places[-1] + 1, np.inf)
    spread[places] = values
    return np.searchsorted(places, lowest(spread, k, zone))
