"""Names of series and rules, and the patterns that pick series."""

import fnmatch
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError, InputTypeError
from streamsim.kernels.core.jit import Ints
from streamsim.labels import parse_series
from streamsim.limits import MAX_NAME_LENGTH, MAX_RULES
from streamsim.selector import parse_selector


class Coded(NamedTuple):
    """A series name for each point, given as `names[code]`: the quickest way to pass them.

    Args:
        names: Each series' name, once.
        codes: For each point, the index of its series in `names`.

    Example:
        >>> from streamsim import Monitor
        >>> monitor = Monitor()
        >>> _ = monitor.extend(Coded(["pump", "fan"], [0, 1, 0]), [3.1, 900, 3.2])
        >>> monitor.positions()
        {'pump': 2, 'fan': 1}
    """

    names: Sequence[str]
    codes: ArrayLike


def checked_name(name: Any, label: str) -> str:
    if not isinstance(name, str):
        raise InputTypeError(f"{label} must be text, not {name!r:.80}")
    if not 1 <= len(name) <= MAX_NAME_LENGTH:
        raise InputError(f"{label} must be 1 to {MAX_NAME_LENGTH} characters long, not {len(name)}")
    try:
        return name.encode().decode()
    except UnicodeEncodeError:
        raise InputError(f"{label} is not valid Unicode: {name!a:.80}") from None


def split_names(series: Any, count: int) -> tuple[Sequence[Any], Ints | None]:
    """Return names and each point's index among them, or None if there is a name a point."""
    if isinstance(series, str):
        return [series], np.zeros(count, np.int64)
    if isinstance(series, Coded):
        return _used(series, count)
    if not isinstance(series, list):
        if not hasattr(series, "__iter__") or isinstance(series, bytes):
            raise InputTypeError(
                f"series must be a name or a name for each value, not {series!r:.80}"
            )
        series = series.tolist() if hasattr(series, "tolist") else list(series)
    if len(series) != count:
        raise InputError(f"there are {count} values but {len(series)} series names")
    return series, None


def _used(coded: Coded, count: int) -> tuple[Sequence[Any], Ints]:
    codes, names = np.asarray(coded.codes), coded.names
    if codes.shape != (count,):
        raise InputError(f"there are {count} values but codes of the shape {codes.shape}")
    if codes.dtype.kind not in "iu" or codes.min() < 0 or codes.max() >= len(names):
        raise InputError(f"codes must be whole numbers from 0 to {len(names) - 1}")
    codes = codes.astype(np.int64, copy=False)
    used = np.zeros(len(names), bool)
    used[codes[: len(names)]] = True  # often enough, as when each series has a point in turn
    if not used.all():
        used[codes] = True
    if used.all():
        return names, codes
    return [names[code] for code in np.flatnonzero(used).tolist()], (np.cumsum(used) - 1)[codes]


def first_appearances(names: Sequence[Any], codes: Ints | None) -> Iterable[tuple[Any, int]]:
    """Return what `split_names` gave, in the order of the first points and with their indexes."""
    if codes is None:
        return zip(names, range(len(names)), strict=True)
    count = len(codes)
    first, begin, stop = np.full(len(names), count), 0, len(names)
    while first.max() == count:  # as a rule, every name appears early
        np.minimum.at(first, codes[begin:stop], np.arange(begin, min(stop, count)))
        begin, stop = stop, 2 * stop
    order = np.argsort(first)
    return zip(map(names.__getitem__, order.tolist()), first[order].tolist(), strict=True)


class Pattern:
    """Series names or shell-style patterns of them, such as `bed-*`. Case matters.

    A labelled series also fits by its name without the labels, or by a selector such as
    `load{host="a"}`.
    """

    def __init__(self, patterns: str | Sequence[str] | None) -> None:
        given = ["*"] if patterns is None else patterns
        listed = given if isinstance(given, list | tuple) else [given]
        if not 1 <= len(listed) <= MAX_RULES:
            raise InputError(f"series must list 1 to {MAX_RULES:,} patterns, not {len(listed)}")
        self.patterns = frozenset(checked_name(pattern, "a series pattern") for pattern in listed)
        self._regex = re.compile("|".join(map(fnmatch.translate, sorted(self.patterns))))
        self._selectors = list(filter(None, map(parse_selector, sorted(self.patterns))))

    def doubts(self) -> Iterator[str]:
        """Warn of each pattern that may be a mistyped selector. Any text can be a series' name."""
        for pattern in sorted(self.patterns):
            if re.search(r"\{.*[=~]|\{\s*\}", pattern) and not parse_selector(pattern):
                yield (
                    f"{pattern!r:.200} is no selector like 'load{{host=\"a\"}}', "
                    "so it picks only series of that very name"
                )

    def matches(self, name: str) -> bool:
        if "*" in self.patterns or name in self.patterns or self._regex.match(name):
            return True
        metric, labels = parse_series(name)
        if labels and (metric in self.patterns or self._regex.match(metric)):
            return True
        return any(selector.matches(metric, labels) for selector in self._selectors)


def checked_channel_names(names: Any, channels: Any = 1) -> list[str]:
    """Return a name for each channel, or none. One channel stands for any number."""
    if names is None:
        return []
    if isinstance(names, str) or not np.iterable(names):
        raise InputTypeError(f"channel_names must be a list of names, not {names!r:.80}")
    checked = [str(checked_name(name, "a channel's name")) for name in names]
    if not checked or channels not in (1, len(checked)):
        raise InputError(f"there are {len(checked)} channel_names for {channels!r:.80} channel(s)")
    return checked
