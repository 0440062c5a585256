"""Several bags of the same series: of its values and its steps, at short and long windows."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamsim.online.sax.collection import Bags, Collection
from streamsim.online.sax.spelling import Spelling

_SHORTEST_WINDOW = 6
_LONGEST_WINDOW = 2048
_LONGEST_SHARE = 0.7


class View(NamedTuple):
    of_steps: bool
    spelling: Spelling

    def bags(self, collection: Collection) -> Bags:
        return (collection.steps if self.of_steps else collection).bags(self.spelling)


def spread_windows(length: int, count: int) -> list[int]:
    """Return windows, evenly spaced in ratio, that suit series of about this length."""
    longest = min(max(int(_LONGEST_SHARE * length), 2), _LONGEST_WINDOW)
    windows = np.geomspace(min(_SHORTEST_WINDOW, longest), longest, count)
    return sorted({round(window) for window in windows.tolist()})


def views(
    windows: Sequence[int], words: Sequence[tuple[int, int]], with_steps: bool = True
) -> list[View]:
    """Pair each window with each `(word_length, alphabet)`, shortening words that do not fit."""
    settings = {
        (window, min(length, window), alphabet): None
        for window, (length, alphabet) in itertools.product(windows, words)
    }
    spellings = list(itertools.starmap(Spelling, settings))
    return [View(bool(steps), each) for steps in range(1 + with_steps) for each in spellings]
