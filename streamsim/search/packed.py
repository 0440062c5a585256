"""A growing collection of sequences of any lengths, kept end to end for kernels."""

from collections.abc import Callable, Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Floats
from streamsim.kernels.dtw.ftw import Packed
from streamsim.search.warping import as_sequence


class PackedSequences:
    def __init__(self) -> None:
        self._values = np.zeros((1, 0))
        self._edges = np.zeros(1, np.int64)

    def __len__(self) -> int:
        return len(self._edges) - 1

    def __getitem__(self, index: int) -> Floats:
        return self._values[:, self._edges[index] : self._edges[index + 1]]

    @property
    def packed(self) -> Packed:
        return Packed(self._values, self._edges)

    def add(self, sequences: Iterable[ArrayLike], check: Callable[[Floats, str], None]) -> Self:
        """Copy sequences in, or none of them if one is refused."""
        if hasattr(sequences, "keys") or hasattr(sequences, "columns"):
            raise InputTypeError(
                f"sequences must be a list of arrays or an array with one in each row, "
                f"not a {type(sequences).__name__}"
            )
        fresh: list[Floats] = []
        for index, values in enumerate(sequences, len(self)):
            label = f"sequence {index}"
            if np.isscalar(values):
                raise InputTypeError(f"{label} is the single value {values!s:.80}, not an array")
            fresh.append(as_sequence(values, label))
            check(fresh[-1], label)
            channels = len(self._values if len(self) else fresh[0])
            if len(fresh[-1]) != channels:
                raise InputError(f"{label} has {len(fresh[-1])} channel(s), not {channels}")
        if not fresh:
            return self
        used = self._edges[-1]
        edges = used + np.cumsum([samples.shape[1] for samples in fresh])
        if edges[-1] > self._values.shape[1]:
            larger = np.zeros((channels, max(edges[-1], 2 * used)))
            larger[:, :used] = self._values[:, :used]
            self._values = larger
        np.concatenate(fresh, axis=1, out=self._values[:, used : edges[-1]])
        self._edges = np.concatenate([self._edges, edges])
        return self

    def check_query(self, query: Floats) -> None:
        if not len(self):
            raise InputError("there are no sequences to search: call fit first")
        if len(query) != len(self._values):
            raise InputError(
                f"the query has {len(query)} channel(s), but the sequences have {len(self._values)}"
            )
