"""What searches over a growing collection of sequences of any lengths have in common."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.dtw.ftw import Packed
from streamsim.locking import locked
from streamsim.search.warping import as_sequence

_EMPTY = Packed(np.zeros((1, 0)), np.zeros(1, np.int64))


@locked
class SequenceSearch:
    """Keeps its sequences end to end for kernels. `check` raises for one that it cannot take."""

    def __init__(self, check: Callable[[Floats, str], None]) -> None:
        self._check, self._packed = check, _EMPTY

    def __len__(self) -> int:
        return len(self._packed.edges) - 1

    def fit(self, sequences: Iterable[ArrayLike]) -> Self:
        """Replace the collection. Each sequence is `(points,)` or `(points, channels)`."""
        self._packed = self._extended(_EMPTY, sequences)
        return self

    def add(self, sequences: Iterable[ArrayLike]) -> Self:
        """Extend the collection. Indexes carry on from those before."""
        self._packed = self._extended(self._packed, sequences)
        return self

    def _extended(self, packed: Packed, sequences: Iterable[ArrayLike]) -> Packed:
        """Copy sequences in, or none of them if one is refused."""
        if hasattr(sequences, "keys") or hasattr(sequences, "columns"):
            raise InputTypeError(
                f"sequences must be a list of arrays or an array with one in each row, "
                f"not a {type(sequences).__name__}"
            )
        values, used = packed.values, packed.edges[-1]
        fresh: list[Floats] = []
        for index, sequence in enumerate(sequences, len(packed.edges) - 1):
            label = f"sequence {index}"
            if np.isscalar(sequence):
                raise InputTypeError(f"{label} is the single value {sequence!s:.80}, not an array")
            fresh.append(as_sequence(sequence, label))
            self._check(fresh[-1], label)
            channels = len(values if used else fresh[0])
            if len(fresh[-1]) != channels:
                raise InputError(f"{label} has {len(fresh[-1])} channel(s), not {channels}")
        if not fresh:
            return packed
        edges = used + np.cumsum([samples.shape[1] for samples in fresh])
        if edges[-1] > values.shape[1]:
            values = np.zeros((channels, max(edges[-1], 2 * used)))
            values[:, :used] = packed.values[:, :used]
        np.concatenate(fresh, axis=1, out=values[:, used : edges[-1]])
        return Packed(values, np.concatenate([packed.edges, edges]))

    def _checked(self, query: ArrayLike) -> Floats:
        samples, channels = as_sequence(query, "the query"), len(self._packed.values)
        if not len(self):
            raise InputError("there are no sequences to search: call fit first")
        if len(samples) != channels:
            raise InputError(
                f"the query has {len(samples)} channel(s), but the sequences have {channels}"
            )
        self._check(samples, "the query")
        return samples
