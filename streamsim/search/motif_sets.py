"""Choose motifs and discords from a join. Each is a window, its neighbours and their distances."""

import math
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.windows import EPSILON
from streamsim.kernels.profile.join import Neighborhoods, tightest
from streamsim.online.top_k import TopK, lowest
from streamsim.search.join import Join


class Motif(NamedTuple):
    start: int
    neighbors: Ints
    squares: Floats

    @property
    def pairs(self) -> Ints:
        return np.column_stack([np.full(len(self.neighbors), self.start), self.neighbors])


def motif_at(found: Neighborhoods, at: int) -> Motif:
    own = at, slice(found.counts[at])
    return Motif(found.first_row + at, found.starts[own].copy(), found.squares[own].copy())


def every_motif(found: Neighborhoods) -> list[Motif]:
    return [motif_at(found, at) for at in range(len(found.counts))]


def within(squares: Floats, limit: float) -> Floats:
    """Blank the squared distances over a limit, allowing for the rounding in squaring."""
    return np.where(squares <= limit * (1 + 4 * EPSILON), squares, np.nan)


def closest_pairs(join: Join, k: int) -> list[Motif]:
    """Go up the matrix profile, passing over pairs that touch the zone of one already taken."""
    (squares, neighbors), criteria = join.nearest(), join.job.criteria
    partners = neighbors if criteria.zone >= 0 else None
    best = TopK(within(squares, criteria.limit), criteria.apart, partners).take(k)
    pairs = np.column_stack([best, neighbors[best]])
    pairs = pairs if partners is None else np.sort(pairs)
    return [Motif(pair[0], pair[1:], squares[[at]]) for at, pair in zip(best, pairs, strict=True)]


def discords(join: Join, k: int, size: int) -> list[Motif]:
    """Return the windows whose `size`-th neighbour is farthest, and at least the limit away."""
    criteria = join.job.criteria
    if size == 1:
        squares, neighbors = join.nearest()
        squares, neighbors = squares[:, None], neighbors[:, None]
    else:
        nearest = join.job._replace(criteria=criteria._replace(limit=math.inf, sign=1.0))
        parts = replace(join, job=nearest).neighborhoods(
            size, attrgetter("counts", "starts", "squares")
        )
        counts, neighbors, squares = map(np.concatenate, zip(*parts, strict=True))
        squares[counts < size] = np.nan
    reach = squares.max(axis=1)
    costs = np.where(reach >= criteria.limit * (1 - 4 * EPSILON), -reach, np.nan)
    best = lowest(costs, k, criteria.apart)
    return [Motif(at, neighbors[at].copy(), squares[at].copy()) for at in best]


def tightest_set(join: Join, size: int) -> Motif | None:
    """Return the window with `size` neighbours whose largest pairwise distance is least."""
    least, best = math.inf, None

    def summarize(found: Neighborhoods) -> tuple[float, Motif | None]:
        at, extent = tightest(join.job.columns, join.job.metric, found, least)
        return (math.inf, None) if at < 0 else (extent, motif_at(found, at))

    for extent, motif in join.neighborhoods(size, summarize):
        if extent < least:
            least, best = extent, motif
    return best


def largest_set(join: Join, size: int) -> Motif | None:
    """Return the window with the most neighbours within the limit; among equals, the closest."""

    def summarize(found: Neighborhoods) -> tuple[tuple[int, float], Motif]:
        most = int(found.counts.max())
        fullest = np.flatnonzero(found.counts == most)
        sums = found.squares[fullest, :most].sum(axis=1)
        return (-most, sums.min()), motif_at(found, int(fullest[sums.argmin()]))

    candidates = join.neighborhoods(size, summarize)
    motif = min(candidates, key=lambda candidate: candidate[0])[1]
    return motif if len(motif.neighbors) else None


def best_sets(
    join_without: Callable[..., Join],
    k: int,
    size: int,
    finder: Callable[[Join, int], Motif | None] = tightest_set,
) -> list[Motif]:
    """Find motifs in turn, each in a join that has `banned` what the earlier ones used."""
    join, motifs = join_without(), list[Motif]()
    if size == 1 and finder is tightest_set:
        return closest_pairs(join, k)
    taken, criteria = np.zeros(join.job.rows.stop, bool), join.job.criteria
    while len(motifs) < k and (
        motif := finder(join_without(banned=taken) if motifs else join, size)
    ):
        motifs.append(motif)
        for member in [motif.start, *(motif.neighbors if criteria.zone >= 0 else ())]:
            taken[max(member - criteria.apart, 0) : member + criteria.apart + 1] = True
    return motifs
