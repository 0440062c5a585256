"""Envelope matching between whole sequences, across noise, gaps, scaling and translation."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.envelope import copies, stitching
from streamsim.locking import locked
from streamsim.online.matching.envelope_pattern import (
    EnvelopeOptions,
    EnvelopePattern,
    refuse_channels,
)
from streamsim.search.packed import SequenceSearch
from streamsim.search.warping import as_sequence
from streamsim.validation import as_count, as_samples

_STITCH = Pinned(stitching.stitch)


class SimilarPiece(NamedTuple):
    """`b[b_start:b_end]` is about `scale * a[a_start:a_end] + offset`, at `covered` samples."""

    a_start: int
    a_end: int
    b_start: int
    b_end: int
    covered: int
    scale: float
    offset: float


class EnvelopeMatch(NamedTuple):
    """A chain of pieces, and the fraction of the two sequences' samples that it covers."""

    pieces: list[SimilarPiece]
    fraction: float
    similar: bool


def envelope_match(a: ArrayLike, b: ArrayLike, **options: Any) -> EnvelopeMatch:
    """Return the longest time-ordered chain of similar pieces of two sequences.

    Small gap-free windows are normalised to run from -1 to 1, and paired where they stay within
    `epsilon` of each other. Pairs are stitched into pieces, and pieces into a chain. Either
    sequence may have missing values.

    Args:
        a: One channel of values.
        b: Another, of any length.
        **options: `window`, `epsilon`, `max_gap`, `scale_tolerance`, `min_length`, `stride` and
            `min_fraction`. See the manual's page on elastic matching.

    Returns:
        The `pieces`, the `fraction` of both sequences that they cover, and whether that is enough
        to call the two `similar`.

    Example:
        >>> a = [0, 3, 1, 7, 2, 2, 9, 4, 6, 0, 5, 8]
        >>> b = [10 * value + 5 for value in a]
        >>> b[5] = None
        >>> pieces, fraction, similar = envelope_match(a, b)
        >>> pieces[0]
        SimilarPiece(a_start=0, a_end=12, b_start=0, b_end=12, covered=11, scale=10.0, offset=5.0)
        >>> round(fraction, 3), similar
        (0.917, True)

    References:
        Agrawal, Lin, Sawhney and Shim (1995), Fast similarity search in the presence of noise,
        scaling, and translation in time-series databases.
    """
    checked = EnvelopeOptions.checked(options)
    first, second = as_sequence(a, "a"), as_samples(b)
    refuse_channels(second, "b")
    usable = min(first.shape[1], second.shape[1])
    pattern = EnvelopePattern(first, "a", checked, usable, on_stream=False)
    return _match(pattern, second[0])


@locked
class EnvelopeSearch(SequenceSearch):
    """Find the sequences of a collection that are similar to a query, as `envelope_match` has it.

    Args:
        **options: Those of `envelope_match`. Their defaults follow the query's length.

    Example:
        >>> query = [0, 3, 1, 7, 2, 2, 9, 4, 6, 0, 5, 8]
        >>> spiked = [*query[:6], 99, *query[6:]]
        >>> EnvelopeSearch().fit([range(12), spiked, [2 * x for x in query]]).predict(query)
        (array([2, 1]), array([1.  , 0.96]))
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(refuse_channels)
        self.options = EnvelopeOptions.checked(options)

    def matches(self, query: ArrayLike) -> dict[int, EnvelopeMatch]:
        """Return each similar sequence's match by its index, best first. The query is its `a`."""
        samples, (values, edges) = self._checked(query), self._packed
        length = samples.shape[1]
        pattern = EnvelopePattern(samples, "the query", self.options, length, on_stream=False)
        lengths, wanted = np.diff(edges), pattern.min_fraction
        possible = np.flatnonzero(2 * np.minimum(lengths, length) / (lengths + length) >= wanted)
        sequences = ((at, values[0, edges[at] : edges[at + 1]]) for at in possible.tolist())
        tried = ((at, _match(pattern, sequence)) for at, sequence in sequences)
        similar = [(index, match) for index, match in tried if match.similar]
        return dict(sorted(similar, key=lambda item: -item[1].fraction))

    def predict(self, query: ArrayLike, k: int | None = None) -> tuple[Ints, Floats]:
        """Return the indexes and fractions of the similar sequences, or of the best `k`."""
        most = None if k is None else as_count(k, "k", 1, 1 << 60)
        found = self.matches(query)
        fractions = np.array([match.fraction for match in found.values()])
        return np.array(list(found), np.int64)[:most], fractions[:most]


def _match(pattern: EnvelopePattern, values: Floats) -> EnvelopeMatch:
    pieces = _copy(pattern, values) or _longest_chain(pattern, values)
    fraction = 2 * sum(piece.covered for piece in pieces) / (pattern.length + len(values))
    return EnvelopeMatch(pieces, fraction, fraction >= pattern.min_fraction)


def _copy(pattern: EnvelopePattern, values: Floats) -> list[SimilarPiece]:
    start, scale, offset = copies.closest(pattern.original, values)
    length = pattern.length
    return [SimilarPiece(0, length, start, start + length, length, scale, offset)] * (start >= 0)


def _longest_chain(pattern: EnvelopePattern, values: Floats) -> list[SimilarPiece]:
    state = stitching.ChainState(*[np.zeros(*layout) for layout in pattern.state_layouts.values()])
    # A piece is finished one window after its last, so the series is run on that far.
    padded = np.concatenate([values, np.full(pattern.window, np.nan)])
    log = stitching.PieceLog(np.empty(4 * pattern.length, stitching.PIECE), np.zeros(1, np.int64))
    position = 0
    while (position := _STITCH.call(pattern.arrays, state, padded, position, log)) <= len(values):
        log = log._replace(pieces=np.tile(log.pieces, 2))
    pieces, link = [], state.chains[-1]["parent"]
    while link:
        *fields, link = log.pieces[link - 1].item()
        pieces.append(SimilarPiece(*fields))
    return pieces[::-1]
