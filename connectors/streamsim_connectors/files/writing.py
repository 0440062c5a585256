"""Writes files whole or not at all."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


def write_atomically(path: Path, data: bytes | Iterable[bytes | memoryview]) -> None:
    """Replace a file's contents. If that fails, as on a full disk, the old ones stay."""
    pieces = [data] if isinstance(data, bytes) else data
    if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
        path.write_bytes(b"".join(pieces))
        return
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                shutil.copymode(target, draft)
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def template_csv(values: NDArray[np.float64]) -> bytes:
    """Return the text of a template file, with every digit that the values need."""
    rows = values.reshape(len(values), -1)
    channels = [f"channel_{number + 1}" for number in range(rows.shape[1])]
    header = ",".join(channels) if len(channels) > 1 else "value"
    return "\n".join([header, *(",".join(map(repr, row)) for row in rows.tolist()), ""]).encode()
