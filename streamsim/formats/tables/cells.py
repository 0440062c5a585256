"""Tells what a single cell looks like. Only layout detection relies on these guesses."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum

MISSING_WORDS = frozenset(
    {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n"}
    | {"#div/0!", "#value!", "#num!", "unavailable", "unknown", "\N{EN DASH}", "\N{EM DASH}"}
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
MINUS = "\N{MINUS SIGN}"

_NUMBER = re.compile(
    rf"[-+{MINUS}]?[$€£]?([.,]?\d[\d.,{GROUPING}]*(e[-+]?\d+)?|inf|infinity)\s?[%€]?", re.I
)
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?!\d|\.\d)|\d{{4}}-\d\d$|\d{{8}}T\d\d|\d+:\d\d(?![\w])"
    rf"|([a-z]{{3,9}},? )?(\d\d?[-/ ]{_MONTH}[-/, ]+\d\d|{_MONTH} +\d\d?[, ]+\d\d)",
    re.I,
)


class Kind(Enum):
    EMPTY = "empty"
    NUMBER = "number"
    DATE = "date"
    TEXT = "text"


def kind_of(cell: str) -> Kind:
    if cell.lower() in MISSING_WORDS:
        return Kind.EMPTY
    if _DATE.match(cell):
        return Kind.DATE
    return Kind.NUMBER if _NUMBER.fullmatch(cell) else Kind.TEXT


def kind_of_column(cells: Iterable[str]) -> Kind:
    """Go by the majority, so that one mistyped number does not turn a column into text."""
    counts = Counter(map(kind_of, cells))
    kind = max((Kind.DATE, Kind.NUMBER, Kind.TEXT), key=counts.__getitem__)
    return kind if counts[kind] else Kind.EMPTY


def runs_one_way(cells: list[str]) -> bool:
    """Tell whether numbers only rise or only fall, as times in a tidy file do."""
    try:
        numbers = [float(cell.replace(",", ".")) for cell in cells if cell]
    except ValueError:
        return False
    moves = len(numbers) == 1 or len(set(numbers)) > 1
    return moves and sorted(numbers) in (numbers, numbers[::-1])
