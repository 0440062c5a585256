"""Count the SAX words of a stream as it arrives."""

import functools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.kernels.core.jit import Ints, Pinned
from streamsim.kernels.sax import bags, words
from streamsim.limits import MAX_HISTORY
from streamsim.locking import locked
from streamsim.online.restorable import Restorable
from streamsim.online.sax.spelling import Spelling
from streamsim.validation import as_count, as_number, as_samples

_FIRST_ROWS = 128

_COUNT_WORDS, _MOVE = Pinned(bags.count_words), Pinned(bags.move)


@locked
class BagOfPatterns(Restorable):
    """How often each SAX word has occurred among a stream's sliding windows.

    A window is z-normalised and cut into `word_length` segments, whose means become letters. A
    run of equal words counts once. A window with a missing value has no word, and ends a run.

    Args:
        window: Samples in a word.
        word_length: Letters in a word.
        alphabet: Different letters, from 2 to 26.
        history: Count only within this many of the latest samples. By default nothing is
            forgotten, and memory is bounded by the `alphabet ** word_length` possible words.

    Example:
        >>> bag = BagOfPatterns(window=3, word_length=3, alphabet=3)
        >>> bag.words(bag.extend([1, 2, 3, 4, 1, 2]))
        ['', '', 'abc', 'abc', 'bca', 'cab']
        >>> bag.update(3)
        'abc'
        >>> bag.counts
        {'abc': 2, 'bca': 1, 'cab': 1}

    References:
        Lin and Li (2009), Finding structural similarity in time series data using
        bag-of-patterns representation. SSDBM.
    """

    def __init__(
        self, window: int, word_length: int = 6, alphabet: int = 4, history: int | None = None
    ) -> None:
        self._spelling = spelling = Spelling(window, word_length, alphabet)
        self.window, self.alphabet = spelling.window, spelling.alphabet
        self.word_length = spelling.word_length
        self.history = (
            None if history is None else as_count(history, "history", self.window, MAX_HISTORY)
        )
        self.count = 0
        self._ring = np.zeros((1, self.window))
        self._bag = np.zeros((_FIRST_ROWS, 2), np.int64)
        self._recent = np.zeros(self.history - self.window + 1 if self.history else 0, np.int64)
        self._tally = np.zeros(1, bags.TALLY)
        self._point, self._code = np.zeros((1, 1)), np.zeros(1, np.int64)
        self._flat = np.zeros((1, self.window + 1))

    def update(self, x: Any) -> str | None:
        """Take one point, and return the word of the window that ends there, if it has one."""
        self._code[0] = code = self._next_code(x)
        self._take(self._code)
        return _word(code, self.word_length, self.alphabet)

    def extend(self, xs: ArrayLike) -> Ints:
        """Take many points, and return each one's word as a code, or -1 where there is none.

        A code is the word's place in alphabetical order; `words` spells codes out.
        """
        codes = self._spelling.codes(as_samples(xs, 1), self._ring, self.count)
        self._take(codes)
        return codes

    def peek(self, x: Any) -> str | None:
        """Return what `update(x)` would, and change nothing."""
        return _word(self._next_code(x), self.word_length, self.alphabet)

    def words(self, codes: ArrayLike) -> list[str]:
        """Spell out the codes that `extend` returned. No word is an empty string."""
        return self._spelling.words(codes)

    @property
    def counts(self) -> dict[str, int]:
        """Each word's count, in alphabetical order."""
        return self._spelt(self._bag)

    def peek_counts(self, x: Any) -> dict[str, int]:
        """Return what `counts` would be after `update(x)`, and change nothing."""
        self._code[0] = self._next_code(x)
        # One step reads only the two oldest words of the ring.
        oldest, size = self._tally["oldest"][0], len(self._recent)
        recent = self._recent.take(range(oldest, oldest + min(size, 2)), mode="wrap")
        tally = self._tally.copy()
        tally["oldest"] = 0
        return self._spelt(_counted(self._bag.copy(), recent, tally, self._code))

    def _next_code(self, x: Any) -> int:
        self._point[0, 0] = x if isinstance(x, float) else as_number(x)
        records = self._spelling.records
        return words.spell_point(self._point, self._ring, self.count, records, self._flat)

    def _take(self, codes: Ints) -> None:
        self._bag = _counted(self._bag, self._recent, self._tally, codes)
        self.count += len(codes)

    def _spelt(self, bag: Ints) -> dict[str, int]:
        rows = bag[bag[:, bags.KEY] > 0]
        keys, counts = rows[np.argsort(rows[:, bags.KEY])].T
        return dict(zip(self.words(keys - 1), counts.tolist(), strict=True))


def _counted(bag: Ints, recent: Ints, tally: Any, codes: Ints) -> Ints:
    """Count words into a bag, and return it or the larger one that it grew into."""
    while (done := _COUNT_WORDS.call(bag, recent, tally, codes)) < len(codes):
        codes, crowded = codes[done:], bag
        bag = np.zeros((4 * len(crowded), 2), np.int64)
        _MOVE.call(crowded, bag)
    return bag


@functools.lru_cache(maxsize=1 << 14)
def _word(code: int, length: int, alphabet: int) -> str | None:
    letters = (chr(ord("a") + code // alphabet**place % alphabet) for place in range(length))
    return None if code == words.NO_WORD else "".join(letters)[::-1]
