"""Excerpts of a series' earlier regimes, by which one that returns is recognised."""

from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.regimes.detrend import REACH
from streamsim.kernels.regimes.splits import SKILL
from streamsim.online.arrays import load_into
from streamsim.online.regimes.dither import fixed_noise
from streamsim.online.regimes.neighbors import SPACING, Neighbors, detrended

_MOST_REGIMES, _EXCERPT = 8, 512
_ALIKE = 0.2  # the skill under which two excerpts cannot be told apart

# Two stretches of one clean wave differ in the phase at which they were sampled, and neighbours
# would tell them apart by that. This faint noise hides it.
_NOISE = 0.03 * fixed_noise(2 * (_EXCERPT + REACH))


class EarlierRegimes:
    """Numbers the regimes from 0. Only the latest few that differ are remembered."""

    def __init__(self, channels: int) -> None:
        self.current = self._highest = 0
        self._numbers: list[int] = []  # the least recent first
        self._excerpts = np.zeros((_MOST_REGIMES, channels, _EXCERPT + REACH))

    def change(self, ended: Floats, begun: Floats) -> bool:
        """Go from one regime to the next, given samples of each. Say whether it was seen before."""
        new = _excerpt(begun)
        others = [at for at, number in enumerate(self._numbers) if number != self.current]
        skill, number = min(
            ((_skill(self._excerpts[at], new), self._numbers[at]) for at in others), default=(1, 0)
        )
        kept = others[1 - _MOST_REGIMES :]
        self._excerpts[: len(kept) + 1] = [*self._excerpts[kept], _excerpt(ended)]
        self._numbers = [*(self._numbers[at] for at in kept), self.current]
        self._highest += skill >= _ALIKE
        self.current = number if skill < _ALIKE else self._highest
        return skill < _ALIKE

    def dump(self) -> dict[str, Any]:
        excerpts = self._excerpts[: len(self._numbers)]
        numbers = {"current": self.current, "highest": self._highest, "numbers": self._numbers}
        return numbers | {"excerpts": excerpts}

    def load(self, stored: dict[str, Any]) -> None:
        self.current, self._highest = stored["current"], stored["highest"]
        self._numbers = list(stored["numbers"])
        load_into(self._excerpts[: len(self._numbers)], stored["excerpts"])


def _excerpt(samples: Floats) -> Floats:
    """Return the middle of a regime, detrended, and then missing values that end its windows."""
    first = max(samples.shape[1] - _EXCERPT, 0) // 2
    middle = detrended(samples[:, first : first + _EXCERPT])
    excerpt = np.full((len(samples), _EXCERPT + REACH), np.nan)
    excerpt[:, : middle.shape[1]] = middle
    return excerpt


def _skill(old: Floats, new: Floats) -> float:
    """Return how well neighbours tell two excerpts apart, in the channel where they do so best."""
    both = np.stack([old, new], axis=1)
    sizes = np.nansum(np.abs(both), axis=2, keepdims=True) / _EXCERPT
    joined = (both + sizes * _NOISE.reshape(2, -1)).reshape(len(old), -1)
    evidence = Neighbors(*joined.shape).evidence(joined)
    return float(evidence[:, SKILL, old.shape[1] // SPACING].max())
