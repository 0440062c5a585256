import subprocess
import sys
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamsim as ss

SPIKE = [0, 2, 9, 30, 9, -9, 0]
EXPECTED = [("pump", 130), ("fan", 190)]


def monitor(**options):
    return ss.Monitor([ss.MatchRule("spike", SPIKE, min_correlation=0.999)], **options)


def run(frame, **options):
    watcher = monitor()
    return watcher.extend_frame(frame, **options) + watcher.flush()


def found(frame, **options):
    return sorted(((e.series, e.start) for e in run(frame, **options)), key=lambda pair: pair[1])


def test_events_are_those_of_extend(wide, long, held_by):
    watcher, seconds = monitor(), [time.timestamp() for time in wide.time]
    plain = [e for name in ("pump", "fan") for e in watcher.extend(name, wide[name], seconds)]
    assert [(event.series, event.start) for event in plain] == EXPECTED
    for frame in (wide, long, long.sort_values("time")):
        assert run(held_by(frame)) == plain


def test_batches_leave_no_trace(wide, held_by):
    frame, watcher = held_by(wide[["time", "fan", "pump"]]), monitor()
    parts = [watcher.extend_frame(frame[at : at + 19]) for at in range(0, 330, 19)]
    assert [event for part in parts for event in part] == run(frame)


def test_a_wide_frame_s_parts_leave_no_trace(wide, monkeypatch):
    whole = run(wide)
    monkeypatch.setattr("streamsim.frames.points._POINTS", 1)
    monkeypatch.setattr("streamsim.frames.points._FEWEST_ROWS", 19)
    assert run(wide) == whole != []


UNTIDY = {
    "shuffled": lambda f: f.sample(frac=1, random_state=0),
    "newest first": lambda f: f[::-1],
    "halves swapped": lambda f: pd.concat([f[133:], f[:133]]),
    "overlapping exports": lambda f: pd.concat([f[100:], f[:150]]),
    "late rows": lambda f: pd.concat([f.drop([131, 132, 133]), f[131:134]]),
    "categories": lambda f: f.astype({"sensor": pd.CategoricalDtype(["x", "fan", "pump"])}),
    "nullable": lambda f: f.convert_dtypes(),
    "arrow": lambda f: f.convert_dtypes(dtype_backend="pyarrow"),
    "text times": lambda f: f.assign(time=f.time.map(pd.Timestamp.isoformat)),
    "milliseconds": lambda f: f.assign(time=f.time.dt.as_unit("ms").astype("int64")),
    "padded names": lambda f: f.assign(sensor=f.sensor.where(f.index % 2 == 0, f.sensor + " ")),
    "notes": lambda f: f.assign(comment="fine", ok=True, day=f.time.dt.date).reset_index(),
    "missing values": lambda f: f.assign(value=f.value.astype("Float64").mask(f.index % 300 < 9)),
}


@pytest.mark.parametrize("change", UNTIDY.values(), ids=UNTIDY)
def test_an_untidy_frame_gives_the_tidy_one_s_events(long, held_by, change):
    assert found(held_by(change(long))) == EXPECTED


ONLY_PANDAS = {
    "objects": lambda f: f.astype(object),
    "decimals": lambda f: f.assign(value=f.value.map(lambda x: Decimal(f"{x:.3f}"))),
    "bytes": lambda f: f.assign(sensor=f.sensor.map(str.encode)),
    "text index": lambda f: f.drop(columns="time").set_axis(f.time.astype(str).tolist()),
    "two levels": lambda f: f.set_index(["sensor", "time"]),
    "unnamed levels": lambda f: f.set_index(["time", "sensor"]).rename_axis([None, None]).value,
    "row numbers too": lambda f: f.set_index("time", append=True),
    "index kept": lambda f: f.set_index("time", drop=False),
    "pivoted": lambda f: f.pivot(index="time", columns="sensor", values="value"),
    "pivoted nullable": lambda f: f.pivot(index="time", columns="sensor").value.astype("Float64"),
}


@pytest.mark.parametrize("change", ONLY_PANDAS.values(), ids=ONLY_PANDAS)
def test_indexes_and_objects(long, change):
    assert found(change(long)) == EXPECTED


def test_names_follow_the_layout(wide, long):
    indexed = wide.set_index("time")
    assert found(indexed.pump) == [("pump", 130)]
    assert found(indexed.pump, name="p-7") == [("p-7", 130)]
    assert found(pl.Series(wide.pump.to_numpy())) == [("value", 130)]
    assert found(pl.from_pandas(wide).lazy(), values="fan") == [("fan", 190)]
    odd = pl.from_pandas(wide).rename({"pump": "*", "fan": "^f.*$"}).with_row_index("")
    assert found(odd) == [("*", 130), ("^f.*$", 190)]
    ids = {"pump": UUID(int=1), "fan": UUID(int=2)}
    assert found(long.assign(sensor=long.sensor.map(ids))) == [
        (str(ids[n]), at) for n, at in EXPECTED
    ]
    both = [("a/pump", 130), ("a/fan", 190)]
    assert found(wide.assign(host="a")) == found(wide, name="a") == both
    assert found(pd.concat({"a": indexed}, axis=1)) == found(pd.concat({"a": indexed})) == both
    assert found(long.assign(site="a")[["site", "sensor", "time", "value"]]) == both


