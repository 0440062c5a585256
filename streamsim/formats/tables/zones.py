"""Turns local times into UTC, through the hour that repeats when the clocks go back."""

from collections.abc import Callable
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.tables.arrays import to_numpy
from streamsim.formats.tables.errors import BadCell

_DAY = 86400 * 10**6
_CHANGE = "as the clocks change; write the times with offsets, or pass a fixed offset as --timezone"


class LocalClock:
    """In the repeated hour, a series is on its second pass once its clock has stepped back."""

    def __init__(self, zone: str) -> None:
        self._zone = zone
        self._passes: dict[str, tuple[int, bool]] = {}  # series: (last local time, second pass)
        self._first: int | None = None

    def to_utc(
        self, micros: NDArray[np.int64], local: NDArray[np.bool_], owner: Callable[[int], str]
    ) -> NDArray[np.int64]:
        """Convert the times flagged `local`. `owner` names a row's series."""
        if self._zone[0] in "+-":  # Arrow 20 knows no fixed offsets
            offset = datetime.strptime(self._zone, "%z").utcoffset() or timedelta()
            return micros - local * (offset // timedelta(microseconds=1))
        early, late = (self._assume(micros, side) for side in ("earliest", "latest"))
        result = np.where(local, early, micros)
        first = int(micros[0]) if self._first is None else self._first
        passes = self._passes.copy()  # kept only on success: a block that fails is read again
        for row in np.flatnonzero(local & (early != late)).tolist():
            time, repeat = int(micros[row]), late[row] - early[row]
            if repeat == 1:  # Arrow gives the instants on either side of a skipped hour
                raise BadCell(row, f"this time never happens in {self._zone}, {_CHANGE}")
            last, second = passes.get(owner(row), (time - _DAY, False))
            second = second and abs(time - last) < _DAY
            # Where the rows run newest first, or step back twice, their order tells nothing.
            if time <= last and (second or first >= time + repeat):
                raise BadCell(row, f"this time happens twice in {self._zone}, {_CHANGE}")
            second = second or time <= last
            passes[owner(row)] = time, second
            result[row] = late[row] if second else early[row]
        self._first, self._passes = first, passes
        return result

    def _assume(self, micros: NDArray[np.int64], side: str) -> NDArray[np.int64]:
        naive = pa.Array.from_buffers(pa.timestamp("us"), len(micros), [None, pa.py_buffer(micros)])
        zoned = pc.assume_timezone(naive, self._zone, ambiguous=side, nonexistent=side)
        return to_numpy(zoned, np.int64)
