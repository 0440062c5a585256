"""Keeps two runs off one file."""

from contextlib import AbstractContextManager
from pathlib import Path

import filelock


def locked(path: Path) -> AbstractContextManager[object]:
    """Take the lock now. That also shows early that the file's folder can be written."""
    target = path.resolve()
    try:
        target.parent.stat()  # filelock would create a mistyped folder
        return filelock.FileLock(target.parent / f".{target.name}.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise OSError(f"{path} is in use by another run") from None
    except OSError as error:
        raise OSError(f"--state {path} cannot be written: {error.strerror}") from None
