"""Writes files whole or not at all."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO


def write_atomically(path: Path, data: bytes | Iterable[bytes | memoryview]) -> None:
    """Replace a file's contents. If that fails, as on a full disk, the old ones stay."""
    pieces = [data] if isinstance(data, bytes) else data
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(b"".join(pieces))
        return
    target = path.resolve()
    remove_drafts(target)
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            with suppress(OSError):  # not every file system has locks
                _lock(file)
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
            if sys.platform == "win32":  # which renames no open file
                file.close()
            draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def remove_drafts(path: Path) -> None:
    """Delete what killed processes left while they were writing this file."""
    target = path.resolve()
    is_draft = re.compile(rf"\.{re.escape(target.name)}\.[0-9]+\.tmp").fullmatch
    with suppress(OSError):
        for draft in map(target.with_name, filter(is_draft, os.listdir(target.parent))):
            with suppress(OSError):
                with draft.open("r+b") as file:
                    _lock(file)
                draft.unlink()


def _lock(file: BinaryIO) -> None:
    """Raise if a live process is writing the file. Windows refuses to delete such a file anyway."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
