"""Exact nearest neighbours under DTW in a collection of sequences."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.dtw import ftw
from streamsim.locking import locked
from streamsim.online.matching.warping_space import warping_space
from streamsim.search.packed import SequenceSearch
from streamsim.search.warping import Band, band_code
from streamsim.validation import as_count, refuse_missing

_FEWEST_SEGMENTS = 16  # in the query, at the coarsest level

_SUMMARISE, _BOUND, _REFINE = Pinned(ftw.summarise), Pinned(ftw.lower_bounds), Pinned(ftw.refine)


@locked
class FTW(SequenceSearch):
    """Find the sequences nearest to a query under DTW, exactly, while warping few of them in full.

    Sequences are cut into segments that keep their minimum, maximum and length. Warping those
    gives a lower bound (LBS), which is refined from coarse to fine until it passes the k-th best
    distance so far. At each level, cells beyond that distance are dropped.

    Args:
        band: The warping scope, as in `dtw`.

    Attributes:
        removed_: How many sequences the last query ruled out at each segment size. Size 1 is DTW
            itself, stopped early.

    Example:
        >>> search = FTW().fit([[0, 0, 0, 0], [0, 1, 1, 5, 5, 0], [9, 9, 9]])
        >>> search.predict([0, 1, 5, 1], k=2)
        (array([1, 0]), array([1.        , 5.19615242]))
        >>> search.add([[0, 1, 5, 5, 1]]).predict([0, 1, 5, 1])
        (array([3]), array([0.]))

    References:
        Sakurai, Yoshikawa and Faloutsos (2005), FTW: fast similarity search under the time warping
        distance.
    """

    def __init__(self, band: Band = None) -> None:
        super().__init__(refuse_missing)
        band_code(band)
        self.band = band
        self.removed_: dict[int, int] = {}
        self._summaries: dict[int, ftw.Packed] = {}

    def fit(self, sequences: Iterable[ArrayLike]) -> Self:
        self._summaries = {}
        return super().fit(sequences)

    def predict(self, query: ArrayLike, k: int = 1) -> tuple[Ints, Floats]:
        """Return the indexes and distances of the `k` nearest, or of all if there are fewer.

        They come nearest first, and in the order of the collection where distances are equal.
        """
        samples = self._checked(query)
        k = min(as_count(k, "k", 1, 1 << 60), len(self))
        coarsest = max((samples.shape[1] // _FEWEST_SEGMENTS).bit_length() - 2, 0) // 2 * 2 + 1
        shifts = [*range(coarsest, 0, -2), 0]
        prepared = self._prepared(samples, shifts)
        bounds = self._bounds(prepared)
        order, removed = np.argsort(bounds, kind="stable"), np.zeros(len(shifts), np.int64)
        nearest = ftw.NearestSoFar(np.zeros(k, np.int64), np.full(k, np.inf), removed)
        _REFINE.call(prepared, self._packed, order, bounds, nearest)
        self.removed_ = {1 << s: n for s, n in zip(shifts, removed.tolist(), strict=True)}
        return nearest.indexes, np.sqrt(nearest.costs)

    def lower_bounds(self, query: ArrayLike, segment: int) -> Floats:
        """Return LBS for every sequence, over segments whose size is a power of two."""
        samples = self._checked(query)
        if as_count(segment, "segment", 2, 1 << 30).bit_count() != 1:
            raise InputError(f"segment must be a power of two, not {segment}")
        return np.sqrt(self._bounds(self._prepared(samples, [int(segment).bit_length() - 1, 0])))

    def _prepared(self, samples: Floats, shifts: list[int]) -> ftw.WarpQuery:
        alone = ftw.Packed(samples, np.array([0, samples.shape[1]]))
        parts = [_summarise(alone, shift, None).values for shift in shifts[:-1]]
        edges = np.cumsum([0, *(part.shape[1] for part in parts)])
        levels = ftw.Packed(np.ascontiguousarray(np.concatenate(parts, axis=1)), edges)
        features = len(levels.values)
        longest = max(samples.shape[1], int(np.diff(self._packed.edges).max()))
        space, room = warping_space(features, longest), np.empty((features, longest))
        return ftw.WarpQuery(samples, band_code(self.band), np.array(shifts), levels, space, room)

    def _bounds(self, query: ftw.WarpQuery) -> Floats:
        packed, shift, bounds = self._packed, int(query.shifts[0]), np.empty(len(self))
        known = self._summaries.get(shift)
        if known is None or len(known.edges) < len(packed.edges):
            known = self._summaries[shift] = _summarise(packed, shift, known)
        _BOUND.call(query, packed.edges, known, bounds)
        return bounds


def _summarise(sequences: ftw.Packed, shift: int, known: ftw.Packed | None) -> ftw.Packed:
    """Cut sequences into segments, apart from the first ones if those are `known`."""
    edges = np.concatenate([[0], np.cumsum(-(-np.diff(sequences.edges) >> shift))])
    summaries = ftw.Packed(np.empty((1 + 2 * len(sequences.values), edges[-1])), edges)
    if known:
        summaries.values[:, : known.edges[-1]] = known.values
    _SUMMARISE.call(sequences, len(known.edges) - 1 if known else 0, shift, summaries)
    return summaries
