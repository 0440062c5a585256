"""Reads a pipe without waiting for more than has arrived."""

import io
import os
import select
import time
from collections.abc import Iterator

from streamsim.formats.tables.blocks import PIECE_BYTES, is_gzip, read_pieces

_FIRST_WAIT = 0.2  # seconds; the layout is plainer from several lines than from one
_LATER_WAIT = 0.002  # lets a busy writer refill the pipe, so that batches stay large
_SIGNAL_WAIT = 0.2


def read_live(stream: io.BufferedReader, reports_idle: bool) -> Iterator[bytes]:
    """Yield what arrives and, if it `reports_idle`, no bytes several times a second meanwhile."""
    if is_gzip(stream):
        yield from read_pieces(stream)
        return
    wait = _FIRST_WAIT
    while piece := stream.read1(PIECE_BYTES):
        gathered, deadline = bytearray(piece), time.monotonic() + wait
        while piece and len(gathered) < PIECE_BYTES and _is_ready(stream, deadline):
            gathered += (piece := stream.read1(PIECE_BYTES))
        yield bytes(gathered)
        if not piece:
            return
        wait = _LATER_WAIT
        # A signal that lands on another thread does not wake a blocked read.
        while os.name == "posix" and not _is_ready(stream, time.monotonic() + _SIGNAL_WAIT):
            if reports_idle:
                yield b""


def _is_ready(stream: io.BufferedReader, deadline: float) -> bool:
    if os.name != "posix":  # only sockets can be polled there
        return False
    return bool(select.select([stream], [], [], max(0, deadline - time.monotonic()))[0])
