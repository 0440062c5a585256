"""Counts of SAX words, as river features."""

from collections.abc import Hashable
from typing import Any

from river import base

from streamsim.online.sax import bag_of_patterns
from streamsim.river.features import FeatureSeries


class BagOfPatterns(FeatureSeries[bag_of_patterns.BagOfPatterns], base.Transformer):
    """Gives the count of each word in the last `history` samples, the point at hand included.

    `on` names the feature to follow. By default each feature is a series, and prefixes its outputs
    if there are several. The other arguments are those of `streamsim.BagOfPatterns`, with defaults
    that give a model few and recent features.

    Example:
        >>> bag = BagOfPatterns(window=3, word_length=3, alphabet=3)
        >>> for value in [1, 2, 3, 4]:
        ...     bag.learn_one({"flow": value})
        >>> bag.transform_one({"flow": 1})
        {'abc': 1, 'bca': 1}

    References:
        Lin and Li (2009), Finding structural similarity in time series data using
        bag-of-patterns representation. SSDBM.
    """

    def __init__(
        self,
        window: int = 16,
        word_length: int = 4,
        alphabet: int = 4,
        history: int | None = 256,
        on: Hashable = None,
    ) -> None:
        self.window, self.word_length, self.alphabet = window, word_length, alphabet
        self.history = history
        super().__init__(on)

    def _new_follower(self) -> bag_of_patterns.BagOfPatterns:
        return bag_of_patterns.BagOfPatterns(
            self.window, self.word_length, self.alphabet, self.history
        )

    @property
    def _supervised(self) -> bool:
        # A pipeline then transforms a point before it learns it, so the window holds it once.
        return True

    def transform_one(self, x: dict[Any, Any]) -> dict[str, int]:
        return self._merged([bag.peek_counts(value) for bag, value in self._point(x)])

    def learn_one(self, x: dict[Any, Any], y: Any = None) -> None:
        for bag, value in self._point_to_learn(x):
            bag.update(value)

    def learn_many(self, X: Any, y: Any = None) -> None:
        """Learn a frame's rows, as consecutive points."""
        for bag, values in self._batch_to_learn(X):
            bag.extend(values)
