"""The state file of `streamsim watch`: a monitor's snapshot, and a record of what it has read."""

import itertools
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from streamsim import InputError, Monitor
from streamsim.atomic_files import write_atomically
from streamsim.monitor import snapshot

_MAGIC = b"streamsim-state\n"
_VERSION = 2


class Fingerprint(msgspec.Struct, array_like=True, frozen=True):
    """The first `points` points of a file."""

    points: int
    digest: bytes


class LastLine(msgspec.Struct):
    """A file's last line, kept back because it had no line end and might yet grow."""

    names: list[str]
    values: list[float | list[float]]
    times: list[float] | None
    file: Fingerprint  # with this line


class ReadHistory(msgspec.Struct):
    """What earlier runs have read. `watermarks`, `timings` and `openings` go by `names`."""

    files: list[Fingerprint] = []
    names: list[str] = []
    watermarks: bytes = msgspec.field(default=b"", name="marks")
    last_line: LastLine | None = None
    timed: bool | None = None
    wild_points: bytes = msgspec.field(default=b"", name="strays")
    timings: bytes = msgspec.field(default=b"", name="paces")
    openings: bytes = b""
    offsets: dict[str, dict[int, int]] = {}  # of Kafka topics, by partition


class WatchState(NamedTuple):
    monitor: Monitor
    history: ReadHistory
    added: Sequence[str] = ()  # the monitor's rules that came from the live page


def save_state(path: Path, state: WatchState) -> None:
    body = snapshot.SnapshotWriter(state._asdict() | {"monitor": state.monitor.dump()})
    write_atomically(path, itertools.chain([_MAGIC + bytes([_VERSION])], body))


def load_state(path: Path) -> WatchState | None:
    """Return None if there is no such file yet."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"--state {path} is not a file")
    with path.open("rb") as file:
        magic, version = file.read(len(_MAGIC)), int.from_bytes(file.read(1))
        if magic != _MAGIC:
            raise InputError(f"{path} is not a streamsim state file, and was left as it is")
        if version > _VERSION:
            raise InputError(f"{path} is damaged, or from a newer streamsim: upgrade to resume it")
        try:
            return _read_format_1(file) if version == 1 else _read(file)
        except (InputError, msgspec.DecodeError) as error:
            remedy = "If it is damaged, restore a copy, or delete it to start afresh"
            raise InputError(f"{path} cannot be resumed: {error}. {remedy}") from None


def _read(file: BinaryIO) -> WatchState:
    stored = snapshot.decode(file)
    history = msgspec.convert(stored["history"], ReadHistory)
    return WatchState(Monitor.load(stored["monitor"]), history, stored.get("added", ()))


def _read_format_1(file: BinaryIO) -> WatchState:
    checksum, body = file.read(4), file.read()
    if checksum != zlib.crc32(body).to_bytes(4):
        raise InputError("it is damaged: its checksum does not match")
    stored = msgspec.msgpack.decode(body)
    history = msgspec.convert(stored["history"], ReadHistory)
    return WatchState(Monitor.restore(stored["snapshot"]), history)
