"""A river forecaster on ABBA symbols."""

from collections import deque
from typing import Any

import numpy as np
from river.time_series.base import Forecaster

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.limits import MAX_HISTORY
from streamsim.online.abba.forecast import ForecastSettings, SymbolChain, best_settings
from streamsim.online.abba.pieces import complete
from streamsim.validation import as_count, as_number, as_real

_RETUNINGS = 8  # for each history


class ABBAForecaster(Forecaster[Any]):
    """Predict a series' next ABBA symbols with a Markov model, and turn them back into values.

    It suits series that repeat a shape. No period is given: it follows from the symbols' lengths.
    The model picks its own smoothing by forecasting the end of its history from the rest.

    Args:
        order: How many symbols the next one depends on, at most.
        tol: The pieces' tolerance, as a share of the series' variance. By default the model picks
            it.
        alpha: How far a piece may differ from its symbol, as a share of the symbol's size.
        history: How many of the latest values the model learns from. Allow for five periods or
            more.

    Example:
        >>> model = ABBAForecaster()
        >>> for y in [0, 2, 4, 6] * 10:
        ...     model.learn_one(y)
        >>> model.forecast(6)
        [0.0, 2.0, 4.0, 6.0, 0.0, 2.0]

    References:
        Elsworth and Güttel (2020), Time series forecasting using LSTM networks: a symbolic
        approach. arXiv:2003.05672.
    """

    def __init__(
        self, order: int = 3, tol: float | None = None, alpha: float = 0.5, history: int = 4096
    ) -> None:
        self.order = as_count(order, "order", 1, 64)
        self.tol = None if tol is None else as_real(tol, "tol", 0, 1)
        self.alpha = as_real(alpha, "alpha", 0, 1e6)
        self.history = as_count(history, "history", 16, MAX_HISTORY)
        self._values: deque[float] = deque(maxlen=self.history + self.history // _RETUNINGS)
        self._count = 0
        self._tuned_at, self._tuned = 0, ForecastSettings()

    def learn_one(self, y: float | None, x: Any = None) -> None:
        """Take the next value. Missing ones are bridged, and `x` is not used."""
        value = y if isinstance(y, float) else as_number(y)
        self._values.append(value if abs(value) <= LARGEST_VALUE else np.nan)
        self._count += 1

    def forecast(self, horizon: int, xs: Any = None) -> list[float]:
        """Return the next `horizon` values; zeros if nothing has been learnt."""
        horizon = as_count(horizon, "horizon", 0, MAX_HISTORY)
        values = np.fromiter(self._values, float, len(self._values))
        latest = values[-self.history :]
        known = np.flatnonzero(~np.isnan(latest))
        if len(known) < 2 or not horizon:
            return [float(latest[known].sum())] * horizon
        reach, tol, wanders = self._settings(values)
        chain = SymbolChain(_trimmed(latest), self.order, self.alpha, reach, tol)
        unseen = len(latest) - 1 - int(known[-1])
        forecast: list[float] = chain.forecast(unseen + horizon, wanders)[unseen:].tolist()
        return forecast

    def _settings(self, values: Floats) -> ForecastSettings:
        """Tune at fixed counts, so that a forecast does not depend on when others were made."""
        interval = min(1 << max(self._count.bit_length() - 4, 0), self.history // _RETUNINGS)
        checkpoint = self._count // interval * interval
        if self._tuned_at != checkpoint:
            past = values[: len(values) - self._count + checkpoint][-self.history :]
            past = _trimmed(past) if np.isfinite(past).sum() > 1 else np.zeros(2)
            self._tuned_at = checkpoint
            self._tuned = best_settings(past, self.order, self.alpha, self.tol)
        return self._tuned


def _trimmed(values: Floats) -> Floats:
    """Bridge missing values, but drop those at either end, which would read as a flat stretch."""
    known = np.flatnonzero(~np.isnan(values))
    return complete(values[known[0] : known[-1] + 1])
