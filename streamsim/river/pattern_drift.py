"""A drift detector on counts of SAX words."""

from collections import deque

import numpy as np
from river import base

from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_WINDOW
from streamsim.online.sax.bag_of_patterns import BagOfPatterns
from streamsim.validation import as_count, as_number, as_real

_PARTS = 4  # tests in each `size` samples
_FEWEST_STRETCHES, _MOST_STRETCHES = 2, 16
_MOST_WORDS = 1 << 14
_FLOOR = 0.02  # of the squared distance: in a clean series the usual one is next to nothing


class PatternDrift(base.DriftDetector):
    """Detects that the mix of shapes in a series has changed, even if mean and variance have not.

    The words of the last `size` samples are compared with those before them, by Hellinger distance.
    Drift is a distance over `threshold` times what earlier stretches had to the rest. The detector
    then starts afresh, and needs three times `size` samples before it can fire.

    Args:
        window: Samples in a word.
        word_length: Letters in a word.
        alphabet: Different letters.
        size: Samples in a stretch. It is tested four times in as many.
        threshold: Lower is more sensitive.

    Example:
        >>> drift = PatternDrift()
        >>> for step in range(3000):
        ...     drift.update(np.sin(step / (8 if step < 2000 else 2)))
        ...     if drift.drift_detected:
        ...         print(step)
        2047

    References:
        Lin and Li (2009), Finding structural similarity in time series data using
        bag-of-patterns representation. SSDBM.
    """

    def __init__(
        self,
        window: int = 16,
        word_length: int = 4,
        alphabet: int = 3,
        size: int = 256,
        threshold: float = 1.5,
    ) -> None:
        super().__init__()
        self._bag = BagOfPatterns(window, word_length, alphabet)
        self._words = as_count(alphabet**word_length, "alphabet ** word_length", 2, _MOST_WORDS)
        self.window, self.word_length, self.alphabet = window, word_length, alphabet
        self.size = as_count(size, "size", 4 * _PARTS, MAX_WINDOW)
        self.threshold = as_real(threshold, "threshold", 1)
        self._waiting: list[float] = []
        self._parts: deque[Floats] = deque(maxlen=(_MOST_STRETCHES + 1) * _PARTS)
        self._values: deque[Floats] = deque(maxlen=self._parts.maxlen)  # those of each part

    def update(self, x: float | None) -> None:
        self._waiting.append(x if type(x) is float else as_number(x))
        self._drift_detected = len(self._waiting) == self.size // _PARTS and self._test()

    def _test(self) -> bool:
        values, self._waiting = np.array(self._waiting), []
        codes = self._bag.extend(values)
        words = codes[codes >= 0]
        # Few words make a noisy count, which would look like drift.
        if 2 * len(words) < len(codes):
            return False
        self._parts.append(np.bincount(words, minlength=self._words) / len(words))
        self._values.append(values)
        if len(self._parts) < (_FEWEST_STRETCHES + 1) * _PARTS:
            return False
        sums = np.cumsum([np.zeros(self._words), *self._parts], axis=0)
        stretches, earlier = sums[_PARTS:] - sums[:-_PARTS], sums[-1 - _PARTS]
        past = stretches[:-_PARTS]
        usual = np.sqrt(np.mean(_squared_hellinger(past, earlier - past) ** 2))
        # In a series that mostly rests at one value, each rare event changes a window's worth of
        # words, and the past may hold too few events to show how much their number varies.
        _, repeats = np.unique(list(self._values)[:-_PARTS], return_counts=True)
        rarity = max(2 * repeats.max() / repeats.sum() - 1, 0)
        usual += _FLOOR + rarity * self.window / self.size
        drifted = _squared_hellinger(stretches[-1], earlier) > self.threshold**2 * usual
        if drifted:
            self._parts.clear()
            self._values.clear()
        return bool(drifted)


def _squared_hellinger(a: Floats, b: Floats) -> Floats:
    overlap = np.sqrt(np.abs(a * b)).sum(axis=-1)
    return np.asarray(1 - overlap / np.sqrt(a.sum(axis=-1) * b.sum(axis=-1)))
