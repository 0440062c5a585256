"""A frame's columns as arrays, whichever library holds them."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pyarrow as pa
from narwhals import dependencies

from streamsim.errors import InputError, InputTypeError
from streamsim.formats.chunk import Codes
from streamsim.frames.libraries import is_frame
from streamsim.kernels.core.jit import Floats
from streamsim.times import as_times
from streamsim.validation import as_floats

_FIRST_ROWS = 100


class Kind(Enum):
    MOMENT = "dates with times"
    DAY = "dates"
    DURATION = "durations"
    INTEGER = "whole numbers"
    NUMBER = "numbers"
    TEXT = "text"
    FLAG = "flags"
    OTHER = "something else"


_ARROW_KINDS = {
    pa.types.is_timestamp: Kind.MOMENT,
    pa.types.is_date: Kind.DAY,
    pa.types.is_duration: Kind.DURATION,
    pa.types.is_integer: Kind.INTEGER,
    pa.types.is_floating: Kind.NUMBER,
    pa.types.is_decimal: Kind.NUMBER,
    pa.types.is_null: Kind.NUMBER,
    pa.types.is_boolean: Kind.FLAG,
    pa.types.is_string: Kind.TEXT,
    pa.types.is_large_string: Kind.TEXT,
    pa.types.is_string_view: Kind.TEXT,
}


def column_name(label: Any) -> str:
    """Write a column's label as text. The levels of pandas' tuples are joined with `/`."""
    parts = map(str, label) if isinstance(label, tuple) else [str(label)]
    return "/".join(filter(None, parts))


class Columns:
    """The columns of a frame or a series. The levels of a pandas index come first among them.

    Attributes:
        levels: The names that come from the index.
        numbered: Whether the frame's own columns are all labelled with whole numbers.
    """

    def __init__(self, data: Any) -> None:
        if not is_frame(data):
            raise InputTypeError(f"expected a pandas or polars frame, not {data!r:.80}")
        self.levels: list[str] = []
        self.numbered = False
        if dependencies.is_pandas_dataframe(data) or dependencies.is_pandas_series(data):
            data = self._without_index(data)
        frame = nw.from_native(data, allow_series=True)
        if isinstance(frame, nw.Series):
            frame = frame.alias(frame.name or "value").to_frame()
        self._frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        self._dtypes = self._frame.schema
        self._arrays: dict[str, Any] = {}
        self._keys: dict[str, tuple[list[str], Codes]] = {}
        self.names: list[str] = list(self._dtypes)
        self.library = self._frame.implementation

    def __len__(self) -> int:
        return len(self._frame)

    def _without_index(self, data: Any) -> Any:
        if data.ndim == 1:
            data = data.to_frame("value" if data.name is None else data.name)
        self.numbered = data.columns.inferred_type == "integer"
        names, index = list(map(column_name, data.columns)), data.index
        if len(set(names)) < len(names):
            twice = next(name for name in names if names.count(name) > 1)
            raise InputError(f"several columns are named {twice!r:.80}; rename them")
        frame = data.set_axis(names, axis=1).reset_index(drop=True)
        for at, label in enumerate(index.names):
            level = index.get_level_values(at)
            name = column_name(label) if label is not None else f"level_{at}"
            name = "index" if label is None and index.nlevels == 1 else name
            if name in names and label is not None:  # from `set_index(..., drop=False)`
                continue
            if label is None and index.nlevels == 1 and level.inferred_type == "integer":
                continue
            level = level.to_timestamp() if level.inferred_type == "period" else level
            self.levels.append(name + "_" * (name in names))
            frame.insert(len(self.levels) - 1, self.levels[-1], level)
        return frame

    def _array(self, name: str) -> Any:
        """Return a column as Arrow holds it, which settles the type of Python objects."""
        if name not in self._arrays:
            column = self._frame.get_column(name)
            try:
                array = column.to_arrow()
            except (pa.ArrowException, TypeError):  # mixed objects, such as ids of 7 and "7b"
                cells = zip(column.to_list(), column.is_null().to_list(), strict=True)
                array = pa.array([None if missing else str(cell) for cell, missing in cells])
            in_parts = isinstance(array, pa.ChunkedArray)
            self._arrays[name] = array.combine_chunks() if in_parts else array
        return self._arrays[name]

    def _plain(self, name: str) -> Any:
        array = self._array(name)
        return array.dictionary_decode() if pa.types.is_dictionary(array.type) else array

    def arrow_type(self, name: str) -> Any:
        """Return the type of a column's cells, or of its categories."""
        kind = self._array(name).type
        return kind.value_type if pa.types.is_dictionary(kind) else kind

    def kind(self, name: str) -> Kind:
        if self._is_plain_number(name):
            return Kind.INTEGER if self._dtypes[name].is_integer() else Kind.NUMBER
        cells = self.arrow_type(name)
        return next((kind for fits, kind in _ARROW_KINDS.items() if fits(cells)), Kind.OTHER)

    def _is_plain_number(self, name: str) -> bool:
        return self._dtypes[name].is_float() or self._dtypes[name].is_integer()

    def begins_like(self, name: str, pattern: re.Pattern[str]) -> bool:
        """Say whether a column is text, with a cell that fits a pattern among its first."""
        cells = self._array(name)[:_FIRST_ROWS].to_pylist() if self.kind(name) is Kind.TEXT else ()
        return any(cell and pattern.fullmatch(cell) for cell in cells)

    def numbers(self, names: Sequence[str]) -> Floats:
        """Return `(rows, columns)`, with NaN where a cell is missing."""
        if len(names) > 1 and all(map(self._is_plain_number, names)):
            # By place, since polars reads a name such as `*` as a pattern.
            places = {name: place for place, name in enumerate(self.names)}
            return as_floats(self._frame[:, [places[name] for name in names]].to_numpy())
        columns = [self._numbers(name) for name in names]
        return columns[0][:, None] if len(names) == 1 else np.column_stack(columns)

    def _numbers(self, name: str) -> Floats:
        if self._is_plain_number(name):
            return as_floats(self._frame.get_column(name).to_numpy())
        kind, array = self.kind(name), self._plain(name)
        if kind not in (Kind.NUMBER, Kind.INTEGER, Kind.FLAG):
            raise InputTypeError(
                f"column {name!r:.80} holds {kind.value}, not numbers; "
                "convert it, or choose other columns"
            )
        return as_floats(array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))

    def times(self, name: str) -> Floats:
        """Return dates as seconds and numbers as they are, with NaN where a cell is missing."""
        if self.kind(name) in (Kind.NUMBER, Kind.INTEGER):
            return as_times(self._numbers(name))
        try:
            return as_times(self._plain(name).to_numpy(zero_copy_only=False))
        except InputError as error:
            raise InputError(f"column {name!r:.80}: {error}; convert it to dates") from None

    def keys(self, name: str) -> tuple[list[str], Codes]:
        """Return the distinct cells as text, and each row's index among them. Missing is ""."""
        if name not in self._keys:
            self._keys[name] = self._encoded(name)
        return self._keys[name]

    def _encoded(self, name: str) -> tuple[list[str], Codes]:
        if self.kind(name) is Kind.OTHER:  # such as UUIDs
            return distinct(list(map(_key_text, self._frame.get_column(name).to_list())))
        array = self._array(name)
        if not pa.types.is_dictionary(array.type):
            array = array.dictionary_encode()
        texts, indices = list(map(_key_text, array.dictionary.to_pylist())), array.indices
        if indices.null_count:
            texts, indices = [*texts, ""], indices.cast(pa.int32()).fill_null(len(texts))
        return texts, indices.to_numpy()


def _key_text(cell: Any) -> str:
    if cell is None or cell != cell:
        return ""
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    # One missing id turns a pandas column of integers into floats.
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def distinct(cells: Any) -> tuple[list[Any], Codes]:
    """Return the distinct cells of a list or an array, and each one's index among them."""
    encoded = pa.array(cells).dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def combinations(first: Any, *others: Codes) -> tuple[int, Codes]:
    """Return how many different rows some columns have, and each row's index among them."""
    codes = distinct(first)[1]
    for other in others:
        codes = distinct(codes.astype(np.int64) * (int(other.max()) + 1) + other)[1]
    return int(codes.max()) + 1, codes
