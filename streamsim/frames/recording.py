"""One series, from a frame or an array: its values, its times and its channels' names."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from streamsim.errors import InputError
from streamsim.frames.libraries import is_frame
from streamsim.kernels.core.jit import Floats
from streamsim.times import Length, is_duration, points_in, spacing_of, to_seconds_array
from streamsim.validation import as_floats

if TYPE_CHECKING:
    from streamsim.frames.columns import Columns
    from streamsim.frames.style import Style


class Recording(NamedTuple):
    """One series. Position `i` is row `i` of what it was read from.

    Attributes:
        values: `(points,)`, or `(points, channels)`, with NaN where a value is missing.
        times: Seconds, since the Unix epoch where the input had dates. None if it had no times.
        channel_names: The name of each column of values. An array has none.
        style: The input's library and its type of time, for results in the same form.
    """

    values: Floats
    times: Floats | None = None
    channel_names: tuple[str, ...] = ()
    style: "Style | None" = None

    @property
    def spacing(self) -> float | None:
        """The seconds from one point to the next, or None without times or a steady rate."""
        return spacing_of(self.times)

    def in_order_of(self, names: Sequence[str]) -> "Recording":
        """Put the channels in the order of some names. Without names on both sides, they stay."""
        own = self.channel_names
        if min(len(own), len(names)) < 2 or own == tuple(names):
            return self
        if sorted(own) != sorted(names):
            raise InputError(f"expected the channels {list(names)!r:.200}, not {list(own)!r:.200}")
        order = [own.index(name) for name in names]
        return self._replace(values=self.values[:, order], channel_names=tuple(names))

    def points_in(self, length: Length, label: str = "window") -> int:
        """Turn a duration such as "2m" into a number of points. A number is returned as it is."""
        points: int = points_in(length, self.spacing if is_duration(length) else None, label)
        return points


def as_recording(data: Any, *, time: Any = None, values: Any = None) -> Recording:
    """Read one series from a pandas or polars frame or series, or from an array.

    A frame's rows are its points, and its columns of numbers are its channels. It is refused if it
    holds several series, or if its rows are not in order of time.

    Args:
        data: The frame, series or array.
        time: The column of times, or False for none. By default, a pandas index or a column of
            dates, or a column with a name such as `time`.
        values: The column or columns of values.

    Example:
        >>> import pandas as pd
        >>> dates = pd.date_range("2024-01-13", periods=3, freq="10s")
        >>> pump = as_recording(pd.DataFrame({"x": [1, 2, 3], "y": [4, None, 6]}, dates))
        >>> pump.values.shape, pump.channel_names, pump.spacing, pump.points_in("2m")
        ((3, 2), ('x', 'y'), 10.0, 12)
    """
    if isinstance(data, Recording):
        return data
    if not is_frame(data):
        return Recording(as_floats(data))
    # These load pyarrow, which arrays do not need.
    from streamsim.frames.columns import Columns
    from streamsim.frames.order import time_order
    from streamsim.frames.roles import assign_roles
    from streamsim.frames.style import Style

    columns = Columns(data)
    roles = assign_roles(columns, time, None, values)
    _refuse_several(columns, roles.series)
    table, seconds = columns.numbers(roles.values), None
    if roles.time is not None:
        seconds = to_seconds_array(columns.times(roles.time))
        if (np.diff(seconds) <= 0).any():
            _refuse_several(columns, [name for name in roles.doubtful if name not in roles.values])
        if np.isnan(seconds).any():
            raise InputError(f"row {np.isnan(seconds).argmax()} has no time; drop it")
        if time_order(seconds, table, np.zeros(len(table), np.int32)) is not None:
            raise InputError(f"the rows are not in order of {roles.time!r:.80}; sort them first")
    points = table[:, 0] if len(roles.values) == 1 else table
    return Recording(points, seconds, tuple(roles.values), Style.of(columns, roles))


def _refuse_several(columns: "Columns", keys: list[str]) -> None:
    for name in keys:
        if len(np.unique(columns.keys(name)[1])) > 1:
            raise InputError(
                f"column {name!r:.80} tells several series apart; "
                "pass the rows of one, or leave that column out"
            )
