"""Finds templates that meet series of another spacing, which only the points can show."""

from collections.abc import Iterator

from streamsim.monitor.engine import Engine
from streamsim.monitor.rules.match import MatchRule

_SURE_POINTS = 32
_MOST_JITTER = 1 / 8  # of the spacing


def misfits(engine: Engine) -> Iterator[str]:
    """Describe each rule whose template does not suit some of its series."""
    series = engine.clock.rows["series"]
    for rule, runner in () if engine.settings.step else engine.runner_of.items():
        if not (isinstance(rule, MatchRule) and rule.spacing):
            continue
        own = series[["taken", "spacing", "jitter"]][slots := runner.watched_slots()]
        is_steady = (own["taken"] >= _SURE_POINTS) & (own["jitter"] < _MOST_JITTER * own["spacing"])
        # The clock follows the latest steps, so it is less exact than a template's own spacing.
        is_other = abs(own["spacing"] - rule.spacing) > _MOST_JITTER * rule.spacing
        if len(odd := slots[is_steady & is_other]):
            name, spacing = engine.index.names[odd[0]], series["spacing"][odd[0]]
            yield (
                f"template {rule.name!r} has a point every {rule.spacing:.3g} s, but series "
                f"{name!r:.200} every {spacing:.3g} s, so it may never match: unless those times "
                "are of sending or in another unit, set step to have it resampled"
            )
