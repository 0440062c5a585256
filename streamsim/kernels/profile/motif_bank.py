"""Motifs in many series, each of which keeps only what its recent samples cannot give back.

One series at a time is *unpacked* into a whole profile. That is seldom needed: nothing is reported
until `settle` samples after a window ends, so that many can wait, and are then swept together.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, helper, inline, kernel, parallel_kernel
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.core.ring import BEGIN, ROW, STOP, copy
from streamsim.kernels.core.windows import cleaned
from streamsim.kernels.profile.block_moments import take_block_moments
from streamsim.kernels.profile.groups import sweep_in_groups
from streamsim.kernels.profile.motif import Wanted, judge
from streamsim.kernels.profile.stampi import (
    CURRENT,
    ProfileState,
    begin_rows,
    make_room,
    metric_of,
    newest_windows,
)
from streamsim.kernels.profile.sweep import sweep
from streamsim.kernels.profile.table import SAMPLE, describe_again


class Packed(NamedTuple):
    """By series. A ledger's cursor counts the samples that these have been advanced through."""

    pending: Ints  # how many more have arrived
    covariances: Floats
    peaks: Floats
    anchors: NDArray[np.uint8]  # a bit for each window, from the one before the history
    # `known_since` in bytes, lowest first: 0, or 1 more than its lead over the next window's start.
    waits: NDArray[np.uint8]


class Unpacked(NamedTuple):
    row: Ints  # one element: the series that is here, or -1
    profile: ProfileState
    known_since: Ints
    keys: Floats  # of the rows that are swept together


@kernel
def pack(series: Unpacked, packed: Packed) -> None:
    """Bring the packed state of the series that is unpacked up to date."""
    row, profile, cursor = series.row[0], series.profile, series.profile.cursors[CURRENT]
    if row < 0:
        return
    covariances, anchors = packed.covariances[row], packed.anchors[row]
    for channel in range(len(covariances)):
        copy(profile.covariances[0, channel, : covariances.shape[1]], covariances[channel])
        packed.peaks[row, channel] = profile.peaks[0, channel]
    for at in range(len(anchors)):
        anchors[at] = 0
    for at in range(cursor.anchors):
        window = profile.anchors[at] - max(cursor.used - cursor.history - 1, 0)
        if window >= 0:
            anchors[window >> 3] |= 1 << (window & 7)
    next_start = cursor.dropped + cursor.used + 1 - cursor.length
    for byte in range(packed.waits.shape[1]):
        for kind in range(2):
            since, waits = series.known_since[kind], packed.waits[row, byte, kind]
            for at in range(len(waits)):
                waits[at] = (max(since[at] - next_start, 0) + 1 if since[at] else 0) >> 8 * byte


@helper
def _append_recent(profile: ProfileState, ring: Floats, count: int) -> None:
    """Add the next samples to the table, from a ring of `[sample, channel]`."""
    cursor = profile.cursors[CURRENT]
    while count:
        place = (cursor.dropped + cursor.used) % len(ring)
        piece = ring[place : place + count]
        for channel in range(len(profile.table)):
            samples = profile.table[channel, SAMPLE, cursor.used :]
            for at in range(len(piece)):
                samples[at] = cleaned(piece[at, channel])
        cursor.used += len(piece)
        count -= len(piece)


@helper
def _unpack(series: Unpacked, packed: Packed, row: int, seen: int, ring: Floats) -> None:
    profile, cursor = series.profile, series.profile.cursors[CURRENT]
    series.row[0], kept = row, min(seen, cursor.history + 1)
    cursor.dropped, cursor.used, cursor.anchors = seen - kept, 0, 0
    _append_recent(profile, ring, kept)
    for channel in range(len(profile.table)):
        copy(packed.covariances[row, channel], profile.covariances[0, channel])
        profile.peaks[0, channel] = packed.peaks[row, channel]
    anchors = packed.anchors[row]
    for at in range(len(anchors)):
        for bit in range(8 if anchors[at] else 0):
            profile.anchors[cursor.anchors] = 8 * at + bit
            cursor.anchors += anchors[at] >> bit & 1
    _, stop = newest_windows(cursor, 0)
    take_block_moments(profile.table, 0, stop, cursor.length, cursor.dropped)
    describe_again(profile.table, stop, metric_of(cursor), profile.anchors[: cursor.anchors])
    for byte in range(packed.waits.shape[1]):
        for kind in range(2):
            since, waits = series.known_since[kind], packed.waits[row, byte, kind]
            for at in range(len(waits)):
                before = since[at] if byte else 0
                part = np.int64(waits[at]) << 8 * byte
                since[at] = before + part if before or not part else seen - cursor.length + part


@inline
def _is_due(ledger: Ledger, row: int, pending: int, period: int) -> bool:
    """Say whether a series must catch up. Rows take turns, which spreads the work evenly."""
    arrived = ledger.cursors[row].seen + pending
    has_turn = pending > (arrived + row) % period
    return bool(has_turn or (pending and 0 < ledger.holds[row, 0].due <= arrived))


def _advancing_by(sweeper: Callable[..., None]) -> Callable[..., int]:
    def advance(
        series: Unpacked,
        packed: Packed,
        wanted: Wanted,
        ledger: Ledger,
        period: int,
        runs: Ints,
        samples: Floats,
        rings: Floats,
    ) -> int:
        """Take in each run, leave under `period` samples of it pending, and count the reports.

        The rings, `[row, sample, channel]`, hold the history and what was pending before the run.
        """
        profile, cursor = series.profile, series.profile.cursors[CURRENT]
        table, ledger.reported[0] = profile.table, 0
        for run in range(len(runs)):
            row, begin, stop = runs[run, ROW], runs[run, BEGIN], runs[run, STOP]
            recent = packed.pending[row]
            packed.pending[row] += stop - begin
            if not _is_due(ledger, row, packed.pending[row], period):
                continue
            if row != series.row[0]:
                pack(series, packed)
                _unpack(series, packed, row, ledger.cursors[row].seen, rings[row])
            while packed.pending[row]:
                count = min(make_room(profile), len(series.keys), packed.pending[row])
                old, keys = min(recent, count), series.keys[:count]
                _append_recent(profile, rings[row], old)
                for channel in range(len(table)):
                    for at in range(count - old):
                        table[channel, SAMPLE, cursor.used + at] = cleaned(
                            samples[channel, begin + at]
                        )
                cursor.used += count - old
                recent, begin = recent - old, begin + count - old
                first, last = newest_windows(cursor, count)
                take_block_moments(table, first, last, cursor.length, cursor.dropped)
                sweeper(*begin_rows(profile, CURRENT, keys))
                judge(profile, series.known_since, wanted, keys, ledger, row)
                packed.pending[row] -= count
        return int(ledger.reported[0])

    advance.__qualname__ += f"_{sweeper.__name__}"
    return parallel_kernel(advance)


advance, advance_in_groups = _advancing_by(sweep), _advancing_by(sweep_in_groups)
