"""Keeps a file's parsed points on disk, and puts them in time order there."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, suppress

import numpy as np

_MEMORY_BYTES = 16 << 20  # a smaller spool never touches the disk
RUN_BYTES = 16 << 20


class Spool:
    """An array of records that grows at its end, in a temporary file that nothing outlives."""

    def __init__(self, dtype: np.dtype) -> None:
        self.dtype = dtype
        self._file = tempfile.SpooledTemporaryFile(_MEMORY_BYTES)  # noqa: SIM115
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, records: np.ndarray) -> None:
        try:
            self._file.seek(self._length * self.dtype.itemsize)
            self._file.write(np.ascontiguousarray(records).view(np.uint8).data)
            self._file.flush()
        except OSError as error:
            raise OSError(
                f"cannot keep the parsed rows in {tempfile.gettempdir()} ({error.strerror}); "
                "set TMPDIR to a folder with more room"
            ) from None
        self._length += len(records)

    def read(self, start: int, stop: int) -> np.ndarray:
        self._file.seek(start * self.dtype.itemsize)
        count = min(stop, self._length) - start
        return np.frombuffer(self._file.read(count * self.dtype.itemsize), self.dtype)

    def parts(self, length: int = 1 << 16) -> Iterator[np.ndarray]:
        for start in range(0, self._length, length):
            yield self.read(start, start + length)

    def close(self) -> None:
        with suppress(OSError):  # a write that failed fails again here
            self._file.close()


def backwards(spool: Spool) -> Iterator[np.ndarray]:
    length = max(1, RUN_BYTES // spool.dtype.itemsize)
    for stop in range(len(spool), 0, -length):
        yield spool.read(max(0, stop - length), stop)[::-1]


def in_time_order(
    spool: Spool, mark: Callable[[np.ndarray], np.ndarray]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the records by time, with an external merge sort. Equal times keep their order.

    `mark` sees them in their old order, and gives each an integer that is yielded beside it.
    """
    fields = list(spool.dtype.names or ())
    dtype = np.dtype([*spool.dtype.descr, ("mark", np.int64)])
    length = max(1, RUN_BYTES // dtype.itemsize)
    starts = range(0, len(spool), length)
    with closing(Spool(dtype)) as runs:
        for records in spool.parts(length):
            marked = np.empty(len(records), dtype)
            marked[fields], marked["mark"] = records, mark(records)
            runs.append(_sorted(marked))
        for marked in _merge(runs, list(starts), [*starts[1:], len(spool)], length):
            yield marked[fields].astype(spool.dtype), marked["mark"]


def _sorted(records: np.ndarray) -> np.ndarray:
    return records.take(np.argsort(records["time"], kind="stable"))


def _merge(runs: Spool, cursors: list[int], ends: list[int], budget: int) -> Iterator[np.ndarray]:
    share = max(2, budget // len(cursors))
    heads = [np.empty(0, runs.dtype) for _ in cursors]
    while live := [run for run, end in enumerate(ends) if cursors[run] < end]:
        for run in live:
            if len(heads[run]) < share // 2:
                heads[run] = runs.read(cursors[run], min(ends[run], cursors[run] + share))
        # Nothing on disk comes before the head that ends first.
        bound, bounding_run = min((heads[run]["time"][-1], run) for run in live)
        taken = []
        for run in live:
            times = heads[run]["time"]
            count = int(np.count_nonzero(times <= bound if run <= bounding_run else times < bound))
            taken.append(heads[run][:count])
            heads[run] = heads[run][count:]
            cursors[run] += count
        yield _sorted(np.concatenate(taken))
