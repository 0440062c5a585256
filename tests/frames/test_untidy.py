"""Frames whose columns are not all readings."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamsim as ss

VALUES = np.random.default_rng(0).integers(1000, size=120)
DATES = pd.date_range("2024-03-01", periods=120, freq="D")


def monitor():
    return ss.Monitor([ss.MatchRule("shape", VALUES[30:50], min_correlation=0.999)])


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame])
def test_a_column_of_dates_is_no_channel(library):
    frame = library({"when": DATES.to_numpy(), "flow": VALUES})
    matcher = ss.TemplateMatcher({"shape": frame[30:50]}, min_correlation=0.999)
    assert [match.start for match in matcher.extend(frame)] == [30]
    np.testing.assert_array_equal(*(ss.MatrixProfile(8).extend(x) for x in (frame, VALUES)))
    rules = [ss.MotifRule("again", template=x[30:50]) for x in (frame, VALUES)]
    assert rules[0].to_dict() == rules[1].to_dict()
    with pytest.raises(ss.InputError):  # its times would be lost
        monitor().extend("pump", frame)


def test_channels_may_have_numbers_or_one_name():
    numbered = pd.DataFrame({2: DATES, 0: VALUES, 1: -VALUES})
    expected = ss.MatrixProfile(8, channels=2).extend(np.column_stack([VALUES, -VALUES]))
    for frame in (numbered, numbered[[0, 1]].set_axis(["x", "x"], axis=1)):
        np.testing.assert_array_equal(ss.MatrixProfile(8, channels=2).extend(frame), expected)


@pytest.mark.parametrize("order", [["store", "item", "date"], ["date"]])
def test_ids_under_any_name_are_not_merged_into_one_series(order):
    parts = [
        pd.DataFrame({"date": DATES, "store": store, "item": item, "sales": np.roll(VALUES, store)})
        for store in (1, 2)
        for item in (7, 8)
    ]
    frame = pd.concat(parts).sort_values(order, kind="stable")
    with pytest.raises(ss.InputError, match=r"pass series=\['store', 'item'\]"):
        monitor().extend_frame(frame)
    with pytest.raises(ss.InputError, match="'store' tells several series apart"):
        ss.search.find_motifs(frame, 8)
    events = monitor().extend_frame(frame, series=["store", "item"])
    assert {(e.series, e.start) for e in events} == {
        (f"{store}/{item}", 30 + store) for store in (1, 2) for item in (7, 8)
    }


def test_whole_readings_under_coarse_times_are_no_ids():
    frame = pd.DataFrame({"date": DATES[:30].repeat(4), "flow": VALUES, "valve": VALUES % 2})
    assert ss.frames.as_recording(frame).channel_names == ("flow", "valve")
