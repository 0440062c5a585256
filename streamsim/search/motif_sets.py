"""Choose motifs and discords from a join. Each is a window, its neighbours and their distances."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.windows import EPSILON
from streamsim.kernels.profile.join import Neighborhoods, tightest
from streamsim.search.join import Join
from streamsim.search.ranking import lowest


class Motif(NamedTuple):
    start: int
    neighbors: Ints
    squares: Floats

    @property
    def pairs(self) -> Ints:
        return np.column_stack([np.full(len(self.neighbors), self.start), self.neighbors])


def motif_at(first: int, found: Neighborhoods, at: int) -> Motif:
    counts, starts, squares = found
    return Motif(first + at, starts[at, : counts[at]].copy(), squares[at, : counts[at]].copy())


def within(squares: Floats, limit: float) -> Floats:
    """Blank the squared distances over a limit, allowing for the rounding in squaring."""
    return np.where(squares <= limit * (1 + 4 * EPSILON), squares, np.nan)


def closest_pairs(join: Join, k: int, limit: float, zone: int) -> list[Motif]:
    """Go up the matrix profile, passing over pairs that touch the zone of one already taken."""
    squares, neighbors = join.nearest()
    passing = np.flatnonzero(~np.isnan(within(squares, limit)))
    taken = np.zeros(len(squares), bool)
    motifs: list[Motif] = []
    for start in passing[np.argsort(squares[passing], kind="stable")]:
        members = [start] if join.zone < 0 else sorted([start, neighbors[start]])
        if not any(taken[member] for member in members):
            other = neighbors[start] if join.zone < 0 else members[1]
            motifs.append(Motif(members[0], np.array([other]), squares[[start]]))
            if len(motifs) == k:
                break
            for member in members:
                taken[max(member - zone, 0) : member + zone + 1] = True
    return motifs


def discords(join: Join, k: int, size: int, limit: float, zone: int) -> list[Motif]:
    """Return the windows whose `size`-th neighbour is farthest, and at least `limit` away."""
    if size == 1:
        nearest = join.nearest()
        squares, neighbors = nearest[0][:, None], nearest[1][:, None]
    else:
        parts = join.neighborhoods(size, math.inf, 1.0, zone, lambda first, found: found)
        counts, neighbors, squares = map(np.concatenate, zip(*parts, strict=True))
        squares[counts < size] = np.nan
    reach = squares.max(axis=1)
    costs = np.where(reach >= limit * (1 - 4 * EPSILON), -reach, np.nan)
    return [Motif(at, neighbors[at].copy(), squares[at].copy()) for at in lowest(costs, k, zone)]


def tightest_set(join: Join, size: int, limit: float, zone: int) -> Motif | None:
    """Return the window with `size` neighbours whose largest pairwise distance is least."""
    best: tuple[float, Motif | None] = math.inf, None

    def summarize(first: int, found: Neighborhoods) -> tuple[float, Motif | None]:
        at, extent = tightest(join.columns[0], join.metric, found, best[0])
        return (math.inf, None) if at < 0 else (extent, motif_at(first, found, at))

    for candidate in join.neighborhoods(size, limit, 1.0, zone, summarize):
        if candidate[0] < best[0]:
            best = candidate
    return best[1]


def largest_set(join: Join, size: int, limit: float, zone: int) -> Motif | None:
    """Return the window with the most neighbours within `limit`; among equals, the closest."""

    def summarize(first: int, found: Neighborhoods) -> tuple[tuple[int, float], Motif]:
        counts, _, squares = found
        most = int(counts.max())
        fullest = np.flatnonzero(counts == most)
        sums = squares[fullest, :most].sum(axis=1)
        return (-most, sums.min()), motif_at(first, found, int(fullest[sums.argmin()]))

    candidates = join.neighborhoods(size, limit, 1.0, zone, summarize)
    motif = min(candidates, key=lambda candidate: candidate[0])[1]
    return motif if len(motif.neighbors) else None
