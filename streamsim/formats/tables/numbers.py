"""Turns columns of text into floats, whichever decimal mark they use."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.tables.arrays import distinct, first_true, matches, to_numpy
from streamsim.formats.tables.cells import GROUPING, MINUS, MISSING_WORDS, QUANTITY
from streamsim.formats.tables.errors import BadCell, Undecided, quoted

_OTHER_MARK = {".": ",", ",": "."}
MISSING = r"(?i)^\s*(" + "|".join(map(re.escape, sorted(MISSING_WORDS))) + r")\s*$"


def _grammar(mark: str) -> str:
    whole = rf"([1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{GROUPING}]\d{{3}})+|\d+)"
    return rf"(?i)^[-+]?(({whole}([{mark}]\d*)?|[{mark}]\d+)(e[-+]?\d+)?|inf|infinity|nan)$"


def _tidy(column: pa.Array) -> pa.Array:
    column = pc.replace_substring(pc.utf8_trim_whitespace(column), MINUS, "-")
    column = pc.replace_substring_regex(column, MISSING, "nan")
    return pc.replace_substring_regex(column, r"^([-+]?)[$€£]|[\s\x{a0}]?[%€]$", r"\1")


def _cast(column: pa.Array) -> NDArray[np.float64]:
    return to_numpy(column.cast(pa.float64(), safe=False), np.float64, np.nan)


def strip_units(
    column: pa.Array, names: list[str], codes: NDArray[np.int32], units: dict[str, str]
) -> pa.Array:
    """Take the unit off each number. Each series must keep to one, which `units` remembers."""
    column = pc.utf8_trim_whitespace(column.cast(pa.string()))
    numbers = pc.replace_substring_regex(column, QUANTITY, r"\1")
    texts, kinds = distinct(pc.replace_substring_regex(column, QUANTITY, r"\2\3"))
    rows = np.flatnonzero(matches(numbers, "[1-9]"))  # zero is the same in any unit
    _, firsts = np.unique(codes[rows] * np.int64(len(texts)) + kinds[rows], return_index=True)
    for row in np.sort(rows[firsts]).tolist():
        if (unit := units.setdefault(names[codes[row]], texts[kinds[row]])) != texts[kinds[row]]:
            cause = f"{quoted(column[row].as_py())} is not in the unit of the rows above"
            raise BadCell(row, f"{cause}, {quoted(unit)}; export the numbers without formatting")
    return numbers


class NumberParser:
    """Keeps one decimal mark for a whole table, learnt from the first number that shows it."""

    def __init__(self, mark: str | None, delimiter: str = ",") -> None:
        self.mark, self._point_is_usual = mark, delimiter != ";"

    def parse(self, column: pa.Array) -> NDArray[np.float64]:
        """Return NaN for missing values, and raise BadCell for anything else but a number."""
        if pa.types.is_boolean(column.type) or pa.types.is_timestamp(column.type):
            column = column.cast(pa.string())
        if not pa.types.is_string(column.type):
            return _cast(column)
        with suppress(pa.ArrowInvalid):
            if self.mark == "." or (self.mark is None and self._point_is_usual):
                values = _cast(column)
                if self.mark is None and (np.floor(values) < values).any():
                    self.mark = "."
                return values
            if not pc.any(pc.match_substring(column, ".")).as_py():
                return _cast(pc.replace_substring(column, ",", ".") if self.mark else column)
        return self._parse_untidy(_tidy(column))

    def learn(self, column: pa.Array) -> bool:
        """Look for a number that has only one reading. Return whether the mark is now known."""
        if self.mark is None and pa.types.is_string(column.type):
            column = _tidy(column)
            point, comma = (matches(column, _grammar(mark)) for mark in ".,")
            if (row := first_true(point != comma)) is not None:
                self.mark = "." if point[row] else ","
        return self.mark is not None

    def _parse_untidy(self, column: pa.Array) -> NDArray[np.float64]:
        self.learn(column)
        mark, present = self.mark or ".", to_numpy(column.is_valid(), bool)
        if (row := first_true(present & ~matches(column, _grammar(mark)))) is not None:
            text = column[row].as_py()
            if re.match(_grammar(_OTHER_MARK[mark]), text):
                cause = f"{quoted(text)} does not have the decimal mark '{mark}' of the rest"
                raise BadCell(row, f"{cause}; correct it, or pass --decimal")
            raise BadCell(row, f"{quoted(text)} is not a number; correct it or leave it empty")
        if self.mark is None:
            row = first_true(matches(column, "," if self._point_is_usual else "[.,]"))
            if row is not None:
                raise Undecided(
                    row,
                    f"{quoted(column[row].as_py())} may be above a thousand or have three "
                    "decimals; pass --decimal , or --decimal .",
                )
        column = pc.replace_substring_regex(column, f"[{_OTHER_MARK[mark]}{GROUPING}]", "")
        return _cast(pc.replace_substring(column, mark, "."))
