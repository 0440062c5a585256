"""The rule that looks for repeats of any shape."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.occurrences import TERMS
from streamsim.kernels.core.windows import measure
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY
from streamsim.monitor.rules.base import Rule, SeriesPattern, by_point, quiet_limit
from streamsim.monitor.rules.detector_runner import DetectorRunner
from streamsim.monitor.rules.motif_detector import MotifDetector
from streamsim.monitor.rules.runner import Runner
from streamsim.monitor.series_index import Directory
from streamsim.online.left_profile import checked_sizes
from streamsim.online.matching.template import (
    Threshold,
    cooldown_for,
)
from streamsim.validation import as_count, as_flag, as_template


class MotifRule(Rule):
    """Fires when a shape first repeats, and then not until it has been absent for a whole history.

    Args:
        window: The shape's length. It defaults to the template's.
        template: If given, only shapes that resemble it count.
        every_repeat: Report later repeats as well.

    Example:
        >>> MotifRule("repeat", window=72, min_correlation=0.95).window
        72
    """

    kind = "motif"

    def __init__(
        self,
        name: str,
        window: int | None = None,
        *,
        history: int = DEFAULT_HISTORY,
        min_correlation: float | None = None,
        max_distance: float | None = None,
        normalize: bool = True,
        every_repeat: bool = False,
        template: ArrayLike | None = None,
        settle: int | None = None,
        cooldown: int | None = None,
        channels: int = 1,
        series: SeriesPattern = None,
    ) -> None:
        self.values = np.zeros((as_count(channels, "channels", 1, MAX_CHANNELS), 0))
        if template is not None:
            self.values = as_template(template)
            if window not in (None, self.values.shape[1]):
                raise InputError(
                    f"window is {window}, but the template has {self.values.shape[1]} points"
                )
            if channels not in (1, len(self.values)):
                raise InputError(f"channels is {channels}, but the template has {len(self.values)}")
            channels, window = self.values.shape
        if window is None:
            raise InputError("a motif rule needs a window or a template")
        threshold = Threshold.checked(min_correlation, max_distance, normalize)
        self.normalize = threshold.normalize
        self.every_repeat = as_flag(every_repeat, "every_repeat")
        self.window, self.history, _ = checked_sizes(window, history, self.normalize)
        self.frames = np.zeros((channels, 4))
        if template is not None:
            measure(self.values, 0, self.window, self.frames)
        limit = quiet_limit(threshold, self.window, channels, self.history)
        # A shape's edges repeat before and after the whole does, so both waits exceed a match's.
        self.settle = (
            self.window // 2 if settle is None else as_count(settle, "settle", 0, MAX_HISTORY)
        )
        terms = limit, 0, math.inf, self.settle, cooldown_for(self.window, cooldown), True
        self.terms = np.array([terms], TERMS)
        super().__init__(
            name,
            series,
            channels,
            window=window,
            history=history,
            min_correlation=min_correlation,
            max_distance=max_distance,
            normalize=normalize,
            every_repeat=every_repeat,
            template=None if template is None else by_point(self.values),
            settle=settle,
            cooldown=cooldown,
            channels=channels,
        )

    def runner(self, rules: Sequence[Rule], directory: Directory) -> Runner:
        return DetectorRunner(
            self, directory, self.history + self.settle, lambda: MotifDetector(self)
        )
