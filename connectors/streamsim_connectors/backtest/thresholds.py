"""The thresholds to try for a rule, and the choice of one for a template."""

from typing import NamedTuple, cast

import numpy as np

from streamsim import MatchRule, MotifRule, NoveltyRule
from streamsim.kernels.core.jit import Floats
from streamsim.monitor.rules.registry import Rule
from streamsim.online.matching.template import correlation_of

_CORRELATIONS = (0.99, 0.95, 0.9, 0.8, 0.7)
_FACTORS = (0.5, 0.7, 1.0, 1.4, 2.0)
_PROBING_CORRELATION = 0.5

# As shares of the way from an exact match to the probing threshold, in squared distance.
_NEAR_MISS = 0.5
_CLEAR_GAP = 0.15
_EXACT = 1e-4


class Dial(NamedTuple):
    """The setting that makes a rule stricter or looser, and its value now."""

    option: str
    current: float

    @staticmethod
    def of(rule: Rule) -> "Dial":
        settings = rule.to_dict()
        if isinstance(rule, NoveltyRule):
            return Dial("sensitivity", rule.sensitivity)
        for option in ("max_distance", "min_correlation"):
            if option in settings:
                return Dial(option, settings[option])
        # The default depends on the method, and on how short the window is.
        if isinstance(rule, MotifRule):
            limit, size = rule.terms["limit"][0], rule.window * rule.channels
        else:
            template, method = cast(MatchRule, rule).template, settings.get("method")
            if method == "envelope":
                return Dial("min_fraction", template.options.min_fraction)
            limit, size = template.limit, 1 if method == "bop" else template.values.size
        correlation = correlation_of(limit, size)
        return Dial("min_correlation", round(float(correlation), 12))

    @property
    def higher_is_stricter(self) -> bool:
        return self.option.startswith("min_")

    def ladder(self) -> list[float]:
        if self.higher_is_stricter:
            return sorted({*_CORRELATIONS, self.current}, reverse=True)
        others = {float(f"{self.current * factor:.3g}") for factor in _FACTORS if factor != 1}
        within = {value for value in others if self.option != "sensitivity" or 1e-3 <= value <= 1e3}
        return sorted({*within, self.current})

    @property
    def probe(self) -> float:
        """A threshold loose enough to show near misses as well as occurrences."""
        return _PROBING_CORRELATION if self.higher_is_stricter else self.ladder()[-1]

    def cost(self, threshold: float) -> float:
        """Place a correlation or a distance between an exact match, 0, and the probe, 1."""
        if self.higher_is_stricter:
            return (1 - threshold) / (1 - self.probe)
        return (threshold / self.probe) ** 2 if self.probe else 0.0

    def between(self, inside: float, outside: float) -> float:
        """Return a round threshold that passes one cost and fails the other."""
        middle = (inside + outside) / 2
        exact = (
            1 - middle * (1 - self.probe) if self.higher_is_stricter else self.probe * middle**0.5
        )
        rounded = (float(f"{exact:.{digits}g}") for digits in range(2, 10))
        return next(
            (
                value
                for value in rounded
                if abs(self.cost(value) - middle) <= (outside - inside) / 4
            ),
            exact,
        )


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
