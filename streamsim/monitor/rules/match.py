"""Rules that look for a known shape."""

from collections.abc import Hashable, Sequence
from typing import Any

import msgspec
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.limits import DEFAULT_HISTORY, MAX_HISTORY
from streamsim.monitor.rules.base import Rule, SeriesPattern, by_point, quiet_limit
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.rules.template_runner import TemplateRunner
from streamsim.monitor.series_index import Directory
from streamsim.online.matching.template import (
    Template,
)
from streamsim.validation import as_count


class MatchRule(Rule):
    """Fires once for each occurrence of a template.

    `series` is a name, a pattern such as `"bed-*"`, or a list of either. The other options are
    those of `TemplateMatcher`.

    Example:
        >>> MatchRule("spike", [0, 1, 5, 1, 0], min_correlation=0.95, series="pump-*").kind
        'match'
    """

    kind = "match"

    def __init__(
        self,
        name: str,
        template: ArrayLike,
        min_correlation: float | None = None,
        *,
        max_distance: float | None = None,
        normalize: bool = True,
        method: str = "euclidean",
        series: SeriesPattern = None,
        **options: Any,
    ) -> None:
        options.update(min_correlation=min_correlation, max_distance=max_distance)
        options.update(normalize=normalize, method=method)
        self.template = self._template(name, template, options)
        values = by_point(self.template.values)
        super().__init__(name, series, self.template.channels, template=values, **options)

    def _template(self, name: str, values: ArrayLike, options: dict[str, Any]) -> Template:
        return Template(name, values, **options)

    @property
    def sharing(self) -> Hashable:
        template = self.template
        if not template.method.windowed:
            return self
        options = msgspec.msgpack.encode(template.options)
        return (
            template.method,
            options,
            template.threshold.normalize,
            self.channels,
            self.pattern.patterns,
        )

    def runner(self, rules: Sequence[Rule], directory: Directory) -> Runner:
        return TemplateRunner(rules, directory)


class NearestRule(MatchRule):
    """Fires when an occurrence enters the template's `k` closest in the last `history` samples.

    Occurrences must reach `min_correlation`, which keeps noise quiet; -1 lifts that floor. The
    other options are those of `MatchRule`.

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
        if options["method"] in ("euclidean", "dtw"):
            quiet = quiet_limit(template.threshold, template.length, template.channels, 1)
            template.limit = min(template.limit, quiet)
        # An occurrence is a window that none near it betters. Waiting for a window to fail, as a
        # match does, would hide closer ones in a stretch that passes throughout.
        template.needs_failure = False
        if options.get("settle") is None:
            template.settle = max(template.settle, template.length // 2)
        return template
