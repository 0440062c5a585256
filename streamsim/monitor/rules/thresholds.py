"""The thresholds of the rules that compare windows."""

import math

from streamsim.errors import InputError
from streamsim.monitor.rules.base import Strictness
from streamsim.online.matching.template import DEFAULT_CORRELATION

_LIKENESSES = (0.99, 0.95, 0.9, 0.8, 0.7)


def quiet_correlation(length: int, channels: int, comparisons: int) -> float:
    """Return the default correlation, or more where noise would reach that by chance."""
    # Two windows of noise correlate over r with a probability under (1 - r²) ^ (length/2 - 1).
    chance = 1e-7 / comparisons
    floor = math.sqrt(1 - chance ** (2 / max(length - 2, 1)))
    if floor > 1 - 1e-8:
        raise InputError(
            f"noise fits a window of {length} by chance: lengthen it, or give min_correlation"
        )
    # Noise is judged on one channel, since the others may be flat.
    return max(DEFAULT_CORRELATION, 1 - (1 - floor) / channels)


def window_strictness(option: str, value: float, defaulted: bool) -> Strictness:
    """Describe a `max_distance`, or a likeness such as `min_correlation`."""
    if option == "max_distance":
        return Strictness(option, value, higher_is_stricter=False)
    return Strictness(option, round(value, 12) if defaulted else value, candidates=_LIKENESSES)
