"""Finds the delimiter, the header and the first row of data in delimited text."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import NamedTuple

from streamsim.formats.tables.blocks import Block, end_of_rows
from streamsim.formats.tables.cells import Kind, are_units, kind_of, kind_of_column, runs_one_way
from streamsim.formats.tables.errors import BadLine, quoted
from streamsim.formats.tables.options import ReadOptions
from streamsim.formats.tables.table import SAMPLE_CELLS, SAMPLE_LINES, Sample, check_width
from streamsim.formats.tables.vocabulary import TIME, hints_at_time, is_familiar, is_one_of

ONE_COLUMN = "\x1f"  # a delimiter that text does not hold
_DATA = (Kind.NUMBER, Kind.QUANTITY, Kind.DATE)
_DECIMAL_COMMA = re.compile(r"[-+]?[\d.]+,\d+([eE][-+]?\d+)?(\s?([^\W\d]|[°%])[^,]*)?")
_PLAINLY_TIME = frozenset({"time", "timestamp", "date"})  # unlike `sec` or `UTC`, never a unit
_BARE = {"", "-", "--", "\N{EN DASH}", "\N{EM DASH}"}


class Row(NamedTuple):
    line: int
    cells: list[str]
    last_line: int
    filled: int  # cells


def split_rows(block: Block, delimiter: str) -> Iterator[Row]:
    """Yield each row's cells, trimmed. A blank line has none."""
    text = block.text
    if delimiter == " ":
        text = re.sub(r"(?m) +$", "", text)
    lines = io.StringIO(text).readlines()
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    line = block.line
    try:
        for cells in reader:
            after = block.line + reader.line_num
            if after > line + 1:  # a stray quote must not swallow the rows below it
                spanned = lines[line - block.line : reader.line_num]
                next(csv.reader(spanned, reader.dialect, strict=True))
            cells = [cell.strip() for cell in cells]
            yield Row(line, cells, after - 1, len(cells) - cells.count(""))
            line = after
    except csv.Error as error:
        raise BadLine(line, f"a quote is not closed, or a cell is too long ({error})") from None


def is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#") and kind_of(cells[0]) is not Kind.EMPTY


def detect_layout(head: Block, options: ReadOptions) -> Sample | None:
    """Return None while `head` holds no data yet."""
    head = head.onward(options.header_line or (options.skip_rows or 0) + 1)
    head = head.before(max(head.line, options.skip_rows or 0) + SAMPLE_LINES)
    head = Block(head.data[: end_of_rows(head.data)] or head.data, head.line)
    delimiter = options.delimiter or _detect_delimiter(head)
    layout = _detect_rows(head, delimiter, options)
    if layout and delimiter == "," and not options.delimiter:
        return _allow_for_decimal_commas(head, layout, options)
    return layout


def _filled_rows(head: Block, delimiter: str) -> list[Row]:
    rows, cells = [], 0
    for row in split_rows(head, delimiter):
        check_width(len(row.cells), row.line)
        if row.filled:
            rows.append(row)
            cells += len(row.cells)
        if cells > SAMPLE_CELLS and len(rows) > 40:
            break
    return rows


def _holds_data(row: Row) -> bool:
    return any(kind_of(cell) in _DATA for cell in row.cells)


