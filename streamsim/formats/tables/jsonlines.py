"""Splits blocks of JSON Lines into columns."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json

from streamsim.errors import InputError
from streamsim.formats.json_records import parse_json
from streamsim.formats.tables.arrays import leaves
from streamsim.formats.tables.blocks import Block
from streamsim.formats.tables.errors import BadLine, quoted
from streamsim.formats.tables.table import SAMPLE_LINES, Cells, Sample, check_width, text_columns
from streamsim.formats.tables.vocabulary import names_series

_MAX_NESTING = 16


class JsonTable:
    """Nested keys become columns named `a.b`, and arrays `a[0]`, `a[1]` and so on."""

    new_keys_matter = False  # set where every number in a record is a value

    def __init__(self, head: Block) -> None:
        lines, records = zip(*islice(_records(head), SAMPLE_LINES), strict=True)
        names = list(dict.fromkeys(key for record in records for key in record))
        check_width(len(names), lines[0])
        columns = [[_text(record.get(name)) for record in records] for name in names]
        arrays = any(name.endswith("[0]") for name in names)
        self.sample = Sample(names, columns, True, lines[0], head.line, arrays=arrays)
        self._keys = {name.lower(): index for index, name in enumerate(names)}
        self._keys |= {name: index for index, name in enumerate(names)}
        texts = head.data.split(b"\n")
        self._schema = pa.schema(_arrow_type("", [parse_json(texts[n - head.line]) for n in lines]))

    def parse_fast(self, block: Block, wanted: list[int]) -> Cells | None:
        # Arrow takes only objects. The strict schema also stops it from nesting without a limit.
        data, lines = block.data, block.line_ends
        if not data.startswith(b"{") or data.count(b"\n{") != lines - 1:
            return None
        try:
            table = pyarrow.json.read_json(
                pa.py_buffer(data),
                pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
                pyarrow.json.ParseOptions(self._schema, unexpected_field_behavior="error"),
            )
        except pa.ArrowException:
            return None
        found = list(leaves(table.combine_chunks().to_batches()[0].to_struct_array()))
        columns, names = dict(found), self.sample.names
        if table.num_rows != lines or sorted(name for name, _ in found) != sorted(names):
            return None
        return Cells({index: columns[names[index]] for index in wanted}, [])

    def parse_carefully(self, block: Block, wanted: list[int]) -> Cells:
        rows, lines = [], []
        for line, record in _records(block):
            row = [""] * len(self.sample.names)
            for key, value in record.items():
                index = self._keys.get(key, self._keys.get(key.lower()))
                if index is not None:
                    row[index] = _text(value)
                elif type(value) in (int, float) and (self.new_keys_matter or "[" in key):
                    raise BadLine(
                        line,
                        f"the key {quoted(key)} is not in the first records; "
                        "choose the keys to read with --value",
                    )
            rows.append(row)
            lines.append(line)
        return Cells(text_columns(rows, wanted), lines)


def _arrow_type(name: str, values: list[Any]) -> pa.DataType:
    kinds = set(map(type, values))
    if dict in kinds:
        fields: dict[str, list[Any]] = {}
        for value in values:
            for key, inner in value.items() if type(value) is dict else ():
                fields.setdefault(key, []).append(inner)
        return pa.struct((key, _arrow_type(key, inners)) for key, inners in fields.items())
    if list in kinds:
        return pa.list_(_arrow_type(name, [x for v in values if type(v) is list for x in v]))
    if str in kinds:
        return pa.string()
    if bool in kinds:
        return pa.bool_()
    return pa.int64() if names_series(name) and float not in kinds else pa.float64()


def _text(value: Any) -> str:
    return "" if value is None else str(value).strip()


def _records(block: Block) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(block.text.split("\n"), block.line):
        if text.strip():
            try:
                if not isinstance(record := parse_json(text.encode()), dict):
                    raise InputError("not an object")
                yield line, dict(_flatten(record, ""))
            except InputError as error:
                raise BadLine(
                    line, f"expected one JSON object a line, found {quoted(text)} ({error})"
                ) from None


def _flatten(value: Any, name: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > _MAX_NESTING:
        raise InputError(f"nested deeper than {_MAX_NESTING}")
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flatten(inner, f"{name}.{key}" if name else key, depth + 1)
    elif isinstance(value, list):
        for index, inner in enumerate(value):
            yield from _flatten(inner, f"{name}[{index}]", depth + 1)
    else:
        yield name, value
