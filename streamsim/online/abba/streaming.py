"""Turn a stream into ABBA symbols as it arrives."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputTypeError
from streamsim.kernels.abba import symbols
from streamsim.kernels.core.jit import Floats, Records
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.limits import DEFAULT_HISTORY, MAX_HISTORY
from streamsim.locking import locked
from streamsim.online.abba.anchoring import join
from streamsim.online.abba.pieces import spell
from streamsim.online.restorable import Restorable
from streamsim.validation import as_count, as_number, as_real, as_samples

_MOST_SYMBOLS = 10_000
_BLOCK = 1 << 16


class Piece(NamedTuple):
    """A line from `level` at position `start` to `level + increment` at `start + length`."""

    symbol: str
    start: int
    length: int
    level: float
    increment: float


@locked
class StreamingABBA(Restorable):
    """Cut a stream into straight pieces, and name each as it ends.

    A symbol means the first piece that bore it, for good. A piece takes the closest symbol within
    `alpha`, or else a new one; once the alphabet is full, it takes the closest. A missing value
    ends a piece, and the next starts after it.

    Args:
        tol: A piece of length L may have a summed squared error of `tol * scale**2 * (L - 1)`.
        alpha: How far a piece may differ from its symbol, as a share of the symbol's size.
        scale: The stream's standard deviation; by default that of its latest samples.
        history: The most samples that the default scale looks back on. It uses at least half.
        max_symbols: The largest alphabet.
        max_length: The longest piece, and so the longest wait for a symbol.

    Example:
        >>> abba = StreamingABBA()
        >>> "".join(piece.symbol for piece in abba.extend([0, 2, 4, 6, 0, 2, 4, 6, 0]))
        'aba'
        >>> abba.flush()
        [Piece(symbol='b', start=7, length=1, level=6.0, increment=-6.0)]
        >>> abba.alphabet
        {'a': (3, 6.0), 'b': (1, -6.0)}

    References:
        Elsworth and Güttel (2020), ABBA: adaptive Brownian bridge-based symbolic aggregation of
        time series. Data Mining and Knowledge Discovery 34.
    """

    def __init__(
        self,
        tol: float = 0.1,
        alpha: float = 0.25,
        *,
        scale: float | None = None,
        history: int = DEFAULT_HISTORY,
        max_symbols: int = 256,
        max_length: int = DEFAULT_HISTORY,
    ) -> None:
        self._state = np.zeros(1, symbols.STREAM)
        state = self._state[0]
        state["tol"], state["alpha"] = as_real(tol, "tol", 0, 1e6), as_real(alpha, "alpha", 0, 1e6)
        if scale is not None:
            state["scale"] = as_real(scale, "scale", 1 / LARGEST_VALUE, LARGEST_VALUE)
        state["variance"], state["length"] = state["scale"] ** 2, -1
        state["history"] = as_count(history, "history", 4, MAX_HISTORY)
        state["max_length"] = as_count(max_length, "max_length", 1, MAX_HISTORY)
        self._meanings = np.zeros((as_count(max_symbols, "max_symbols", 1, _MOST_SYMBOLS), 2))
        self._letters = spell(np.arange(max_symbols))
        self._point, self._piece = np.zeros(1), np.zeros(1, symbols.PIECE)

    @property
    def alphabet(self) -> dict[str, tuple[int, float]]:
        """Each symbol's length and increment."""
        pairs = zip(self._letters, self._known().tolist(), strict=False)
        return {letter: (int(length), increment) for letter, (length, increment) in pairs}

    def update(self, x: Any) -> list[Piece]:
        """Take one point, and return the piece that it ends, if any."""
        self._point[0] = x if isinstance(x, float) else as_number(x)
        ended = symbols.advance(self._point, self._state, self._meanings, self._piece)
        return self._named(self._piece) if ended else []

    def extend(self, xs: ArrayLike) -> list[Piece]:
        """Take many points, and return what `update` would have for each."""
        x, pieces = as_samples(xs, 1)[0], []
        room = np.empty(min(len(x), _BLOCK), symbols.PIECE)
        for begin in range(0, len(x), _BLOCK):
            ended = symbols.advance(x[begin : begin + _BLOCK], self._state, self._meanings, room)
            pieces += self._named(room[:ended])
        return pieces

    def flush(self) -> list[Piece]:
        """End the open piece at the latest point. The stream may go on."""
        return self._named(self._piece[: symbols.flush(self._state, self._meanings, self._piece)])

    def inverse_transform(self, pieces: Sequence[Piece] | str, start: float = 0.0) -> Floats:
        """Draw pieces where they lay, from the first one's start, with NaN between any that part.

        A string of symbols is drawn from `start`. That keeps shapes, but drifts in level and time.
        """
        if isinstance(pieces, str):
            return join(pieces, self._known()) + as_real(start, "start", -np.inf)
        if not all(isinstance(piece, Piece) for piece in pieces):
            raise InputTypeError(f"expected pieces or a string of symbols, not {pieces!r:.80}")
        first = min((piece.start for piece in pieces), default=0)
        values = np.full(max((p.start + p.length + 1 for p in pieces), default=0) - first, np.nan)
        for _, at, length, level, increment in pieces:
            values[at - first :][: length + 1] = np.linspace(level, level + increment, length + 1)
        return values

    def _known(self) -> Floats:
        return self._meanings[: self._state["symbols"][0]]

    def _named(self, pieces: Records) -> list[Piece]:
        letters = self._letters
        return [Piece(letters[s], at, n, level, rise) for s, at, n, level, rise in pieces.tolist()]