def test_a_clock_that_was_set_back_is_not_interleaved(wide, held_by):
    local = wide.assign(time=wide.time.dt.tz_localize(None))
    assert found(held_by(local)) == EXPECTED
    with pytest.raises(ss.InputError, match="different values at 2024-10-27 02:00"):
        found(held_by(local.sample(frac=1, random_state=0)))


def test_rows_without_a_time_or_a_series_are_left_out_with_a_warning(long, held_by):
    extra = long[:3].assign(time=long.time[:3].mask([True, True, False]), sensor=["a", "a", None])
    with pytest.warns(UserWarning, match="left out") as caught:
        assert found(held_by(pd.concat([extra, long]))) == EXPECTED
    assert [str(each.message)[:20] for each in caught] == [
        "2 row(s) have no 'ti",
        "1 row(s) have no 'se",
    ]
    assert caught[0].filename == __file__


def test_labels_are_not_sensors(wide, held_by):
    watcher = monitor()
    watcher.extend_frame(held_by(wide.assign(anomaly=wide.pump.gt(5) * 1.0, target=71.5)))
    assert list(watcher.positions()) == ["pump", "fan", "target"]


def test_one_row_for_each_device_is_no_numbering():
    watcher, ids = monitor(), np.arange(30)
    watcher.extend_frame(pd.DataFrame({"time": 0, "site": ids % 2, "device_id": ids, "value": 1}))
    assert watcher.stats.series == 30


@pytest.mark.filterwarnings("error")
def test_a_pivot_of_sensors_that_report_in_turn_is_warned_of(long):
    late = pd.to_timedelta((long.sensor == "fan") * 20, "s")
    frame = long.assign(time=long.time + late).pivot(index="time", columns="sensor").value
    with pytest.warns(UserWarning, match="'fan' is missing between most") as caught:
        assert found(frame) == []
    assert caught[0].filename == __file__
    events = monitor(step="1m").extend_frame(frame)
    assert [(event.series, event.start) for event in events] == EXPECTED


def test_doubts_are_refused_with_advice_that_works(wide, long):
    seconds = wide.assign(time=np.arange(300.0)).rename(columns={"time": "event_time"})
    for frame, cause, options in [
        (long.rename(columns={"sensor": "thing"}), "series='thing'", {"series": "thing"}),
        (wide.assign(operator="ann"), "series=False", {"series": False}),
        (long.assign(operator="ann"), r"series=\['sensor'\]", {"series": ["sensor"]}),
        (long.reset_index(names="reading_id"), r"series=\['sensor'\]", {"series": "sensor"}),
        (wide.reset_index(names="reading_id"), "series=False", {"series": False}),
        (wide.assign(meter=range(300)), "series=False", {"series": False}),
        (wide.assign(timestamp=wide.time), "both look like the time", {"time": "time"}),
        (wide.assign(time=range(300), ingested_at=wide.time[0]), "both look", {"time": "time"}),
        (seconds, "time='event_time'", {"time": "event_time"}),
    ]:
        with pytest.raises(ss.InputError, match=cause):
            found(frame)
        assert found(frame, **options) == EXPECTED


def test_bad_frames_change_nothing(wide):
    watcher = monitor()
    for frame, options, cause in [
        (wide.to_numpy(), {}, "expected a pandas or polars frame"),
        (wide, {"values": "flow"}, "'flow' is none of the columns 'time', 'pump', 'fan'"),
        (wide[["time"]], {}, "no column of numbers"),
        (wide[["pump", "pump"]], {}, "several columns are named 'pump'"),
        (wide.assign(fan=["ERR", *wide.fan[1:]]), {"series": False}, "'fan' holds text"),
        (wide.assign(time="27/10/2024"), {}, "column 'time'.*convert it to dates"),
    ]:
        with pytest.raises(ss.InputError, match=cause):
            watcher.extend_frame(frame, **options)
    assert watcher.stats.points == 0


def test_channels_are_named_and_put_in_the_rule_s_order(held_by):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 2)), columns=["x", "y"])
    frame.loc[700:, "y"] += 30
    for rule in (
        ss.NoveltyRule("odd", channels=2),
        ss.NoveltyRule("odd", channel_names=["y", "x"]),
    ):
        with pytest.raises(ss.InputError, match="pass channels=True"):
            ss.Monitor([rule]).extend_frame(held_by(frame))
        events = ss.Monitor([rule]).extend_frame(held_by(frame), channels=True, name="arm")
        assert (events[0].series, events[0].channels) == ("arm", ["y"])


def test_history_raises_no_events(wide):
    watcher = monitor()
    assert watcher.extend_frame(wide[:160], learn=True) == []
    assert [(event.series, event.start) for event in watcher.extend_frame(wide)] == EXPECTED[1:]


@pytest.mark.slow
@pytest.mark.parametrize(("library", "other"), [("polars", "pandas"), ("pandas", "polars")])
def test_one_library_is_enough(library, other):
    code = f"""
import sys
class Absent:
    def find_spec(self, name, *_):
        if name == "{other}":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent())
import streamsim as ss, {library} as library
frame = library.DataFrame(dict(time=[1, 2], sensor=["a", "b"], value=[1, None]))
assert isinstance(ss.to_frame(ss.Monitor().extend_frame(frame)), library.DataFrame)
assert isinstance(ss.to_frame([dict(start=1)]), library.DataFrame)
"""
    subprocess.run([sys.executable, "-c", code], check=True)
