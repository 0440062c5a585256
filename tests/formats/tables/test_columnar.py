"""Parquet and Arrow give what the same table gives as CSV."""

import io
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from streamsim.formats.tables import TableError, columnar
from streamsim.formats.tables.templates import read_sampled
from streamsim_connectors.files import load_series, read_points
from tests.connectors.files.test_source import pipe
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES
from tests.support.tables import read, values_of

START = datetime(2024, 5, 1)
FRAME = pd.DataFrame(
    {
        "time": pd.date_range(START, periods=4, freq="1500ms").repeat(2),
        "sensor": pd.Categorical(["a", "b"] * 4, ["unused", "b", "a"]),
        "value": [1.5, 2, None, 4, 5, 6, 7, 8],
    }
)
WRITERS = {
    "pandas": lambda frame, file: frame.to_parquet(file, row_group_size=3),
    "pandas, by time": lambda frame, file: frame.set_index("time").to_parquet(file),
    "feather": lambda frame, file: frame.to_feather(file, chunksize=1),
    "polars": lambda frame, file: pl.from_pandas(frame).write_parquet(file),
    "polars, Arrow": lambda frame, file: pl.from_pandas(frame).write_ipc(file),
    "polars, a stream": lambda frame, file: pl.from_pandas(frame).write_ipc_stream(file),
}


def written(frame, writer="pandas"):
    WRITERS[writer](frame, file := io.BytesIO())
    return file.getvalue()


def parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("names", ["category", str])
def test_each_writer(tmp_path, writer, names):
    data = written(FRAME.astype({"sensor": names}), writer)
    assert read(data) == read(FRAME.to_csv(index=False))
    assert load_series(pipe(tmp_path, data))["b"].values.tolist() == [2, 4, 6, 8]


SECONDS = START.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("time", "options", "seconds"),
    [
        (pa.array([START], pa.timestamp("s")), {}, SECONDS),
        (pa.array([START], pa.timestamp("ns")), {"timezone": "Europe/Berlin"}, SECONDS - 7200),
        (pa.array([START], pa.timestamp("ms", "Asia/Tokyo")), {"timezone": "+01:00"}, SECONDS),
        ([date(2024, 5, 1)], {}, SECONDS),
        (["1 May 2024"], {}, SECONDS),
        ([20240501], {}, SECONDS),
        ([int(SECONDS) * 10**9 + 1], {"time_unit": "ns"}, SECONDS),
        ([timedelta(seconds=1.5)], {}, 1.5),
        ([START.replace(minute=2).time()], {}, 120),
    ],
)
def test_types_of_time(time, options, seconds):
    assert read(parquet(time=time, value=[1]), **options) == [("value", seconds, 1)]


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint64(), pa.float32(), pa.large_string()])
def test_types_of_value(kind):
    assert values_of(parquet(value=pa.array([3, None, 4]).cast(kind))) == [3, None, 4]
    assert values_of(parquet(value=[Decimal("1.234"), None])) == [1.234, None]


def test_nested_columns_are_named_as_in_json():
    tags, blobs = [{"host": "a"}, {"host": "b"}], [b"\xff", b"\xfe"]
    data = parquet(t=[0, 0], tags=tags, value=[[1, 2], [3, 4]], note=blobs, more=[[1], [1, 2]])
    assert read(data) == [("a", 0, [1, 2]), ("b", 0, [3, 4])]


def test_lists_of_changing_length_matter_only_if_they_are_read(monkeypatch):
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 2)
    lists = [[1, 2]] * 2000 + [[1], [1, 2]]
    assert len(read(parquet(value=range(2002), more=lists))) == 2002
    with pytest.raises(TableError, match="differ in length"):
        read(parquet(value=lists))


def test_the_row_numbers_of_pandas_are_no_series():
    frame = pd.DataFrame({"flow": [1.5, 2.5, 3.5]}, index=[7, 2, 9])
    assert read(written(frame)) == [("flow", None, value) for value in (1.5, 2.5, 3.5)]


def test_later_batches(monkeypatch):
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 200)
    days = ["01/02/2024"] * 1500 + [None, "13/02/2024"]
    rows = read(parquet(time=days, value=range(1502)), skip_rows=300)
    assert [value for _, _, value in rows] == [*range(300, 1500), 1501]
    assert datetime.fromtimestamp(rows[0][1], UTC).month == 2
    with pytest.raises(TableError, match="row 1201: 'x' is not a number"):
        read(parquet(value=["1"] * 1200 + ["x"]))


@pytest.mark.parametrize("writer", ["pandas", "feather", "polars, a stream"])
def test_a_file_that_is_cut_short(writer):
    with pytest.raises(TableError, match="Parquet or Arrow data cannot be read"):
        read(written(FRAME, writer)[:-40])


def test_an_empty_file_and_text_that_starts_alike():
    assert read(written(FRAME[:0])) == []
    assert values_of("PAR1,PAR2\n1.5,2\n") == [1.5, 2]


def test_memory_does_not_grow_with_a_row_group(tmp_path, monkeypatch):
    monkeypatch.setattr(columnar, "_BATCH_ROWS", 1 << 13)
    values = np.random.default_rng(0).random(2_000_000)
    pq.write_table(pa.table({"value": values}), tmp_path / "in", row_group_size=len(values))
    before = pa.total_allocated_bytes()
    with (tmp_path / "in").open("rb") as stream:
        peak = max(pa.total_allocated_bytes() for _ in columnar.read_batches(stream))
    assert peak - before < values.nbytes / 3
    assert sum(map(len, read_points(tmp_path / "in"))) == len(values)


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "watch ecg --template pvc",
        "search ecg --template pvc",
        "template ecg --from 47.15 --to 47.742",
        "backtest ecg --template pvc --labels labels --format json",
    ],
)
def test_commands(capfd, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    frames = {name: pd.read_csv(EXAMPLES / f"{name}.csv")[:8000] for name in ("ecg", "pvc")}
    frames["labels"] = pd.DataFrame({"start": [47.0], "end": [48.5]})
    results = []
    for write in (pd.DataFrame.to_csv, pd.DataFrame.to_parquet):
        for name, frame in frames.items():
            write(frame, name, index=False)
        results.append((*run(capfd, *command.split())[:2], read_sampled("pvc").values.tolist()))
    assert results[0] == results[1]
    assert results[0][0] == 0
    assert results[0][1]


def test_an_index_of_seconds_is_the_time_as_in_csv():
    frame = pd.DataFrame({"load": np.arange(20) % 3}, np.arange(20) / 4)
    assert read(written(frame)) == read(frame.to_csv())


def test_no_column_hides_another_of_its_name():
    table = pa.table([[1.5], [2.5]], names=["a", "a"])
    with pa.ipc.new_file(file := io.BytesIO(), table.schema) as writer:
        writer.write(table)
    with pytest.raises(TableError, match="the same name"):
        read(file.getvalue())
