"""Moves Arrow arrays into numpy."""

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


def whole(column: pa.ChunkedArray) -> pa.Array:
    """Like `combine_chunks`, which copies even a single chunk."""
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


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


def first_true(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None
