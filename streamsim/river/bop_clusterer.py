"""A river clusterer of whole series."""

from typing import Any

import numpy as np
from river import base

from streamsim.river.series_features import Keys, SeriesFeatures, samples_of
from streamsim.validation import as_count


class BagOfPatternsClusterer(base.Clusterer):
    """Group series one at a time by their bags of patterns.

    Each series arrives as a group of its own. When that makes one too many, the two groups whose
    union adds least variance merge (Ward's rule), so a kind that turns up late can still get one.

    Args:
        n_clusters: The number of groups.
        on: The key that holds the series, if the dict has others too, or a list of keys that
            hold its channels.
        window: Samples in a word. By default every power of two from 4 to 256 is used.
        word_length: Letters in a word.
        alphabet: Different letters.
        memory: The most series that a centre counts as, which lets it follow a drift.

    Example:
        >>> saw, zigzag = [0, 1, 2, 3], [0, 3, 0, 3]
        >>> model = BagOfPatternsClusterer(n_clusters=2)
        >>> for series in (saw * 9, saw * 12, zigzag * 10):
        ...     model.learn_one(series)
        >>> model.predict_one(saw * 11), model.predict_one(zigzag * 11)
        (0, 1)

    References:
        Lin and Li (2009), Finding structural similarity in time series data using bag-of-patterns
        representation. SSDBM.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        on: Keys = None,
        window: int | None = None,
        word_length: int = 4,
        alphabet: int = 6,
        memory: int = 256,
    ) -> None:
        self.n_clusters = as_count(n_clusters, "n_clusters", 1, 1024)
        self.on, self.window, self.word_length, self.alphabet = on, window, word_length, alphabet
        self.memory = as_count(memory, "memory", 1, 1 << 60)
        self._features = SeriesFeatures(on, window, word_length, alphabet)
        self._centers = np.zeros((self.n_clusters + 1, 1))  # widened by the first series
        self._sizes = np.zeros(self.n_clusters + 1)

    def learn_one(self, x: Any) -> None:
        if not (vector := self._features(x, learn=True)).any():
            return
        if not self._sizes.any():
            self._centers = np.zeros((len(self._sizes), len(vector)))
        centers, sizes = self._centers, self._sizes
        newest = np.count_nonzero(sizes)
        centers[newest], sizes[newest] = vector, 1
        if newest < self.n_clusters:
            return
        products = centers @ centers.T
        norms = products.diagonal()
        costs = (norms[:, None] + norms - 2 * products) / (1 / sizes[:, None] + 1 / sizes)
        np.fill_diagonal(costs, np.inf)
        # The larger group keeps its number.
        pair = divmod(int(costs.argmin()), len(sizes))
        kept, freed = sorted(pair, key=lambda group: (-sizes[group], group))
        total = sizes[kept] + sizes[freed]
        centers[kept] += (centers[freed] - centers[kept]) * (sizes[freed] / total)
        sizes[kept] = min(total, self.memory)
        centers[freed], sizes[freed] = centers[newest], 1
        sizes[newest] = 0

    def learn_many(self, X: Any) -> None:
        """Learn each row of a frame as one series."""
        for x in samples_of(X):
            self.learn_one(x)

    def predict_one(self, x: Any) -> int:
        centers = self._centers[: max(int(np.count_nonzero(self._sizes)), 1)]
        return int(np.square(centers - self._features(x)).sum(axis=1).argmin())
