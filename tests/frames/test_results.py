import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamsim as ss
from tests.frames.test_extend_frame import SPIKE, run


def test_dates_come_back_with_their_zone(wide, held_by):
    source = held_by(wide)
    for frame in (ss.to_frame(run(source)), ss.to_frame(list(run(source)), source)):
        assert type(frame) is type(source)
        assert frame["start_time"].dtype == source["time"].dtype
        assert list(frame["start_time"]) == [source["time"][130], source["time"][190]]
        assert [time.utcoffset().seconds for time in frame["end_time"]] == [7200, 3600]


@pytest.mark.parametrize(
    "index",
    [
        pd.date_range("2024", periods=300, freq="1ms", unit="ns"),
        pd.date_range("1970", periods=300, freq="1s", unit="s"),
        pd.date_range("2024", periods=300, freq="1h", tz="+05:30"),
        pd.Index(pd.date_range("2024", periods=300).date),
        pd.to_timedelta(np.arange(300), "s"),
        pd.Index(np.arange(300) / 4, name="seconds"),
    ],
)
def test_times_can_be_looked_up_in_the_index(wide, index):
    frame = ss.to_frame(run(wide.pump.set_axis(index)))
    assert index.get_indexer(frame.start_time).tolist() == [130]
    assert frame.start_time.dtype == index.dtype


def test_without_a_source_dates_are_in_utc(wide):
    frame = ss.to_frame(list(run(wide)), library="polars")
    assert frame["start_time"].dtype == pl.Datetime("us", "UTC")
    assert frame["start_time"][0].timestamp() == wide.time[130].timestamp()


def test_integer_ids_stay_integers(wide, long, held_by):
    ids = long.assign(sensor=long.sensor.map({"pump": 7, "fan": 12}))
    as_floats = ids.astype({"sensor": float}).rename(columns={"sensor": "sensor_id"})
    numbered = wide.set_index("time").set_axis([7, 12], axis=1)
    for frame in (held_by(ids), held_by(as_floats), ids.astype({"sensor": "category"}), numbered):
        assert list(ss.to_frame(run(frame))["series"]) == [7, 12]
    assert ss.to_frame(run(ids.astype({"sensor": str}))).series.tolist() == ["7", "12"]


def test_no_events_still_give_typed_columns(wide, held_by):
    source = held_by(wide[:50])
    frame = ss.to_frame(run(source))
    assert len(frame) == 0
    assert frame["start_time"].dtype == source["time"].dtype


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_nested_fields_get_columns_of_their_own(library):
    values = np.random.default_rng(0).normal(size=900) + np.repeat([0, 20], [700, 200])
    values[100:107] = SPIKE
    monitor = ss.Monitor([ss.NoveltyRule("odd"), ss.MatchRule("spike", SPIKE)], shapes=True)
    events = monitor.extend('load{host="a"}', values, 1.7e9 + np.arange(900))
    frame = ss.to_frame(events, library=library)
    at, page = next(pair for pair in enumerate(events) if pair[1].onset == 700)
    assert list(frame["id"]) == [event.id for event in events]
    assert set(frame["labels_host"]) == {"a"}
    assert (frame["expected_low"][at], frame["expected_high"][at]) == page.expected
    assert str(frame["onset"].dtype) == "Int64"
    assert frame["neighbor_start_time"][at].timestamp() == page.neighbor.start_time
    assert list(frame["values"][at]) == page.values


def test_positions_gain_the_times_of_their_source(wide):
    pump = wide.set_index("time").pump
    matches = ss.TemplateMatcher({"spike": SPIKE}, min_correlation=0.999).extend(pump)
    frame = ss.to_frame(matches, pump)
    assert (frame.start_time[0], frame.end_time[0]) == (pump.index[130], pump.index[136])
    with pytest.raises(ss.InputError, match="source has 50 rows"):
        ss.to_frame(matches, pump[:50])
    profile = ss.MatrixProfile(8)
    profile.extend(pump)
    frame = ss.to_frame(left := profile.profile("left"), pump)
    np.testing.assert_array_equal(frame.distance, left.distances)
    np.testing.assert_array_equal(frame.neighbor.fillna(-1), left.neighbors)
    assert frame.neighbor.isna()[0]
    assert frame.start_time.tolist() == pump.index[:-7].tolist()
    (recent := ss.MatrixProfile(8, history=100)).extend(pump)
    assert ss.to_frame(recent, pump).start_time.tolist() == pump.index[200:-7].tolist()
    with pytest.raises(ss.InputError, match="pass the MatrixProfile itself"):
        ss.to_frame(recent.profile(), pump)
    motifs = ss.search.find_motifs(pump.to_numpy(), 8, k=2)
    frame = ss.to_frame(motifs, pump)
    assert frame.end_time.tolist() == [pump.index[motif.end - 1] for motif in motifs]
    assert list(map(tuple, frame.starts)) == [motif.starts for motif in motifs]


def test_a_search_result_has_one_column_for_its_start_time(wide):
    pump = wide.set_index("time").pump
    motifs = ss.search.find_motifs(pump, 8, k=2)
    for frame in (ss.to_frame(motifs), ss.to_frame(motifs, pump)):
        assert "time" not in frame
        assert frame.start_time.tolist() == [pump.index[motif.start] for motif in motifs]


def test_other_things_are_refused():
    for arguments, options in [([[1, 2]], {}), ([[], [1]], {}), ([[]], {"library": "excel"})]:
        with pytest.raises(ss.InputError):
            ss.to_frame(*arguments, **options)
