"""One whole series as a river sample, and its bags of patterns as one vector."""

import functools
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Singles
from streamsim.online.sax.bag_views import views
from streamsim.online.sax.collection import Collection
from streamsim.online.sax.spelling import Spelling

_WINDOWS = (4, 8, 16, 32, 64, 128, 256)
_MOST_WORDS = 1 << 16


class SeriesFeatures:
    """The roots of the word shares of a series' values and steps, at one window or at several."""

    def __init__(self, on: Hashable, window: int | None, word_length: int, alphabet: int) -> None:
        size = Spelling(_WINDOWS[-1] if window is None else window, word_length, alphabet).size
        if size > _MOST_WORDS:
            raise InputError(f"alphabet ** word_length may be {_MOST_WORDS:,}, but is {size:,}")
        self._on = on
        self._views = views(_WINDOWS if window is None else [window], [(word_length, alphabet)])
        self._offsets = np.cumsum([0] + [view.spelling.size for view in self._views])
        self.size = int(self._offsets[-1])

    def __call__(self, x: Any) -> Singles:
        """Return a vector of norm 1, or zeros if the series has no word."""
        series = Collection.checked([self._series(x)])
        vector = np.zeros(self.size, np.float32)
        for view, offset in zip(self._views, self._offsets, strict=False):
            if view.spelling.window <= len(series.samples):
                bags = view.bags(series)
                vector[offset + bags.vocabulary[bags.columns]] = np.sqrt(
                    bags.counts / bags.counts.sum()
                )
        vector /= np.linalg.norm(vector) or 1
        return vector

    def _series(self, x: Any) -> Any:
        if self._on is not None:
            if self._on not in x:
                raise InputError(f"on={self._on!r:.80}, but the sample has only {list(x)!r:.200}")
            return x[self._on]
        if not isinstance(x, Mapping):
            return x
        if len(x) == 1 and np.ndim(only := next(iter(x.values()))):
            return only
        values = [x[key] for key in _in_order(tuple(x))]
        if any(isinstance(value, list | tuple | np.ndarray) for value in values):
            raise InputError(f"say with on= which of {list(x)!r:.200} holds the series")
        return values


def samples_of(frame: Any) -> Iterator[dict[Any, Any]]:
    """Yield each row of a pandas or polars frame."""
    from river.utils import dataframe

    yield from dataframe.into_frame(frame).iter_rows(named=True)


@functools.lru_cache(maxsize=16)
def _in_order(keys: tuple[Any, ...]) -> list[Any]:
    """Sort keys as people count, so that "t2" comes before "t10"."""
    if not any(isinstance(key, str) for key in keys):
        return sorted(keys)

    def parts(key: Any) -> list[Any]:
        split = re.split(r"(\d+(?:\.\d+)?)", str(key))
        return [float(part) if place % 2 else part for place, part in enumerate(split)]

    return sorted(keys, key=parts)
