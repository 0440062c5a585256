"""The thresholds to try for a rule, and the choice of one for a template."""

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.monitor.rules.base import Strictness

_FACTORS = (0.5, 0.7, 1.4, 2.0)
_PROBING_CORRELATION = 0.5

# As shares of the way from an exact match to the probing threshold, in squared distance.
_NEAR_MISS = 0.5
_CLEAR_GAP = 0.15
_EXACT = 1e-4


def ladder(strictness: Strictness) -> set[float]:
    """Return the thresholds to try, the one in force among them."""
    least, most = strictness.bounds
    others = strictness.candidates or [float(f"{strictness.value * f:.3g}") for f in _FACTORS]
    return {strictness.value, *(value for value in others if least <= value <= most)}


class CostScale:
    """Places a likeness or a distance between an exact match, 0, and `loosest`, 1."""

    def __init__(self, strictness: Strictness) -> None:
        self._is_likeness = strictness.higher_is_stricter
        # Loose enough to show near misses as well as occurrences.
        self.loosest = _PROBING_CORRELATION if self._is_likeness else max(ladder(strictness))

    def cost(self, threshold: float) -> float:
        if self._is_likeness:
            return (1 - threshold) / (1 - self.loosest)
        return (threshold / self.loosest) ** 2 if self.loosest else 0.0

    def between(self, inside: float, outside: float) -> float:
        """Return a round threshold that passes one cost and fails the other."""
        middle, slack, loosest = (inside + outside) / 2, (outside - inside) / 4, self.loosest
        exact = 1 - middle * (1 - loosest) if self._is_likeness else loosest * middle**0.5
        rounded = (float(f"{exact:.{digits}g}") for digits in range(2, 10))
        return next((value for value in rounded if abs(self.cost(value) - middle) <= slack), exact)


def natural_cut(costs: Floats) -> tuple[float, float] | None:
    """Return the gap between costs that best parts a template's close matches from the rest."""
    # An exact match is usually the stretch that the template was cut from, which says little.
    kept = np.sort(costs[costs > _EXACT])
    edges = np.append(kept, 1.0)
    if edges[0] > _NEAR_MISS:
        return (0.0, float(edges[0])) if len(kept) < len(costs) else None
    gaps = np.diff(edges)
    if gaps.max() < _CLEAR_GAP:
        # Otsu's method: the split with the most variance between its two sides.
        below, sums = np.arange(1, len(kept)), np.cumsum(np.log(kept) - np.log(kept).mean())[:-1]
        gaps = sums**2 / (below * (len(kept) - below))
    return float(edges[gaps.argmax()]), float(edges[gaps.argmax() + 1])


def best_cut(costs: Floats, hit_costs: Floats, label_costs: Floats) -> tuple[float, float] | None:
    """Return the gap between costs where F1 is highest.

    `hit_costs` are those of the events on a label, and `label_costs` the least on each label.
    """
    if not len(hit_costs):
        return None
    edges = np.append(np.unique(costs), 1.0)
    events, hits, found = (
        np.searchsorted(np.sort(each), edges[:-1], "right")
        for each in (costs, hit_costs, label_costs)
    )
    precision, recall = hits / events, found / len(label_costs)
    best = int(np.argmax(precision * recall / np.maximum(precision + recall, 1e-300)))
    return float(edges[best]), float(edges[best + 1])
