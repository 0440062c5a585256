"""Exact nearest neighbours under DTW in a collection of sequences."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.dtw import ftw
from streamsim.online.matching.warping_space import warping_space
from streamsim.search.packed import PackedSequences
from streamsim.search.warping import Band, as_sequence, band_code, refuse_missing
from streamsim.validation import as_count

_FEWEST_SEGMENTS = 16  # in the query, at the coarsest level


class FTW:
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

    Sakurai, Yoshikawa and Faloutsos (2005), FTW: fast similarity search under the time warping
    distance.
    """

    def __init__(self, band: Band = None) -> None:
        band_code(band)
        self.band = band
        self.removed_: dict[int, int] = {}
        self._sequences = PackedSequences()
        self._summaries: dict[int, ftw.Packed] = {}

    def __len__(self) -> int:
        return len(self._sequences)

    def fit(self, sequences: Iterable[ArrayLike]) -> Self:
        """Replace the collection. Each sequence is `(points,)` or `(points, channels)`."""
        self._sequences, self._summaries = PackedSequences().add(sequences, refuse_missing), {}
        return self

    def add(self, sequences: Iterable[ArrayLike]) -> Self:
        """Extend the collection. Indexes carry on from those before."""
        self._sequences.add(sequences, refuse_missing)
        return self

    def predict(self, query: ArrayLike, k: int = 1) -> tuple[Ints, Floats]:
        """Return the indexes and distances of the `k` nearest, or of all if there are fewer.

        They come nearest first, and in the order of the collection where distances are equal.
        """
        samples = self._checked(query)
        k = min(as_count(k, "k", 1, 1 << 60), len(self))
        coarsest = max((samples.shape[1] // _FEWEST_SEGMENTS).bit_length() - 2, 0) // 2 * 2 + 1
        shifts = [*range(coarsest, 0, -2), 0]
        levels = [_segments_of(samples, shift) for shift in shifts[:-1]]
        places = np.cumsum([0, *(level.shape[1] for level in levels)])
        scratch = self._scratch(samples)
        bounds = self._bounds(samples, coarsest, scratch)
        indexes, costs = np.zeros(k, np.int64), np.full(k, np.inf)
        removed = np.zeros(len(shifts), np.int64)
        ftw.refine(
            samples,
            (np.concatenate(levels, axis=1), places),
            self._sequences.packed,
            np.argsort(bounds, kind="stable"),
            bounds,
            band_code(self.band),
            np.array(shifts),
            scratch,
            indexes,
            costs,
            removed,
        )
        self.removed_ = {1 << s: n for s, n in zip(shifts, removed.tolist(), strict=True)}
        return indexes, np.sqrt(costs)

    def lower_bounds(self, query: ArrayLike, segment: int) -> Floats:
        """Return LBS for every sequence, over segments whose size is a power of two."""
        samples = self._checked(query)
        if as_count(segment, "segment", 2, 1 << 30).bit_count() != 1:
            raise InputError(f"segment must be a power of two, not {segment}")
        return np.sqrt(self._bounds(samples, int(segment).bit_length() - 1, self._scratch(samples)))

    def _checked(self, query: ArrayLike) -> Floats:
        samples = as_sequence(query, "the query")
        refuse_missing(samples, "the query")
        self._sequences.check_query(samples)
        return samples

    def _scratch(self, query: Floats) -> ftw.Scratch:
        features = 1 + 2 * len(query)
        longest = max(query.shape[1], int(np.diff(self._sequences.packed[1]).max()))
        return *warping_space(features, longest), np.empty((features, longest))

    def _bounds(self, query: Floats, shift: int, scratch: ftw.Scratch) -> Floats:
        packed, known = self._sequences.packed, self._summaries.get(shift)
        if known is None or len(known[1]) < len(packed[1]):
            known = self._summaries[shift] = _summarise(packed, shift, known)
        bounds, band = np.empty(len(self)), band_code(self.band)
        segments = _segments_of(query, shift)
        ftw.lower_bounds(query, segments, packed[1], known, band, shift, scratch, bounds)
        return bounds


def _segments_of(samples: Floats, shift: int) -> Floats:
    return _summarise((samples, np.array([0, samples.shape[1]])), shift, None)[0]


def _summarise(sequences: ftw.Packed, shift: int, known: ftw.Packed | None) -> ftw.Packed:
    """Cut sequences into segments, apart from the first ones if those are `known`."""
    values, edges = sequences
    places = np.concatenate([[0], np.cumsum(-(-np.diff(edges) >> shift))])
    segments = np.empty((1 + 2 * len(values), places[-1]))
    if known:
        segments[:, : known[0].shape[1]] = known[0]
    ftw.summarise(sequences, len(known[1]) - 1 if known else 0, shift, (segments, places))
    return segments, places
