"""Tells what a single cell looks like. Only layout detection relies on these guesses."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum

MISSING_WORDS = frozenset(
    {"", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", "nil", "\\n"}
    | {"nat", "#div/0!", "#value!", "#num!", "unavailable", "unknown", "\N{EN DASH}", "\N{EM DASH}"}
)
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
GROUPING = " '\N{RIGHT SINGLE QUOTATION MARK}\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"
MINUS = "\N{MINUS SIGN}"

_NUMBER = re.compile(
    rf"[-+{MINUS}]?[$€£]?([.,]?\d[\d.,{GROUPING}]*(e[-+]?\d+)?|inf|infinity)\s?[%€]?", re.I
)
# Without a space, only a well-known symbol is a unit: `12x` is a slip, and `3rd` a name.
_SYMBOL = r"[nuµμmchkMG]?(?:[msglLAVWJNKCFΩ]|Hz|Pa|Wh|VA|bar)|[kKMG]i?B|(?i:rpm|psi|ppm|dBm?|min)"
_UNIT = rf"(?:[°%‰℃℉]|[A-Za-zµμ]{{1,7}}/)\S{{0,9}}|{_SYMBOL}|(?i:deg ?[cf]?)"
_SPACED_WORD = "[ \xa0\u202f]" + r"([A-Za-zµμΩ°%‰℃℉]\S{0,11}|(?i:deg [cf]))"
QUANTITY = rf"^(.*?\d)(?:{_SPACED_WORD}|({_UNIT}))?$"  # for both Python and Arrow
_NAMED_UNIT = re.compile(rf"[(\[].*[)\]]|{_UNIT}|(?i:secs?|volts|avg|mean|max|std|smp|tot)")
_MONTH = rf"(?:{'|'.join(MONTHS)})[a-z]*\.?"
_DATE = re.compile(
    rf"\d{{1,4}}([-/.])\d\d?\1\d{{1,4}}(?!\d|\.\d)|\d{{4}}-\d\d$|\d{{8}}T\d\d|\d+:\d\d(?![\w])"
    rf"|([a-z]{{3,9}},? )?(\d\d?[-/ ]{_MONTH}[-/, ]+\d\d|{_MONTH} +\d\d?[, ]+\d\d)",
    re.I,
)


class Kind(Enum):
    EMPTY = "empty"
    NUMBER = "number"
    QUANTITY = "number with a unit"
    DATE = "date"
    TEXT = "text"


def kind_of(cell: str) -> Kind:
    if cell.lower() in MISSING_WORDS:
        return Kind.EMPTY
    if _DATE.match(cell):
        return Kind.DATE
    if _NUMBER.fullmatch(cell):
        return Kind.NUMBER
    found = re.match(QUANTITY, cell)
    return Kind.QUANTITY if found and _NUMBER.fullmatch(found[1]) else Kind.TEXT


def are_units(cells: list[str]) -> bool:
    """Tell whether most of a row's words are units or statistics."""
    return 2 * sum(bool(_NAMED_UNIT.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))


def kind_of_column(cells: Iterable[str]) -> Kind:
    """Go by the majority, so that one mistyped number does not turn a column into text."""
    counts = Counter(map(kind_of, cells))
    kind = max((Kind.DATE, Kind.NUMBER, Kind.QUANTITY, Kind.TEXT), key=counts.__getitem__)
    return kind if counts[kind] else Kind.EMPTY


def numbers_in(cells: list[str]) -> list[float]:
    """Return none unless all the filled cells are plain numbers."""
    try:
        return [float(c.replace(",", ".")) for c in cells if c.lower() not in MISSING_WORDS]
    except ValueError:
        return []


def runs_one_way(cells: list[str]) -> bool:
    """Tell whether numbers only rise or only fall, as times in a tidy file do."""
    numbers = numbers_in(cells)
    moves = len(numbers) == 1 or len(set(numbers)) > 1
    return moves and sorted(numbers) in (numbers, numbers[::-1])
