"""A whole file's rows, kept on disk in time order."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from streamsim.formats.chunk import Chunk, Codes
from streamsim.formats.tables.arrays import first_true
from streamsim.formats.tables.errors import INTERLEAVED, UNORDERED, quoted
from streamsim.formats.tables.table import ParsedBlock
from streamsim.kernels.time.interleaving import Interleaving
from streamsim_connectors.files.order import BACKWARD, Judged, OrderCheck
from streamsim_connectors.files.rows import Rows
from streamsim_connectors.files.spool import Spool, backwards, in_time_order

Progress = Callable[[str, int, int], None]  # stage, done, total

_ORDERLY = 0.1  # of the rows out of order; with more, a true row can look wild
_MIDNIGHT = (
    "the clock goes back, and without dates that may be midnight or disorder; "
    "add the dates, or pass --time none to take the rows as they come"
)


class SortedFile:
    """`add` all of its rows, `sort` them, and then iterate over its chunks any number of times."""

    def __init__(self, rows: Rows, progress: Progress) -> None:
        self._rows, self._progress, self._order = rows, progress, OrderCheck()
        self._spool = Spool(np.dtype(float))  # until the first rows show their fields
        self._first_backward: tuple[ParsedBlock, int] | None = None
        self.reordered = 0  # the backward steps that sorting undid
        self._rises = 0
        self._late_rows = 0  # those of the steps that were no return from a wild time

    def __len__(self) -> int:
        return len(self._spool)

    def __iter__(self) -> Iterator[Chunk]:
        owners = self._rows.owners
        names = self._rows.series_of(owners)
        # Many series need longer chunks, or each would get only a few points a call.
        length = max(1 << 16, 256 * len(names)) // self._rows.width
        length = min(length, (16 << 20) // self._spool.dtype.itemsize)
        for records in self._spool.parts(max(1, length)):
            times = records["time"].copy() if "time" in (records.dtype.names or ()) else None
            yield Chunk(owners, _codes_in(records), records["value"].copy(), times).spread(names)

    @property
    def newest_first(self) -> bool:
        return bool(self.reordered) and not self._rises

    def add(self, rows: ParsedBlock, codes: Codes) -> None:
        chunk, roles = rows.chunk, self._rows.reader.roles
        fields: dict[str, np.ndarray] = {"value": chunk.values}
        if chunk.times is not None:
            fields["time"] = chunk.times
            if (backward := self._note_order(self._order.judge(codes, chunk.times))) is not None:
                self._first_backward = self._first_backward or (rows, backward)
        if not roles or roles.series:
            fields["code"] = codes
        dtype = np.dtype([(key, a.dtype, a.shape[1:]) for key, a in fields.items()])
        records = np.empty(len(chunk), dtype)
        for key, array in fields.items():
            records[key] = array
        if not self._spool:
            self._spool.dtype = dtype
        self._spool.append(records)

    def sort(self, interleave: bool, line_of: Callable[[int], int | None]) -> None:
        """Refuse what sorting would garble. `line_of` finds one of the file's rows."""
        if not self._first_backward:
            return
        times, roles = self._rows.reader.time_parser, self._rows.reader.roles
        if self.newest_first:
            self._rewrite(backwards(self._spool))
        elif times and times.dateless:
            raise self._rows.fault(*self._first_backward, _MIDNIGHT)
        elif roles and roles.guessed:
            cause = UNORDERED.format(quoted(roles.names[roles.time[0]]))
            raise self._rows.fault(*self._first_backward, cause)
        else:
            self._rewrite(self._sorted(interleave, line_of))

    def drop_wild(self) -> int:
        """Leave out an orderly file's wild rows, if they lie far past its end. Count them."""
        length = len(self)
        if self.reordered and self._late_rows <= length * _ORDERLY:
            self._rewrite(
                records[~self._order.is_beyond(_codes_in(records), records["time"])]
                for records in self._spool.parts()
            )
        return length - len(self)

    def close(self) -> None:
        self._spool.close()

    def _note_order(self, judged: Judged) -> int | None:
        """Count the steps, and return the first row that is earlier than its forerunner."""
        steps = judged.steps[judged.carried :]
        self._rises += int(np.count_nonzero(steps > 0))
        backward = steps < 0
        if count := int(np.count_nonzero(backward)):
            self.reordered += count
            self._late_rows += int(np.count_nonzero(judged.verdicts == BACKWARD))
        return first_true(backward)

    def _sorted(
        self, interleave: bool, line_of: Callable[[int], int | None]
    ) -> Iterator[np.ndarray]:
        check = Interleaving(len(self._rows.owners), self.reordered > self._rises)
        marked = in_time_order(self._spool, lambda part: check.mark(_codes_in(part), part["time"]))
        for part, marks in marked:
            row = check.find(_codes_in(part), part["time"], part["value"].copy(), marks)
            if row is not None and not interleave:
                raise self._rows.reader.error(line_of(row), INTERLEAVED)
            yield part

    def _rewrite(self, parts: Iterable[np.ndarray]) -> None:
        spool = Spool(self._spool.dtype)
        try:
            for records in parts:
                spool.append(records)
                self._progress("Sorting", len(spool), len(self))
            spool, self._spool = self._spool, spool
        finally:
            spool.close()


def _codes_in(records: np.ndarray) -> Codes:
    named = "code" in (records.dtype.names or ())
    return records["code"].copy() if named else np.zeros(len(records), np.int32)
