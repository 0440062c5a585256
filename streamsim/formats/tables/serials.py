"""Tells a spreadsheet's dates, saved as numbers such as 45292.5, from seconds."""

import math
import re

import numpy as np

from streamsim.formats.tables.cells import numbers_in
from streamsim.formats.tables.errors import BadLine, quoted
from streamsim.formats.tables.options import SERIAL_DATES
from streamsim.formats.tables.vocabulary import words_of

# What loggers are set to, in seconds. Left out are the round fractions of a day, which as seconds
# are ordinary steps, and the likes of 12 minutes, which as seconds is 120 Hz.
_INTERVALS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200]


def serial_unit(name: str, sample: list[str], line: int) -> str | None:
    """Return the unit of times that could be dates, or "" if they are only likely to be seconds."""
    if not all(re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", cell) for cell in sample):
        return None
    if not {"date", "datetime", "datum"}.isdisjoint(words_of(name)):
        return SERIAL_DATES
    if re.search(r"(?i)(?<![a-z])(s|secs?|seconds|elapsed)\b", name):
        return "s"
    steps = np.diff(np.unique(numbers_in(sample))) * 86400
    median = np.sort(steps)[len(steps) // 2] if len(steps) else 0.0
    if abs(math.remainder(median, 86.4)) < 1e-3:
        return ""  # whole milliseconds, if they are seconds
    # Five decimals of a day are good to 0.864 s, which the mean evens out.
    usual = np.isclose(steps[np.abs(steps - median) < 0.9].mean(), _INTERVALS, rtol=0.005).any()
    if usual or np.gcd.reduce(np.rint(steps).astype(int)) == 60:  # uneven, but in whole minutes
        cause = f"times such as {quoted(max(sample[:2]))} may be a spreadsheet's dates or seconds"
        raise BadLine(line, f"{cause}; pass --time-unit excel or --time-unit s")
    return ""
