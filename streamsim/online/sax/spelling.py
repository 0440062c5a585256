"""The settings that turn a window into a SAX word, and words from their codes."""

import functools
import math
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned, Records
from streamsim.kernels.sax import words
from streamsim.limits import MAX_WINDOW
from streamsim.validation import as_count

_TIE = 1e-9  # a mean this close under a breakpoint takes the upper letter
_BLOCK = 2048

_SPELL_STREAM = Pinned(words.spell_stream)


class Spelling:
    """A checked window, word length and alphabet. A word's code is its place in the dictionary."""

    def __init__(self, window: int, word_length: int, alphabet: int) -> None:
        self.window = as_count(window, "window", 2, MAX_WINDOW)
        self.alphabet = as_count(alphabet, "alphabet", 2, words.MAX_ALPHABET)
        longest = int(words.MAX_WORD_BITS / math.log2(self.alphabet))
        label = f"word_length, with window {window} and alphabet {alphabet},"
        self.word_length = as_count(word_length, label, 1, min(self.window, longest))
        self.size = int(self.alphabet**self.word_length)
        self.records = _records(self.window, self.word_length, self.alphabet)

    def letters(self, codes: Ints) -> Ints:
        """Return a row for each code, with its letters numbered from 0."""
        places = (self.alphabet**power for power in reversed(range(self.word_length)))
        # numpy vectorises division only by a scalar.
        letters: Ints = np.array([codes // place for place in places])
        letters[1:] -= letters[:-1] * self.alphabet
        return np.ascontiguousarray(letters.T)

    def words(self, codes: ArrayLike) -> list[str]:
        """Spell out codes. The code -1, for no word, gives an empty string."""
        codes = np.asarray(codes, np.int64).reshape(-1)
        for code in codes[(codes < words.NO_WORD) | (codes >= self.size)][:1]:
            raise InputError(f"codes run from -1 to {self.size - 1:,}, so {code} is not one")
        letters = self.letters(codes).astype(np.uint32) + ord("a")
        letters[codes == words.NO_WORD] = 0
        spelt: list[str] = letters.view(f"U{self.word_length}")[:, 0].tolist()
        return spelt

    def codes(self, samples: Floats, ring: Floats, seen: int) -> Ints:
        """Code the window that ends at each of `(1, points)` samples, moving the ring on."""
        codes = np.empty(samples.shape[1], np.int64)
        scratch = scratch_for(self.window, len(codes))
        _SPELL_STREAM.call(samples, ring, seen, self.records, scratch, codes)
        return codes

    def __reduce__(self) -> tuple[Any, ...]:
        return Spelling, (self.window, self.word_length, self.alphabet)


@functools.lru_cache(maxsize=256)
def _records(window: int, word_length: int, alphabet: int) -> Records:
    """Return the settings as kernels read them. Equal spellings share the array."""
    cuts = [NormalDist().inv_cdf(letter / alphabet) - _TIE for letter in range(1, alphabet)]
    edges, parts = np.divmod(np.arange(word_length + 1) * window, word_length)
    records = np.zeros(1, words.SPELLING)
    record = records[0]
    record["window"], record["letters"] = window, word_length
    record["steps"][:word_length] = alphabet ** np.arange(word_length)[::-1]
    record["alphabet"], record["flat_word"] = alphabet, record["steps"].sum() * (alphabet // 2)
    record["cuts"][: len(cuts)] = cuts
    record["edges"][: len(edges)] = edges
    record["fractions"][: len(edges)] = parts / word_length
    return records


def scratch_for(context: int, most_points: int = _BLOCK, channels: int = 1) -> words.SaxScratch:
    """Make room to spell a block of windows that reach `context` samples back."""
    width = context + max(1, min(most_points, max(_BLOCK, 2 * context)))
    prefix, notes = np.empty((3, width + words.PADDING)), np.empty((words.NOTES, words.TILE))
    return words.SaxScratch(np.empty((channels, width)), prefix, notes)


def default_window(length: int, word_length: int) -> int:
    """Return a window that spans a feature, yet leaves a series of this length many words."""
    word_length = as_count(word_length, "word_length", 1, words.MAX_WORD_BITS)
    return max(round(2 * length**0.5), word_length, 2)
