"""What time it is on a stream's own clock, which need not be the machine's."""

import math
import time

import numpy as np
from numpy.typing import ArrayLike

from streamsim.times import to_seconds_array


class StreamTime:
    """Runs on from the times of the latest points, at the machine's pace."""

    def __init__(self) -> None:
        self._times: ArrayLike = ()
        self._heard_at = 0.0

    def heard(self, times: ArrayLike) -> None:
        self._times, self._heard_at = times, time.monotonic()

    def now(self) -> float | None:
        """Return None unless the latest points had times. A wild one cannot pass the true date."""
        times = to_seconds_array(self._times)
        usual = float(np.quantile(times, 0.5, method="lower")) if len(times) else math.nan
        passed = time.monotonic() - self._heard_at
        return None if math.isnan(usual) else min(usual + passed, time.time())
