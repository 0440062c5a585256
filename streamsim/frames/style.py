"""What results should have in common with the frame that they came from."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa

from streamsim.frames.columns import Columns, Kind
from streamsim.frames.roles import FrameRoles
from streamsim.kernels.core.jit import Floats
from streamsim.time_text import is_date


class Style(NamedTuple):
    """A frame's library, and how it writes times, series and channels.

    Attributes:
        library: As narwhals names it.
        time_type: The Arrow type of the times, or None to tell dates from seconds by their size.
        integer_ids: Whether series are named by whole numbers.
        channel_names: The columns that were channels.
    """

    library: Any
    time_type: Any = None
    integer_ids: bool = False
    channel_names: tuple[str, ...] = ()

    @staticmethod
    def of(columns: Columns, roles: FrameRoles) -> "Style":
        time_type = pa.float64()
        if roles.time is not None:
            time_type = {
                Kind.MOMENT: columns.arrow_type(roles.time),
                Kind.DAY: pa.date32(),
                Kind.DURATION: columns.arrow_type(roles.time),
                Kind.TEXT: None,
            }.get(columns.kind(roles.time), time_type)
        kinds = [columns.kind(name) for name in roles.series]
        ids = kinds in ([Kind.INTEGER], [Kind.NUMBER]) if kinds else columns.numbered
        return Style(columns.library, time_type, ids)

    def time_array(self, seconds: Floats) -> Any:
        """Return times as an Arrow array of the frame's type, to the microsecond."""
        missing, wanted = np.isnan(seconds), self.time_type
        if wanted is None:
            dated = len(known := seconds[~missing]) and all(map(is_date, known.tolist()))
            wanted = pa.timestamp("us", "UTC") if dated else pa.float64()
        if pa.types.is_floating(wanted):
            return pa.array(seconds, mask=missing)
        ticks = np.rint(np.where(missing, 0, seconds) * 1e6).astype(np.int64)
        zone = getattr(wanted, "tz", None)
        fine = pa.duration("us") if pa.types.is_duration(wanted) else pa.timestamp("us", zone)
        exact = pa.array(ticks, mask=missing).cast(fine)
        coarse = exact.cast(wanted, safe=False)
        # A grid's cells and filled points can lie between the frame's own ticks.
        return coarse if coarse.cast(fine).equals(exact) else exact

    def dates(self, seconds: Floats) -> list[Any]:
        """Return times as the frame has them: dates with their zone, durations or seconds."""
        cells: list[Any] = self.time_array(np.asarray(seconds, np.float64)).to_pylist()
        return cells

    def frame(self, arrays: dict[str, Any]) -> Any:
        """Return Arrow arrays as a frame of this library."""
        table = pa.table(arrays)
        if self.library is not nw.Implementation.PANDAS:
            return nw.from_arrow(table, backend=self.library).to_native()
        frame = table.to_pandas()
        for name, array in arrays.items():
            if pa.types.is_integer(array.type) and array.null_count:  # which became floats
                frame[name] = frame[name].astype("Int64")
        return frame


class StyledList(list[Any]):
    """Results that remember the style of their frame, also when more are added at their end."""

    def __init__(self, results: Iterable[Any], style: Style) -> None:
        super().__init__(results)
        self.style = style

    def __add__(self, more: list[Any]) -> "StyledList":
        return StyledList(super().__add__(more), self.style)
