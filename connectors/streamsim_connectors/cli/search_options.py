"""The options of the commands that search a whole file."""

import math
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option, switch

MIN_CORRELATION = option("--min-correlation", "R", "Leave out what is less alike than this.")
MAX_DISTANCE = option("--max-distance", "D", "Leave out what is farther than this.")
RAW = switch("--raw", "Compare values, not z-normalised shapes.")
PLOT_FILE = option("--plot", "FILE", "Draw the results: .png, .svg or .pdf.")
WINDOW = option("--window", "POINTS", "Points in a word. Default: twice the root of the length.")
WORD_LENGTH = option("--word-length", "N", "Letters in a word. Default: 6.")
ALPHABET = option("--alphabet", "N", "Different letters. Default: 4.")


def squared_limit(
    min_correlation: float | None, max_distance: float | None, raw: bool
) -> Callable[[int], float]:
    """Check the threshold options. The result gives the limit for windows of so many values."""
    from streamsim.online.matching.template import Threshold

    if min_correlation is None and max_distance is None:
        return lambda size: math.inf
    if min_correlation is not None and (raw or max_distance is not None):
        raise InputError("--min-correlation goes with neither --raw nor --max-distance")
    return Threshold.checked(min_correlation, max_distance, not raw).squared_limit


def plotting(path: Path) -> ModuleType:
    """Return `streamsim.plot`, or say before any long work why a figure cannot go to `path`."""
    try:
        from streamsim import plot
    except ModuleNotFoundError as error:
        raise InputError(str(error)) from None
    import matplotlib

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"--plot writes .png, .svg or .pdf, not {path}")
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {path.parent}")
    matplotlib.use("agg")
    return plot


def spelling_settings(
    length: int, window: int | None, word_length: int | None, alphabet: int | None
) -> tuple[int, int, int]:
    """Fill in the defaults for series of about this length."""
    from streamsim.online.sax.spelling import default_window

    if word_length is None:
        word_length = min(6, max(length if window is None else window, 1))
    if window is None:
        window = default_window(length, word_length)
    return window, word_length, 4 if alphabet is None else alphabet
