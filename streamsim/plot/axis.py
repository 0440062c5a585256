"""Where a series' points lie along a figure: at their dates, their seconds or their positions."""

from datetime import UTC, date, timezone

import numpy as np
from matplotlib import dates
from matplotlib.axes import Axes

from streamsim.frames.recording import Recording
from streamsim.frames.style import Style

_DAY = 86_400


class TimeAxis:
    """`places` has each point's x."""

    def __init__(self, series: Recording) -> None:
        self._times, self._style = series.times, series.style or Style(None)
        first = None if series.times is None else self._style.dates(series.times[:1])[0]
        self._is_dated, self._zone = isinstance(first, date), getattr(first, "tzinfo", None) or UTC
        self.places = np.arange(len(series.values)) if series.times is None else series.times
        if self._is_dated:
            self.places = self.places / _DAY + dates.date2num(np.datetime64(0, "s"))

    def label(self, axes: Axes) -> None:
        if not self._is_dated:
            axes.set_xlabel("position" if self._times is None else "seconds")
            return
        axes.xaxis_date(self._zone)
        first, last = self.places[[0, -1]]
        # Within a day ticks need no calendar, and matplotlib finds none in a repeated hour.
        steady = timezone(dates.num2date(first, self._zone).utcoffset())
        locator = dates.AutoDateLocator(steady if last - first < 1 else self._zone)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, self._zone))
        axes.set_xlabel("time" if self._zone is UTC else f"time, {self._zone}")

    def name(self, position: int) -> str:
        """Say where a point is, in a few characters."""
        if self._is_dated:
            return f"{dates.num2date(self.places[position], self._zone):%Y-%m-%d %H:%M:%S}"
        return f"{position:,}" if self._times is None else f"{self._times[position]:,.6g} s"
