"""Tells a spreadsheet's dates, saved as numbers such as 45292.5, from seconds."""

import math
import re

import numpy as np

from streamsim.formats.tables.vocabulary import words_of

# What loggers are set to, in seconds. Left out are the round fractions of a day, which as seconds
# are ordinary steps, and the likes of 12 minutes, which as seconds is 120 Hz.
_INTERVALS = [1, 2, 5, 10, 15, 20, 30, 60, 120, 300, 600, 900, 1200, 1800, 3600, 7200]


def could_be_serial(sample: list[str]) -> bool:
    return any(sample) and all(re.fullmatch(r"[2-6]\d{4}([.,]\d+)?|", cell) for cell in sample)


def names_dates(name: str) -> bool:
    return not {"date", "datetime", "datum"}.isdisjoint(words_of(name))


def steps_like_serial(sample: list[str]) -> bool:
    """Tell whether numbers that could be serial dates would then be a usual interval apart."""
    days = np.unique([float(cell.replace(",", ".")) for cell in sample if cell])
    steps = np.diff(days) * 86400
    median = np.sort(steps)[len(steps) // 2] if len(steps) else 0.0
    if abs(math.remainder(median, 86.4)) < 1e-3:
        return False  # whole milliseconds, if they are seconds
    # Five decimals of a day are good to 0.864 s, which the mean evens out.
    usual = steps[np.abs(steps - median) < 0.9].mean()
    return bool(np.isclose(usual, _INTERVALS, rtol=0.005).any())
