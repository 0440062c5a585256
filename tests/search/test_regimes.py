"""The regimes of a whole series, their typical shapes and their figure."""

import numpy as np
import pandas as pd
import pytest

import streamsim as ss
from streamsim.search import find_regimes
from tests.support.regime_data import LENGTH, regimes, told


def test_the_regimes_cover_the_series_and_are_those_of_a_rule():
    values, shares = regimes("ACA")[:-1100], []
    found = find_regimes(values, progress=shares.append)
    monitor = ss.Monitor([ss.RegimeRule("mode")])
    events = monitor.extend("s", values) + monitor.flush()
    assert [each.start for each in found] == [0, *(event.start for event in events)]
    assert [each.end for each in found] == [*(event.start for event in events), len(values)]
    assert [(each.regime, each.seen_before) for each in found] == [
        (0, False),
        (1, False),
        (0, True),
    ]
    assert shares[-1] == 1


def test_a_typical_shape_matches_its_own_regime_alone():
    values = regimes("AC")
    values[[700, 2250]], values[2300:2330] = np.nan, 3
    for each in find_regimes(values):
        rule = ss.MatchRule("usual", each.typical.values, min_correlation=0.95)
        starts = [event.start for event in ss.Monitor([rule]).extend("s", values)]
        assert len(starts) > 0.6 * LENGTH / each.typical.window
        assert each.start - 64 <= min(starts) <= max(starts) < each.end


def test_a_frame_gives_dates_and_names():
    dates = pd.date_range("2024-01-01", periods=2 * LENGTH, freq="min", tz="UTC")
    frame = pd.DataFrame({"flow": regimes("CC"), "speed": regimes("AB", seed=1)}, dates)
    found = find_regimes(frame)
    assert (told(found), found[1].channels) == ([0, 1], ("speed",))
    assert found[1].time == dates[found[1].start]
    assert ss.to_frame(found, library="pandas")["regime"].tolist() == [0, 1]


@pytest.mark.parametrize("values", [[1.0], [2.0] * 900, [np.nan] * 900])
def test_a_series_with_no_shape_has_no_typical_one(values):
    assert [(each.end, each.typical) for each in find_regimes(values)] == [(len(values), None)]


def test_an_empty_series_has_no_regimes():
    assert find_regimes([]) == []


def test_the_figure_shows_each_regime_once():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    values = regimes("ACA")
    found = find_regimes(values)
    top, *panels = (figure := ss.plot.regimes(values, found)).axes
    assert [line.get_color() for line in top.lines[1:]] == ["C0", "C1", "C0"]
    assert [panel.get_title() for panel in panels] == ["regime 0", "regime 1"]
    np.testing.assert_array_equal(panels[1].lines[0].get_ydata(), found[1].typical.values)
    pyplot.close(figure)
