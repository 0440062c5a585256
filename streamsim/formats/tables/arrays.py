"""Moves Arrow arrays into numpy."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import DTypeLike, NDArray


def to_numpy(array: pa.Array, dtype: DTypeLike, fill: float = 0) -> np.ndarray:
    """Like `Array.to_numpy`, which imports pandas where it is installed and so slows start-up."""
    if not len(array):
        return np.empty(0, dtype)
    valid, data = array.buffers()
    span = slice(array.offset, array.offset + len(array))
    values = _bits(data)[span] if dtype is bool else np.frombuffer(data, dtype, span.stop)[span]
    if array.null_count:
        return np.where(_bits(valid)[span], values, fill).astype(dtype, copy=False)
    return values


def leaves(column: pa.Array, name: str = "") -> Iterator[tuple[str, pa.Array]]:
    """Split structs into columns `a.b`, and lists of one length into `a[0]`, `a[1]` and so on."""
    if pa.types.is_struct(column.type):
        for field, inner in zip(column.type, column.flatten(), strict=True):
            yield from leaves(inner, f"{name}.{field.name}" if name else field.name)
    elif "list<" in str(column.type)[:16] and len(lengths := column.value_lengths().unique()) == 1:
        for index in range(lengths[0].as_py() or 0):
            yield from leaves(pc.list_slice(column, index, index + 1).flatten(), f"{name}[{index}]")
    else:
        yield name, column


def _bits(buffer: pa.Buffer) -> NDArray[np.bool_]:
    return np.unpackbits(np.frombuffer(buffer, np.uint8), bitorder="little").view(bool)


def distinct(array: pa.Array) -> tuple[list[str], NDArray[np.int32]]:
    """Return the distinct texts, in order of appearance, and each row's index into them."""
    encoded = array.dictionary_encode(null_encoding="encode")
    texts = [text or "" for text in encoded.dictionary.to_pylist()]
    return texts, to_numpy(encoded.indices, np.int32)


def integers(digits: pa.Array) -> NDArray[np.int64]:
    """Read text of digits alone. Empty text is 0."""
    return to_numpy(pc.ascii_lpad(digits, 1, "0").cast(pa.int64()), np.int64)


def matches(texts: pa.Array, pattern: str) -> NDArray[np.bool_]:
    return to_numpy(pc.match_substring_regex(texts, pattern), bool)


def first_true(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None
