import subprocess
import sys
from datetime import timedelta

import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamsim import InputError
from streamsim.frames import as_recording


def test_a_frame_gives_values_times_and_names(wide, held_by):
    found = as_recording(held_by(wide.assign(operator="ann", ok=True)))
    np.testing.assert_array_equal(found.values, wide[["pump", "fan"]])
    np.testing.assert_array_equal(found.times, [time.timestamp() for time in wide.time])
    assert (found.channel_names, found.spacing) == (("pump", "fan"), 60)
    assert found.style.dates(found.times[[130, 190]]) == wide.time[[130, 190]].tolist()
    assert [found.points_in(size) for size in ("1h", timedelta(minutes=5), 7)] == [60, 5, 7]


@pytest.mark.parametrize(
    ("index", "spacing"),
    [
        (pd.date_range("2024", periods=4, freq="250ms", unit="ns"), 0.25),
        (pd.period_range("2024", periods=4, freq="D"), 86400),
        (pd.to_timedelta([0, 2, 4, 6], "s"), 2),
        (pd.Index(pd.date_range("2024", periods=4).date), 86400),
        (pd.Index(1_700_000_000_000 + np.arange(4) * 500, name="timestamp"), 0.5),
        (pd.Index([5, 3, 9, 1]), None),
        (pd.Index(list("abcd")), None),
    ],
)
def test_an_index_is_never_a_channel(index, spacing):
    found = as_recording(pd.Series([1, None, 3, 4], index, dtype="Int64"))
    np.testing.assert_array_equal(found.values, [1, np.nan, 3, 4])
    assert found.spacing == spacing


def test_arrays_and_bare_series_have_no_times():
    for data in ([1, None], pl.Series([1, None]), pd.Series([1, None], name="ts")):
        found = as_recording(data)
        np.testing.assert_array_equal(found.values, [1, np.nan])
        with pytest.raises(InputError, match="evenly spaced"):
            found.points_in("2m")


def test_rounded_times_give_their_true_spacing():
    frame = pd.DataFrame({"time": (np.arange(1201) / 120).round(3), "ecg": 0.0})
    assert as_recording(frame).points_in("10s") == 1200


def test_uneven_times_have_no_spacing():
    times = np.random.default_rng(0).exponential(size=99).cumsum()
    assert as_recording(pd.DataFrame({"time": times, "x": 0.0})).spacing is None


@pytest.mark.parametrize(("length", "cause"), [("120", "needs a unit"), ("1s", "under 2 points")])
def test_a_duration_must_make_sense(wide, length, cause):
    with pytest.raises(InputError, match=cause):
        as_recording(wide).points_in(length)


def test_what_is_not_one_series_in_order_is_refused(wide, long):
    for frame, cause in [
        (long, "'sensor' tells several series apart"),
        (long.rename(columns={"sensor": "thing"}), "'thing' tells several series apart"),
        (wide[::-1], "sort them first"),
        (wide.assign(time=wide.time.where(wide.index != 7)), "row 7 has no time"),
        (wide.astype({"fan": str}), "'fan' holds text"),
    ]:
        with pytest.raises(InputError, match=cause):
            as_recording(frame)
    one = long.astype({"sensor": "category"}).query("sensor == 'fan'")
    np.testing.assert_array_equal(as_recording(one).values, wide.fan)


@pytest.mark.slow
def test_arrays_load_no_library_of_frames():
    code = "import sys, streamsim as ss; ss.Monitor([ss.MatchRule('a', [1, 3, 2])]); "
    code += "ss.search.MassSNN(2).fit([1, 2, 3]); "
    code += "assert not {'pandas', 'polars', 'pyarrow'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
