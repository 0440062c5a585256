"""Reads times by a `strptime` format: in Arrow where it agrees with Python, else in Python."""

import re
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from streamsim.formats.tables.arrays import distinct, integers, matches, to_numpy
from streamsim.formats.tables.errors import BadCell, quoted

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
# Arrow takes more than Python does, such as 24 for the year 24, so it sees only these shapes.
_SHAPES = {
    "%Y": r"[12]\d{3}",
    "%y": r"\d\d",
    "%b": "[A-Z][a-z]{2}",
    "%p": "[AP]M",
    "%z": r"(?:Z|[-+](?:0\d|1[01]):?[0-5]\d)",
    "%f": r"\d{1,6}",
    "%S": r"[0-5]\d",
} | dict.fromkeys(["%m", "%d", "%H", "%I", "%M"], r"\d\d")
_FRACTION_LAST = re.compile(r"(.*)([.,:])%f")


def parse_formatted(column: pa.Array, pattern: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return microseconds since the epoch, and which times have a zone."""
    micros, done = _parse_in_arrow(column, pattern)
    zoned = np.full(len(column), "%z" in pattern)
    if done.all():
        return micros, zoned
    texts, codes = distinct(column)
    moments, zones = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
    for code in np.unique(codes[~done]).tolist():
        try:
            moment = datetime.strptime(texts[code].strip(), pattern)
        except (ValueError, re.error):
            cause = f"{quoted(texts[code])} does not fit --time-format {quoted(pattern)}"
            raise BadCell(int((codes == code).argmax()), cause) from None
        zones[code] = moment.tzinfo is not None
        since = moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH
        moments[code] = since // timedelta(microseconds=1)
    return np.where(done, micros, moments[codes]), np.where(done, zoned, zones[codes])


def _parse_in_arrow(column: pa.Array, pattern: str) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
    """Return microseconds, and flag the rows for which they can be trusted."""
    cells, shape = pc.ascii_trim_whitespace(column), _shape_of(pattern, _SHAPES)
    micros, found = np.zeros(len(column), np.int64), _FRACTION_LAST.fullmatch(pattern)
    if not shape or (not (done := matches(cells, shape)).all() and found):
        return micros, np.zeros(len(column), bool)
    text = cells
    if found:
        parts = pc.split_pattern(cells, found[2], max_splits=1, reverse=True)
        text, fraction = (pc.list_slice(parts, at, at + 1).flatten() for at in (0, 1))
        micros = integers(pc.ascii_rpad(fraction, 6, "0"))
    times = pc.strptime(text, found[1] if found else pattern, "us", error_is_null=True)
    # Arrow 20 turns 30 February into 1 March. An offset can move that by a day.
    days = to_numpy(pc.day(times), np.int64)
    if (turned := (days <= 4) | (("%z" in pattern) & (days >= 28))).any():
        late = _shape_of(pattern, _SHAPES | {"%d": "(?:29|3[01])"})
        done &= ~(turned & matches(cells, late or shape))
    return micros + to_numpy(times, np.int64), done & to_numpy(times.is_valid(), bool)


def _shape_of(pattern: str, known: dict[str, str]) -> str | None:
    """Return a regular expression for tidy times in this format, if Arrow can read it."""
    parts = re.findall(r"%.?|[^%]", pattern, re.S)
    fields = [part for part in parts if part.startswith("%")]
    meanings = [{"%y": "%Y", "%b": "%m", "%I": "%H"}.get(field, field) for field in fields]
    if (
        not set(fields) <= set(_SHAPES)
        or len(set(meanings)) < len(fields)
        or not {"%Y", "%m", "%d"} <= set(meanings)
        or ("%f" in fields and not _FRACTION_LAST.fullmatch(pattern))
        or not re.fullmatch(r"[!-~]([ -~]*[!-~])?", pattern)
        or re.search(r"%z.|%.\d", pattern)
    ):
        return None
    shapes = [known.get(part) or re.escape(part) for part in parts]
    # A leading zero may be left out where a separator shows the field's end.
    for at, part in enumerate(parts):
        ends = not "".join(parts[at + 1 :]).startswith("%")
        if ends and part in ("%m", "%d", "%H", "%I") and shapes[at] == r"\d\d":
            shapes[at] += "?"
    return f"^{''.join(shapes)}$"
