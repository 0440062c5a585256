"""Keeps a few times far ahead out of the watermarks, where they would make later data old."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.formats.chunk import renumbered
from streamsim_connectors.files.order import JUMP, WILD, OrderCheck

POINT = np.dtype([("code", "<i4"), ("time", "<f8"), ("hash", "<u8")])
WILD_REMEMBERED = 100_000


class Sifted(NamedTuple):
    confirmed: np.ndarray  # jumps from earlier chunks that have proved sound
    aside: NDArray[np.bool_]  # this chunk's jumps and wild points
    repeated: NDArray[np.bool_]  # those of them that an earlier run has read


class WildPoints:
    """Remembers each wild point by itself, so that reading it again is still noticed."""

    def __init__(self, saved: bytes, timings: bytes) -> None:
        self._saved = np.frombuffer(saved, POINT)
        self._order = OrderCheck(timings)
        self._wild, self._jumps = np.empty(0, POINT), np.empty(0, POINT)

    def sift(
        self,
        codes: NDArray[np.int32],
        times: NDArray[np.float64],
        hashes: NDArray[np.uint64],
        past_watermark: NDArray[np.bool_],
    ) -> Sifted:
        def points(rows: NDArray[np.intp]) -> np.ndarray:
            return np.rec.fromarrays([codes[rows], times[rows], hashes[rows]], POINT)

        repeated = np.zeros(len(codes), bool)
        if len(self._saved):
            rows = np.flatnonzero(np.isin(hashes, self._saved["hash"]))
            repeated[rows] = np.isin(points(rows), self._saved)
        aside, rows = repeated.copy(), np.flatnonzero(past_watermark & ~repeated)
        if not len(rows):
            return Sifted(self._jumps[:0], aside, repeated)
        judged = self._order.judge(codes[rows], times[rows])
        earlier, verdicts = np.split(judged.verdicts, [judged.carried])
        jumps, wild, open_jumps = rows[verdicts == JUMP], rows[verdicts == WILD], self._jumps
        aside[jumps] = aside[wild] = True
        self._jumps = np.concatenate([open_jumps[earlier == JUMP], points(jumps)])
        self._wild = np.concatenate([self._wild, open_jumps[earlier == WILD], points(wild)])
        self._wild = self._wild[-WILD_REMEMBERED:]
        return Sifted(open_jumps[(earlier != JUMP) & (earlier != WILD)], aside, repeated)

    def keep(self, kept: NDArray[np.bool_]) -> None:
        def own(points: np.ndarray) -> np.ndarray:
            points = points.compress(kept[points["code"]])
            points["code"] = renumbered(points["code"], kept)
            return points

        self._saved, self._wild, self._jumps = map(own, (self._saved, self._wild, self._jumps))
        self._order.keep(kept)

    def export(self, since: NDArray[np.float64]) -> tuple[bytes, bytes]:
        """Return the points and the timings. No overlap is checked before a series' `since`."""
        points = np.concatenate([self._saved, self._wild, self._jumps])
        points = points[points["time"] >= since[points["code"]]][-WILD_REMEMBERED:]
        return points.tobytes(), self._order.timings[: len(since)].tobytes()
