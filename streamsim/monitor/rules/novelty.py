"""The rule that looks for what a series has not done before."""

from collections.abc import Sequence

from streamsim.limits import MAX_CHANNELS
from streamsim.monitor.rules.base import Rule, SeriesPattern
from streamsim.monitor.rules.detector_runner import DetectorRunner
from streamsim.monitor.rules.novelty_detector import NoveltyDetector
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import Directory
from streamsim.online.novelty.detector import checked_settings, load_search
from streamsim.validation import as_count


class NoveltyRule(Rule):
    """Fires once for each incident in which a series is unlike its own past.

    The options are those of `Novelty`. An event gives the `score`, the `window` length that fired,
    whether the `change` was of "level" or "shape", and the closest earlier window as `neighbor`.

    Example:
        >>> import numpy as np
        >>> from streamsim import Monitor
        >>> values = np.random.default_rng(0).normal(0, 1, 2300) + np.repeat([0, 20], [300, 2000])
        >>> [event] = Monitor([NoveltyRule("odd")]).extend("pump-1", values)
        >>> event.start, event.window, event.change
        (300, 1, 'level')
    """

    kind = "novelty"

    def __init__(
        self,
        name: str,
        window: int | None = None,
        *,
        sensitivity: float = 1.0,
        history: int | None = None,
        channels: int = 1,
        series: SeriesPattern = None,
    ) -> None:
        self.window, self.sensitivity, self.history = checked_settings(window, sensitivity, history)
        super().__init__(
            name,
            series,
            as_count(channels, "channels", 1, MAX_CHANNELS),
            window=self.window,
            sensitivity=self.sensitivity,
            history=history,
            channels=channels,
        )

    def runner(self, rules: Sequence[Rule], directory: Directory) -> Runner:
        load_search()
        return DetectorRunner(self, directory, self.history, lambda: NoveltyDetector(self))
