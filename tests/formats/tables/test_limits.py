import json

import pytest

from streamsim.formats.tables import TableError, table
from streamsim.formats.tables.blocks import MAX_ROW_BYTES
from tests.support.tables import read, values_of


def test_the_longest_row():
    def text(length):
        return '{"value":1}\n' + '{"value":2}'.ljust(length) + "\n"

    assert values_of(text(MAX_ROW_BYTES)) == [1, 2]
    with pytest.raises(TableError, match="line 2: a row is longer than 4,194,304 bytes"):
        read(text(MAX_ROW_BYTES + 1))


def as_csv(record):
    return f"{','.join(record)}\n{','.join(map(str, record.values()))}"


@pytest.mark.parametrize("write", [as_csv, json.dumps])
def test_the_most_columns(monkeypatch, write):
    def text(width):
        return write({f"pump{column}": 0.5 for column in range(width)}) + "\n"

    monkeypatch.setattr(table, "MAX_COLUMNS", 20)
    assert values_of(text(20)) == [0.5] * 20
    with pytest.raises(TableError, match="line 1: 21 columns are more than the limit of 20"):
        read(text(21))
