"""Joins an input to what earlier runs have read, so that no point is lost and none repeats."""

import hashlib
import zlib
from collections.abc import Container

import numpy as np
from msgspec.structs import replace

from streamsim.errors import InputError
from streamsim.formats.chunk import Chunk
from streamsim.formats.tables.errors import quoted
from streamsim_connectors.files.state import Fingerprint, LastLine, ReadHistory
from streamsim_connectors.files.watermarks import Watermarks
from streamsim_connectors.runtime.source import Source

_FILES_REMEMBERED = 10_000


class _Digest:
    """Fingerprints the points of a file so far, however they are cut into chunks."""

    def __init__(self) -> None:
        self.points = 0
        self._hash = hashlib.sha256()

    def add(self, chunk: Chunk) -> None:
        names = np.array([zlib.crc32(name.encode()) for name in chunk.names])
        times = () if chunk.times is None else (chunk.times,)
        self._hash.update(np.column_stack([names[chunk.codes], *times, chunk.values]).tobytes())
        self.points += len(chunk)

    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.points, self._hash.digest()[:16])


class Resumption:
    """Passes on the points of `source` that `history` does not cover.

    A file that starts as an earlier one did is the same file, perhaps grown, and that start is
    skipped. Beyond that, timed points are skipped where they overlap what was read, and refused
    where they are older but differ. A file is checked whole before any point is passed on.
    Once a pipe has caught up, its repeats and late points are left to the monitor. So is all of a
    series whose clock has restarted.
    """

    def __init__(
        self,
        history: ReadHistory,
        source: Source,
        *,
        skip_old: bool,
        last_run: bool,
        waits: bool = False,
    ) -> None:
        self._history, self._source, self._skip_old = history, source, skip_old
        self._watermarks = Watermarks(history, source.live, source.live and not skip_old)
        self._digest = _Digest()
        self._late_is_fine = source.live and waits  # the monitor has a `lateness`
        self._timed, self._files = history.timed, list(history.files)
        source.drop_wild()
        self._known = self._known_points()
        keeps_last = not last_run and 0 < source.unended < source.length > self._known
        self._kept_from = source.length - source.unended if keeps_last else None
        self._passed: Fingerprint | None = None
        self._last_run = last_run
        self.last_line = history.last_line
        self.skipped = 0
        self.forced = False  # `skip_old` dropped points that had not been read before
        self._whole = self._rehearse() if history.timed and not source.live else self._watermarks

    def admit(self, chunk: Chunk) -> list[Chunk]:
        """Return what the monitor should get for the source's next chunk."""
        self._check_timing(chunk)
        position = self._digest.points
        kept = chunk[:0]
        if self._kept_from is not None:
            split = max(0, self._kept_from - position)
            chunk, kept = chunk[:split], chunk[split:]
        admitted = []
        if len(chunk):
            fresh = self._fresh(chunk, position)
            self.skipped += len(chunk) - int(fresh.sum())
            if fresh.any():
                admitted = [*self._release_last_line(), chunk if fresh.all() else chunk[fresh]]
            if not self._source.live:
                self._digest.add(chunk)
                self._passed = self._digest.fingerprint()
        if len(kept):
            admitted += self._keep(kept)
        return admitted

    def finish(self) -> list[Chunk]:
        """Call at the input's end. Returns a kept line, if this is the last run."""
        if self._source.live:
            self._check(self._watermarks, ended=True)
        return self._release_last_line() if self._last_run else []

    def keep_series(self, held: Container[str]) -> None:
        self._watermarks.keep(held)

    def history(self) -> ReadHistory:
        """Return the record of everything admitted so far."""
        files = self._files + [self._passed] * (self._passed is not None)
        recent = list(dict.fromkeys(file for file in reversed(files) if file))[:_FILES_REMEMBERED]
        offsets = {**self._history.offsets, **self._source.offsets}
        watermarks = replace(self._watermarks.export(), offsets=offsets)
        return replace(watermarks, files=recent[::-1], last_line=self.last_line, timed=self._timed)

    def _known_points(self) -> int:
        """Return the length of the longest earlier file with which this one starts."""
        earlier, source = set(self._files), self._source
        lengths = sorted({f.points for f in earlier if f.points <= source.length}, reverse=True)
        digest, known = _Digest(), 0
        for chunk in source if lengths else ():
            while lengths and (needed := lengths[-1] - digest.points) <= len(chunk):
                digest.add(chunk[:needed])
                chunk = chunk[needed:]
                length = lengths.pop()
                known = length if digest.fingerprint() in earlier else known
            if not lengths:
                break
            digest.add(chunk)
        return known

    def _rehearse(self) -> Watermarks:
        watermarks, position = Watermarks(self._history), 0
        for chunk in self._source:
            self._check_timing(chunk)
            watermarks.admit(chunk, max(0, self._known - position))
            position += len(chunk)
        self._check(watermarks, ended=True)
        return watermarks

    def _fresh(self, chunk: Chunk, position: int) -> np.ndarray:
        known = max(0, self._known - position)
        if chunk.times is None:
            return np.arange(len(chunk)) >= known
        fresh = self._watermarks.admit(chunk, known)
        if self._late_is_fine:
            return np.ones(len(chunk), bool)  # the monitor itself drops and counts what is late
        if self._source.live and (self.skipped or not fresh.all()):
            self._check(self._watermarks, ended=False)
        return fresh

    def _check(self, watermarks: Watermarks, ended: bool) -> None:
        if self._late_is_fine or (name := watermarks.conflict(ended)) is None:
            return
        if not self._skip_old:
            raise InputError(
                f"{self._source.name}: series {quoted(name)} has points from before where the "
                "state ends, and they are not the ones read then. Pass --skip-old to drop them, "
                "or use another --state. If each file's clock restarts, use --time none throughout"
            )
        self.forced = True

    def _check_timing(self, chunk: Chunk) -> None:
        timed = chunk.times is not None
        if self._timed not in (None, timed):
            now, then = ("has", "had none; pass --time none") if timed else ("has no", "had them")
            raise InputError(f"{self._source.name} {now} times, and the state's input {then}")
        self._timed = timed

    def _keep(self, line: Chunk) -> list[Chunk]:
        admitted = self._release_last_line()
        self._digest.add(line)
        names = [line.names[code] for code in line.codes]
        times = None if line.times is None else line.times.tolist()
        self.last_line = LastLine(names, line.values.tolist(), times, self._digest.fingerprint())
        return admitted

    def _release_last_line(self) -> list[Chunk]:
        """Pass on an earlier file's kept line, unless this input holds it again."""
        line, self.last_line = self.last_line, None
        if line is None or self._holds(line):
            return []
        times = None if line.times is None else np.array(line.times)
        codes = np.arange(len(line.names), dtype=np.int32)
        self._files.append(line.file)
        return [Chunk(line.names, codes, np.array(line.values), times)]

    def _holds(self, line: LastLine) -> bool:
        if line.times is None:
            before = line.file.points - len(line.names)
            return self._known == before < self._source.length
        return self._whole.spans(line.names[0], line.times[0])
