"""Replace samples by their differences, rates or logarithms."""

import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Record, Records, inline, kernel
from streamsim.kernels.core.ring import BEGIN, ROW, STOP
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.kernels.time.arrival import TIME

NAMES = ("diff", "rate", "log")
_DIFF, _RATE, _LOG = range(len(NAMES))

# One for each series and channel: the sample that the next is measured from, and the last rate.
PREVIOUS = np.dtype([("value", "f8"), ("time", "f8"), ("rate", "f8")])


@inline
def _rate(previous: Record, value: float, time: float) -> float:
    """Where a counter was reset, or time stands still, the last rate stands."""
    if math.isnan(value):
        return value
    elapsed = 1.0 if math.isnan(time) else time - previous.time
    if value >= previous.value:
        if elapsed == 0:
            return float(previous.rate)
        if elapsed > 0:
            previous.rate = (value - previous.value) / elapsed
    previous.value, previous.time = value, time
    return float(previous.rate)


@inline
def _log(value: float) -> float:
    """The system's logarithm differs in its last bit between processors."""
    if not value > 0:
        return math.nan
    fraction, exponent = math.frexp(value)
    if fraction < math.sqrt(0.5):
        fraction, exponent = 2 * fraction, exponent - 1
    ratio, series = (fraction - 1) / (fraction + 1), 0.0
    for odd in range(21, 0, -2):
        series = series * ratio * ratio + 1 / odd
    return 2 * ratio * series + exponent * 0.6931471805599453


@kernel
def apply(transform: int, runs: Ints, samples: Floats, states: Records, out: Floats) -> None:
    """Copy the runs' samples to `out`, with their values transformed. States start as NaN."""
    for run in range(len(runs)):
        for field in range(len(samples)):
            for at in range(runs[run, BEGIN], runs[run, STOP]):
                value = samples[field, at]
                if field < states.shape[1]:
                    previous = states[runs[run, ROW], field]
                    if transform == _DIFF:
                        value, previous.value = value - previous.value, value
                    elif transform == _RATE:
                        value = _rate(previous, value, samples[TIME, at])
                    else:
                        value = _log(value)
                    value = value if abs(value) <= LARGEST_VALUE else math.nan
                out[field, at] = value
