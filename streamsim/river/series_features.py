"""One whole series as a river sample, and its bags of patterns as one vector."""

import functools
import re
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.cases import as_case, like_first, outline
from streamsim.frames.recording import Recording
from streamsim.kernels.core.jit import Singles
from streamsim.online.sax.bag_views import views
from streamsim.online.sax.collection import Collection
from streamsim.online.sax.spelling import Spelling

Keys = Hashable | list[Hashable]

_WINDOWS = (4, 8, 16, 32, 64, 128, 256)
_MOST_WORDS = 1 << 16


class SeriesFeatures:
    """The roots of the word shares of a series' values and steps, at one window or at several."""

    def __init__(self, on: Keys, window: int | None, word_length: int, alphabet: int) -> None:
        size = Spelling(_WINDOWS[-1] if window is None else window, word_length, alphabet).size
        if size > _MOST_WORDS:
            raise InputError(f"alphabet ** word_length may be {_MOST_WORDS:,}, but is {size:,}")
        self._on = on
        self._first: Recording | None = None
        self._views = views(_WINDOWS if window is None else [window], [(word_length, alphabet)])
        self._offsets = np.cumsum([0] + [view.spelling.size for view in self._views])
        self.size = int(self._offsets[-1])

    def __call__(self, x: Any, learn: bool = False) -> Singles:
        """Return a vector of norm 1, or zeros if the series has no word.

        It has `size` entries for each channel. The first series to be learnt settles the channels.
        """
        case = as_case(self._series(x))
        first = self._first or outline(case)
        channels = like_first(case, first).values.T
        vectors = np.zeros((len(channels), self.size), np.float32)
        for vector, values in zip(vectors, channels, strict=True):
            series = Collection.checked([values])
            for view, offset in zip(self._views, self._offsets, strict=False):
                if view.spelling.window <= len(values):
                    bags = view.bags(series)
                    roots = np.sqrt(bags.counts / bags.counts.sum())
                    vector[offset + bags.vocabulary[bags.columns]] = roots
        vectors /= np.linalg.norm(vectors) or 1
        if learn and vectors.any():
            self._first = first
        return vectors.ravel()

    def _series(self, x: Any) -> Any:
        if (on := self._on) is not None:
            if any(key not in x for key in (on if isinstance(on, list) else [on])):
                raise InputError(f"on={on!r:.80}, but the sample has only {list(x)!r:.200}")
            return {key: x[key] for key in on} if isinstance(on, list) else x[on]
        if not isinstance(x, Mapping):
            return x
        if len(x) == 1 and np.ndim(only := next(iter(x.values()))):
            return only
        values = [x[key] for key in _in_order(tuple(x))]
        sequences = sum(
            hasattr(value, "__len__") and not isinstance(value, str) for value in values
        )
        if 0 < sequences < len(values):
            raise InputError(f"say with on= which of {list(x)!r:.200} holds the series")
        return x if sequences else values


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
