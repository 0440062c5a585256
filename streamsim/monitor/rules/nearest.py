"""The rule that looks for the closest things to a known shape."""

from typing import Any

from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.limits import DEFAULT_HISTORY, MAX_HISTORY
from streamsim.monitor.rules.base import Strictness
from streamsim.monitor.rules.match import MatchRule
from streamsim.monitor.rules.ranking import Ranking
from streamsim.monitor.rules.thresholds import quiet_correlation
from streamsim.online.matching.template import Template, Threshold
from streamsim.validation import as_count

_DEFAULT = Threshold(None, None, True)


class NearestRule(MatchRule):
    """Fires when an occurrence enters the template's `k` closest in the last `history` samples.

    Args:
        name: What its events call it.
        template: The shape, as `(points,)` or `(points, channels)`.
        k: How many occurrences to rank.
        history: How many samples an occurrence stays in the ranking for.
        **options: Those of `MatchRule`. Occurrences must reach `min_correlation`, which keeps
            noise quiet; -1 lifts that floor.

    Example:
        >>> NearestRule("like-spike", [0, 1, 5, 1, 0], k=3).history
        8192
    """

    kind = "nearest"

    def __init__(
        self,
        name: str,
        template: ArrayLike,
        k: int = 1,
        *,
        history: int = DEFAULT_HISTORY,
        **options: Any,
    ) -> None:
        self.k = as_count(k, "k", 1, MAX_HISTORY)
        self.history = as_count(history, "history", 1, 1 << 60)
        super().__init__(name, template, k=self.k, history=self.history, **options)

    def _template(self, name: str, values: ArrayLike, options: dict[str, Any]) -> Template:
        options = {key: value for key, value in options.items() if key not in ("k", "history")}
        template = Template(name, values, **options)
        if self.history < template.length:
            raise InputError(
                f"a history of {self.history} cannot hold a template of {template.length}"
            )
        if options["method"] in ("euclidean", "dtw") and template.threshold == _DEFAULT:
            _, usual = template.method.threshold(template)
            options["min_correlation"] = max(
                usual, quiet_correlation(template.length, template.channels, 1)
            )
        if options.get("settle") is None:
            options["settle"] = max(template.settle, template.length // 2)
        template = Template(name, values, **options)
        # An occurrence is a window that none near it betters. Waiting for a window to fail, as a
        # match does, would hide closer ones in a stretch that passes throughout.
        template.needs_failure = False
        return template

    def ranking(self) -> Ranking:
        return Ranking(self.template, self.k, self.history)

    def strictness(self) -> Strictness:
        # Only the closest occurrences are reported, so their fit suggests no threshold.
        return super().strictness()._replace(event_field=None)
