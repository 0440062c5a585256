import gzip
import os
import threading
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamsim.formats.tables import TableError, blocks
from streamsim_connectors.files import (
    PointSource,
    ReadOptions,
    load_series,
    read_points,
    spool,
)
from streamsim_connectors.files.loading import choose_series


def write(path, rows, header="series,time,value"):
    path.write_text("".join(f"{','.join(map(str, row))}\n" for row in [[header], *rows]))
    return path


def rows_of(chunks):
    return [
        (chunk.names[code], time, value)
        for chunk in chunks
        for code, time, value in zip(chunk.codes, chunk.times, chunk.values, strict=True)
    ]


def pipe(tmp_path, text):
    path = tmp_path / "pipe"
    os.mkfifo(path)
    data = text if isinstance(text, bytes) else text.encode()
    threading.Thread(target=path.write_bytes, args=(data,), daemon=True).start()
    return path


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 30)), min_size=1, max_size=80),
    st.integers(1, 30),
    st.sampled_from([None, False, True]),
)
def test_each_series_comes_in_time_order(tmp_path_factory, keys, run_length, reverse):
    keys = keys if reverse is None else sorted(keys, key=lambda key: key[1], reverse=reverse)
    rows = [(name, time, row) for row, (name, time) in enumerate(keys)]
    path = write(tmp_path_factory.mktemp("sort") / "in.csv", rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "RUN_BYTES", 20 * run_length)
        patch.setattr(blocks, "PIECE_BYTES", 64)
        found = rows_of(read_points(path, ReadOptions(sort=True)))
    own = {name: [row for row in rows if row[0] == name] for name in "abc"}
    times = [[time for _, time, _ in series] for series in own.values()]
    falling = all(t == sorted(t, reverse=True) for t in times) and any(
        t != sorted(t) for t in times
    )
    for name, series in own.items():
        expected = series[::-1] if falling else sorted(series, key=lambda row: row[1])
        assert [row for row in found if row[0] == name] == expected


def test_newest_first_gives_the_same_points_in_the_same_order(tmp_path):
    rows = [(time // 2, time, -time) for time in range(50)]
    clean = rows_of(read_points(write(tmp_path / "a.csv", rows, "time,a,b")))
    assert rows_of(read_points(write(tmp_path / "b.csv", rows[::-1], "time,a,b"))) == clean


def test_sorting_goes_through_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(spool, "RUN_BYTES", 1 << 18)
    monkeypatch.setattr(spool, "_MEMORY_BYTES", 1 << 16)
    monkeypatch.setattr(blocks, "PIECE_BYTES", 1 << 16)
    count = 1_000_000
    path = tmp_path / "in.csv"
    times = np.random.default_rng(0).permutation(count).tolist()
    path.write_text("time,value\n" + "".join(f"{time},{time}\n" for time in times))
    tracemalloc.start()
    position = 0
    for chunk in read_points(path):
        np.testing.assert_array_equal(chunk.values, np.arange(position, position + len(chunk)))
        position += len(chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert position == count
    assert peak < 8 * count  # less than its times alone


def test_a_fault_late_in_a_file_comes_before_any_point(tmp_path):
    path = write(tmp_path / "in.csv", [*(("a", t, t) for t in range(200_000)), ("a", 1, "x")])
    with pytest.raises(ValueError, match=r"in\.csv, line 200002: 'x'"):
        next(read_points(path))


def test_clock_times_that_pass_midnight_are_not_sorted(tmp_path):
    path = write(tmp_path / "in.csv", [("23:58", 1), ("23:59", 2), ("00:00", 3)], "time,value")
    with pytest.raises(ValueError, match=r"line 4: .*midnight"):
        load_series(path)


def test_gzip_is_known_by_its_content(tmp_path):
    (tmp_path / "in").write_bytes(gzip.compress(b"1\n2\n") + gzip.compress(b"3\n"))
    assert load_series(tmp_path / "in")["value"].values.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("line", "cause"), [("a,1,3", "time runs backwards"), ("a,7,x", "'x' is not a number")]
)
def test_a_pipe_gives_its_points_up_to_a_fault(tmp_path, line, cause):
    chunks = []
    with pytest.raises(ValueError, match=f"line 5: {cause}"):
        chunks.extend(read_points(pipe(tmp_path, f"series,time,value\na,5,1\n\nb,2,2\n{line}\n")))
    assert rows_of(chunks) == [("a", 5, 1), ("b", 2, 2)]


def test_late_points_on_a_pipe_can_be_left_to_the_caller(tmp_path):
    with PointSource(pipe(tmp_path, "time,value\n5,1\n4,2\n"), allow_late=True) as source:
        assert rows_of(source) == [("value", 5, 1), ("value", 4, 2)]


def test_loading_by_series(tmp_path):
    path = write(tmp_path / "in.csv", [("a", 1, 1, 2), ("b", 0, 3, 4), ("a", 0, 5, 6)], "id,t,x,y")
    options = ReadOptions(channels=True)
    series = load_series(path, options)
    assert series["a"].values.tolist() == [[5, 6], [1, 2]]
    assert series["a"].times.tolist() == [0, 1]
    assert load_series(path, options)["b"].values.tolist() == [[3, 4]]
    with pytest.raises(ValueError, match=r"2 series \('a', 'b'\); choose one with --only"):
        choose_series(path, ["a", "b"], None)
    with pytest.raises(ValueError, match="no series 'c'"):
        choose_series(path, ["a", "b"], "c")


@pytest.mark.parametrize("other", ["CAF\xc9", "cafe\u0301", "caf\xe9.", "tea"])
def test_names_that_are_nearly_alike_stay_apart_with_a_warning(tmp_path, caplog, other):
    path = write(tmp_path / "in.csv", [("caf\xe9", 0, 1), (other, 1, 2)])
    assert list(load_series(path)) == ["caf\xe9", other]
    assert ("read as two series" in caplog.text) == (other != "tea")


def test_a_first_column_that_only_starts_evenly_is_not_sorted_by(tmp_path):
    ramp = [*range(1200), *range(1198, 0, -3)]
    (path := tmp_path / "ramp.csv").write_text("set,real\n" + "".join(f"{x},0.5\n" for x in ramp))
    with pytest.raises(TableError, match=r"line 1202: column 'set' may be the time.*--time none"):
        load_series(path)
    assert load_series(path, ReadOptions(time=("none",)))["set"].values.tolist() == ramp
