"""The best few windows of a profile, kept apart from one another."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.top_k import FAN, MinTree, take_lowest
from streamsim.online.arrays import aligned_zeros, round_up

_TAKE_LOWEST = Pinned(take_lowest)


def new_tree(count: int) -> MinTree:
    """Return a tree with room for `count` values, all infinite."""
    sizes = [round_up(max(count, 1), FAN)]
    while sizes[-1] > FAN:
        sizes.append(round_up(sizes[-1] // FAN, FAN))
    levels = np.cumsum([0, *sizes])
    nodes = aligned_zeros((levels[-1] + 1,))
    nodes[:] = np.inf
    return MinTree(nodes, levels)


class TopK:
    """Hands out the indexes of the least values, each more than `zone` from any before it.

    With `partners`, value `i` belongs to the pair `(i, partners[i])`, and both keep that distance.
    Between takes, a caller may rule out more of `values` by setting them to NaN.
    """

    def __init__(self, values: Floats, zone: int, partners: Ints | None = None) -> None:
        self._tree, self._zone = new_tree(len(values)), zone
        self.values = self._tree.nodes[: len(values)]
        self.values[:] = values
        self._partners = np.array(() if partners is None else partners, np.int64)
        self._excluded = np.zeros(len(self._partners), bool)

    def take(self, k: int) -> Ints:
        taken = np.empty(min(k, len(self.values) // (self._zone + 1) + 1), np.int64)
        count = _TAKE_LOWEST.call(self._tree, self._zone, self._partners, self._excluded, taken)
        return taken[:count].copy()


def lowest(values: Floats, k: int, zone: int, positions: Ints | None = None) -> Ints:
    """Return the indexes of up to `k` least values, each more than `zone` from any lesser one.

    `positions` says where the values lie, in rising order, if they are not consecutive.
    """
    if positions is None or not len(values):
        return TopK(values, zone).take(k)
    # Gaps wider than the zone are all alike, so they can be closed up.
    places = np.minimum(np.diff(positions, prepend=positions[0]), zone + 1).cumsum()
    spread = np.full(places[-1] + 1, np.inf)
    spread[places] = values
    return np.searchsorted(places, lowest(spread, k, zone))
