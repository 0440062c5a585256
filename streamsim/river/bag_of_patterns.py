"""Counts of SAX words, as river features."""

from collections.abc import Hashable

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.online.sax import bag_of_patterns
from streamsim.river.transformer import FeatureDescriber, Outputs
from streamsim.validation import as_flag

_MOST_DENSE_WORDS = 4096


class _WordCounts:
    def __init__(self, bag: bag_of_patterns.BagOfPatterns, always: list[str]) -> None:
        self._bag, self._zeros = bag, dict.fromkeys(always, 0)

    def peek(self, value: float) -> Outputs:
        return self._zeros | self._bag.peek_counts(value)

    def latest(self) -> Outputs:
        return self._zeros | self._bag.counts

    def update(self, value: float) -> None:
        self._bag.update(value)

    def extend(self, values: Floats) -> None:
        self._bag.extend(values)


class BagOfPatterns(FeatureDescriber):
    """Gives the count of each word in the last `history` samples, the point at hand included.

    It is `streamsim.BagOfPatterns`, with defaults that give a model few and recent features.

    Args:
        window: Samples in a word.
        word_length: Letters in a word.
        alphabet: Different letters, from 2 to 26.
        history: How many of the latest samples count, or None for all.
        on: The feature to follow. By default each feature is a series, and prefixes its
            outputs if there are several.
        sparse: Leave out the words whose count is 0. Over 4,096 possible words need it.

    Example:
        >>> bag = BagOfPatterns(window=3, word_length=2, alphabet=2)
        >>> for value in [1, 2, 3, 4]:
        ...     bag.learn_one({"flow": value})
        >>> bag.transform_one({"flow": 1})
        {'aa': 0, 'ab': 1, 'ba': 1, 'bb': 0}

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
        sparse: bool = False,
    ) -> None:
        self.window, self.word_length, self.alphabet = window, word_length, alphabet
        self.history, self.sparse = history, as_flag(sparse, "sparse")
        super().__init__(on)

    def _new_follower(self) -> _WordCounts:
        bag = bag_of_patterns.BagOfPatterns(
            self.window, self.word_length, self.alphabet, self.history
        )
        size = 0 if self.sparse else bag.alphabet**bag.word_length
        if size > _MOST_DENSE_WORDS:
            raise InputError(
                f"alphabet ** word_length is {size:,}: for over {_MOST_DENSE_WORDS:,} words, "
                "pass sparse=True"
            )
        return _WordCounts(bag, bag.words(np.arange(size)))
