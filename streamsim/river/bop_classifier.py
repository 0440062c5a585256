"""A river classifier of whole series."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
from river import base

from streamsim.river.series_features import Keys, SeriesFeatures, samples_of
from streamsim.validation import as_count

_PENALTY = 0.02
_SHARPNESS = 6.0  # turns scores that aim at 0 and 1 into probabilities


class BagOfPatternsClassifier(base.Classifier):
    """Learn classes of series one at a time, by ridge regression on their bags of patterns.

    A sample is a sequence of values, a dict that holds one, or a dict of single values whose keys
    sort into time order. Lengths may differ. A series of several channels is a dict of sequences,
    a frame, or an array whose shorter axis is its channels.

    Args:
        on: The key that holds the series, if the dict has others too, or a list of keys that
            hold its channels.
        window: Samples in a word. By default every power of two from 4 to 256 is used.
        word_length: Letters in a word.
        alphabet: Different letters.
        memory: How many series are kept. The class that has most of them forgets its oldest.

    Example:
        >>> model = BagOfPatternsClassifier()
        >>> model.learn_one({"beat": [0, 1, 2, 3] * 9}, "saw")
        >>> model.learn_one({"beat": [0, 3] * 20}, "zigzag")
        >>> model.predict_one({"beat": [7, 5] * 12})
        'zigzag'

    References:
        Lin and Li (2009), Finding structural similarity in time series data using bag-of-patterns
        representation. SSDBM.
    """

    def __init__(
        self,
        on: Keys = None,
        window: int | None = None,
        word_length: int = 4,
        alphabet: int = 6,
        memory: int = 256,
    ) -> None:
        self.on, self.window, self.word_length, self.alphabet = on, window, word_length, alphabet
        self.memory = as_count(memory, "memory", 2, 4096)
        self._features = SeriesFeatures(on, window, word_length, alphabet)
        self._classes: dict[Any, int] = {}
        self._kept: dict[int, int] = {}  # each row's class, oldest first
        self._vectors = np.zeros((0, 0), np.float32)
        self._products = np.zeros((0, 0))

    @property
    def _multiclass(self) -> bool:
        return True

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        yield {"window": 4, "word_length": 3, "alphabet": 3, "memory": 16}

    def learn_one(self, x: Any, y: Any) -> None:
        vector = self._features(x, learn=True)
        label = self._classes.setdefault(y, len(self._classes))
        if vector.any():
            row = self._free_row(len(vector))
            self._kept[row], self._vectors[row] = label, vector
            self._products[row] = self._products[:, row] = self._vectors @ vector

    def learn_many(self, X: Any, y: Any) -> None:
        """Learn each row of a frame as one series."""
        for x, label in list(zip(samples_of(X), y, strict=True)):
            self.learn_one(x, label)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        vector, rows = self._features(x), list(self._kept)
        if not self._classes:
            return {}
        products = self._products[np.ix_(rows, rows)] + _PENALTY * np.eye(len(rows))
        likeness = (self._vectors @ vector)[rows] if rows else np.zeros(0)
        votes = np.linalg.solve(products, likeness)
        scores = np.bincount(list(self._kept.values()), votes, len(self._classes))
        odds = np.exp(_SHARPNESS * (scores - scores.max()))
        return dict(zip(self._classes, (odds / odds.sum()).tolist(), strict=True))

    def _free_row(self, size: int) -> int:
        count = len(self._kept)
        if count == self.memory:
            largest = Counter(self._kept.values()).most_common(1)[0][0]
            row = next(row for row, label in self._kept.items() if label == largest)
            del self._kept[row]
            return row
        if count == len(self._vectors):
            more = min(count + 1, self.memory - count)
            self._vectors = np.pad(self._vectors, ((0, more), (0, size - self._vectors.shape[1])))
            self._products = np.pad(self._products, (0, more))
        return count
