"""The state file of `streamsim watch`: a monitor's snapshot, and a record of what it has read."""

import zlib
from pathlib import Path

import msgspec

from streamsim.errors import InputError
from streamsim_connectors.files.writing import write_atomically

_MAGIC = b"streamsim-state\n"
_VERSION = 1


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
    """What earlier runs have read. `marks` and `paces` hold a record for each of `names`."""

    files: list[Fingerprint] = []
    names: list[str] = []
    marks: bytes = b""
    last_line: LastLine | None = None
    timed: bool | None = None
    strays: bytes = b""
    paces: bytes = b""


class WatchState(msgspec.Struct):
    snapshot: bytes
    history: ReadHistory


def save_state(path: Path, state: WatchState) -> None:
    body = msgspec.msgpack.encode(state)
    write_atomically(path, _MAGIC + bytes([_VERSION]) + zlib.crc32(body).to_bytes(4) + body)


def load_state(path: Path) -> WatchState | None:
    """Return None if there is no such file yet."""
    if not path.exists():
        return None
    if not path.is_file():
        raise InputError(f"--state {path} is not a file")
    with path.open("rb") as file:
        magic, version, checksum = file.read(len(_MAGIC)), file.read(1), file.read(4)
        if magic != _MAGIC:
            raise InputError(f"{path} is not a streamsim state file, and was left as it is")
        body = file.read()
    if version and version[0] > _VERSION:
        raise InputError(f"{path} was written by a newer streamsim; upgrade to resume from it")
    try:
        if version != bytes([_VERSION]) or checksum != zlib.crc32(body).to_bytes(4):
            raise InputError("its checksum is wrong")
        return msgspec.msgpack.decode(body, type=WatchState)
    except ValueError as error:
        raise damaged(path, error) from None


def damaged(path: Path, cause: Exception) -> InputError:
    return InputError(f"{path} is damaged ({cause}); restore a copy, or delete it to start afresh")