def _detect_delimiter(head: Block) -> str:
    """Take a candidate that splits most rows of data. Commas may be decimal, so come last."""
    splitting = {}
    for delimiter in filter(head.text.__contains__, "\t;|,"):
        rows = []
        with suppress(BadLine):  # quotes make no sense with the wrong delimiter
            rows = [row for row in _filled_rows(head, delimiter) if not is_comment(row.cells)]
        body = [row for row in rows if re.search(r"\d", "".join(row.cells))]
        body = body[len(body) // 2 :]
        if body and 2 * sum(len(row.cells) > 1 and _holds_data(row) for row in body) >= len(body):
            headers = (row.cells for row in rows[:20] if row.filled > 1 and not _holds_data(row))
            splitting[delimiter] = any(any(map(is_familiar, cells)) for cells in headers)
    if splitting:
        return max(splitting, key=splitting.__getitem__)
    lines = [line.strip() for line in head.text.split("\n") if line.strip()]
    spaced = [
        line
        for line in islice(reversed(lines), 5)
        if " " in line
        and kind_of(line.split()[-1]) is Kind.NUMBER
        and not re.fullmatch(r"[-+]?\d{1,3}( \d{3})+([.,]\d+)?", line)
        and (len(lines) > 3 or kind_of(line.split()[0]) in _DATA)
    ]
    if 2 * len(spaced) > min(5, len(lines)):
        return " "
    return "," if "," in head.text else ONE_COLUMN


def _allow_for_decimal_commas(head: Block, layout: Sample, options: ReadOptions) -> Sample | None:
    """`1,5` on each line is one column with decimal commas, or two of whole numbers."""
    lines = [line.strip() for line in head.onward(layout.first_line).text.split("\n")]
    split = [line for line in lines if "," in line]
    one_name = layout.named and sum(map(bool, layout.names)) == 1
    if not split or not all(map(_DECIMAL_COMMA.fullmatch, split)):
        return layout
    if layout.named and not (one_name and layout.names[0]):
        return layout
    if not one_name:
        if options.decimal == "." or options.time or options.values or "." in "".join(split):
            return layout
        telling = any(re.search(r"^-0,|,0\d", line) for line in split)
        telling = telling or any(line.lstrip("-").isdigit() for line in lines)
        if options.decimal is None and not telling:
            first = layout.columns[0]
            if runs_one_way(first) and len(set(first)) == len(first):
                return layout
            raise BadLine(
                layout.first_line,
                f"{quoted(split[0])} may be one number or two; pass --decimal , for one, "
                "or add a header",
            )
    return _detect_rows(head, ONE_COLUMN, options)


def _detect_rows(head: Block, delimiter: str, options: ReadOptions) -> Sample | None:
    header_line, skipped = options.header_line, options.skip_rows or 0
    rows = [r for r in _filled_rows(head, delimiter) if r.line > skipped or r.line == header_line]
    body = [row for row in rows[bool(header_line) :] if _holds_data(row)]
    body = [row for row in body if not is_comment(row.cells)] or [
        row for row in body if row.filled > 1 and kind_of(row.cells[-1]) in _DATA
    ]
    if not body:
        return None
    body = body[len(body) // 2 :]
    width = Counter(len(row.cells) for row in body).most_common(1)[0][0]
    kinds = [kind_of_column(column) for column in _columns(body, width)]
    header = rows[0] if header_line else None
    if header_line is None:
        header = _find_header(rows, kinds, options.known_series)
    first_line = next((r for r in rows if header_line == 0 or _fits(r, kinds)), rows[0]).line
    heading = [header] if header else []
    timed = header is not None and any(is_one_of(name, TIME) for name in header.cells)
    if header:
        heading += takewhile(lambda r: _describes(r, kinds, timed), rows[rows.index(header) + 1 :])
        first_line = max(skipped, heading[-1].last_line) + 1
    data = [row for row in rows if row.line >= first_line and not is_comment(row.cells)] or body
    if header and not header_line and not timed:
        _refuse_dashes(header, *data)
    if header is None:
        names = [str(number + 1) for number in range(width)]
    else:
        names = [header.cells[0].lstrip("# ") or header.cells[0], *header.cells[1:]]
        names += [""] * (width - len(names))
    line, columns = (header or data[0]).line, _columns(data, len(names))
    if options.skip_rows is None and not any(map(hints_at_time, names)):
        _refuse_metadata(data, columns[0], header is not None)
    above = [row.cells for row in heading]
    return Sample(names, columns, header is not None, line, first_line, above, delimiter)


def _refuse_metadata(data: list[Row], first: list[str], named: bool) -> None:
    """Numbers above the data show only in being far larger than it, or in shorter rows."""
    sizes = [abs(float(cell)) for cell in first if re.fullmatch(r"-?\d+\.?\d*", cell)]
    factor = 1e6 if named else 20 if len(sizes) > 30 else 1000
    larger = len(sizes) > 3 and max(sizes[:2]) > factor * max(1, *sizes[2:])
    shorter = len(data) > 3 and all(len(data[0].cells) < len(row.cells) for row in data[3:])
    if larger or (shorter and not named):
        raise BadLine(
            data[0].line,
            "the first rows are unlike the rest, and may hold a start time or a rate; pass "
            "--skip-rows with the number of lines above the data, or 0, and any rate as --rate",
        )


def _refuse_dashes(header: Row, first: Row, *others: Row) -> None:
    """Dashes under the header say "no unit", or are missing values, which keep a position."""
    dashes = first.line == header.last_line + 1 and {*first.cells} <= _BARE
    if dashes and not any(cell in _BARE for row in others for cell in row.cells if cell):
        raise BadLine(
            first.line,
            f"{quoted(max(first.cells))} may be a unit or a missing value; remove the line if it "
            f"is a unit, or else pass --header-line {header.line}",
        )


def _columns(rows: list[Row], width: int) -> list[list[str]]:
    return [[row.cells[i] if i < len(row.cells) else "" for row in rows] for i in range(width)]


def _data_kinds(row: Row, kinds: list[Kind]) -> list[Kind]:
    """Return the kinds of a row's cells in the columns of data. Above numbers, `10 m` is a name."""
    pairs = zip(map(kind_of, row.cells), kinds, strict=False)
    return [Kind.TEXT if own is Kind.QUANTITY != k else own for own, k in pairs if k in _DATA]


def _fits(row: Row, kinds: list[Kind]) -> bool:
    """Tell whether a row could be data in columns of these kinds."""
    if row.cells == ["", *map(str, range(len(kinds) - 1))]:
        return False  # pandas' header for unnamed columns
    found = _data_kinds(row, kinds)
    if set(found) == {Kind.EMPTY}:
        # `NaN,NaN` is data, and `Title,` is not
        return any(cell for cell, kind in zip(row.cells, kinds, strict=False) if kind in _DATA)
    # The first number decides: `time,101,102` is a header, and `0.5,oops` is bad data.
    leading = next((kind for kind in found if kind is not Kind.EMPTY), Kind.TEXT)
    return leading is not Kind.TEXT


def _describes(row: Row, kinds: list[Kind], timed: bool) -> bool:
    """Tell whether a row under the header has units, statistics or the like."""
    found = _data_kinds(row, kinds)
    wordy = len(kinds) > 1 and Kind.TEXT in found and not set(found) & set(_DATA)
    titled = kinds[0] is Kind.DATE and not re.search(r"\d", row.cells[0])  # as in `Height,80,60`
    dashes = timed and {*row.cells} <= _BARE  # data would have a time
    return wordy or dashes or ((titled or are_units(row.cells)) and not _fits(row, kinds))


def _find_header(rows: list[Row], kinds: list[Kind], known: Collection[str]) -> Row | None:
    """Of the rows above the data, choose the one most like names, or that of `known` series."""
    used = sum(kind is not Kind.EMPTY for kind in kinds)
    start = next((i for i, r in enumerate(rows) if _fits(r, kinds) and r.filled >= min(2, used)), 0)
    candidates = [
        row
        for row in rows[:start]
        if not _fits(row, kinds)
        and (not is_comment(row.cells) or len(row.cells) == len(kinds) > 1)
        and (len(row.cells) > 1 or len(kinds) == 1 or _is_name(row, kinds))
    ]
    held = {name.rpartition("/")[2] for name in known}.union(known)

    def likeness(row: Row) -> tuple[int, ...]:
        wordy = not {Kind.NUMBER, Kind.DATE}.intersection(map(kind_of, row.cells))
        width = min(row.filled + (not row.cells[0]), used)  # pandas' index has no name
        shape = width, wordy, len(held.intersection(row.cells))
        timed = any(is_one_of(cell, _PLAINLY_TIME) for cell in row.cells)
        style = timed, not are_units(row.cells), len({*row.cells} - {""}) == row.filled
        return *shape, *style, sum(map(is_familiar, row.cells)), row.filled

    header = max(reversed(candidates), key=likeness, default=None)
    for row in reversed(candidates):  # names come before their units; in two columns, metadata may
        if header and row.last_line + 1 == header.line and likeness(row) == likeness(header):
            header = row if len(kinds) > 2 or is_one_of(row.cells[0], TIME) else header
    return header


def _is_name(row: Row, kinds: list[Kind]) -> bool:
    """One word above `1,5` heads a column with decimal commas. Several words are a title."""
    return kinds == [Kind.NUMBER] * 2 and len(row.cells[0].split("(")[0].split()) == 1
