import runpy

import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamsim as ss
from streamsim.search import MassSNN, StompMotif
from tests.oracles import search as oracle
from tests.support.shared_data import ROOT

pyplot = pytest.importorskip("matplotlib.pyplot")
num2date = pytest.importorskip("matplotlib.dates").num2date
plot = pytest.importorskip("streamsim.plot")


@pytest.fixture(autouse=True)
def _drawn_and_closed():
    pyplot.switch_backend("agg")
    pyplot.close("all")
    yield
    for number in pyplot.get_fignums():
        pyplot.figure(number).canvas.draw()
    pyplot.close("all")


def shaded(axes):
    return [patch.get_x() for patch in axes.patches]


@pytest.mark.parametrize("channels", [1, 3])
def test_best_matches_lie_over_the_query(channels):
    x = oracle.troubled(1, channels, 200)
    series, first, second = plot.best_matches(x, 3 * x[:, 50:70] + 9, [50, 120]).axes
    assert shaded(series) == [50, 120]
    query, match = np.split(np.array([line.get_ydata() for line in first.lines]), 2)
    np.testing.assert_allclose(match, query, atol=1e-12)
    assert second.get_title() == "match 2, at 120"


def test_distance_profile_marks_its_matches():
    x = oracle.troubled(1, 1, 200, ["gap"])
    distances = MassSNN(10).fit(x).compute_distance_profile(np.zeros(10))
    best = int(np.nanargmin(distances))
    series, profile = plot.distance_profile(x, distances, [best]).axes
    np.testing.assert_array_equal(profile.lines[0].get_ydata(), distances)
    assert profile.collections[0].get_offsets().tolist() == [[best, distances[best]]]
    assert shaded(series) == [best]


def test_matrix_profile_takes_what_the_estimator_returns():
    x, search = oracle.troubled(1, 2, 300, ["gap"]), StompMotif(16, True)
    motifs, _ = search.fit_predict(x, k=2, motif_size=2)
    discords, _ = search.fit_predict(x, inverse_distance=True)
    distances, _ = search.compute_matrix_profile(x, is_self_computation=True)
    series, profile, *panels = plot.matrix_profile(x, distances, motifs, discords).axes
    assert shaded(series) == [*np.unique(motifs[0]), *np.unique(motifs[1]), discords[0][0, 0]]
    assert np.nanargmax(profile.lines[0].get_ydata()) == profile.texts[0].xy[0]
    assert [len(panel.lines) for panel in panels] == [6, 6]


@pytest.fixture
def pump():
    dates = pd.date_range("2024-10-27", periods=300, freq="1min", tz="Europe/Berlin")
    return pd.Series(oracle.troubled(1, 1, 300)[0], dates, name="flow $")


def shaded_dates(axes):
    return [pd.Timestamp(num2date(x)).round("s") for x in shaded(axes)]


def test_a_frame_is_drawn_by_its_dates_and_names(pump):
    frame = pump.to_frame("x").assign(y=pump.to_numpy()[::-1])
    for source in (frame, pl.from_pandas(frame.reset_index())):
        matches = ss.search.find_matches(frame.to_numpy(), frame.to_numpy()[200:220], k=1)
        series, panel = plot.best_matches(source, frame[["y", "x"]][200:220], matches).axes
        assert shaded_dates(series) == [pump.index[200]]
        assert panel.get_title() == "match 1, at\n2024-10-27 02:20:00"
        query, match = np.split(np.array([line.get_ydata() for line in panel.lines]), 2)
        np.testing.assert_allclose(match, query)
        assert [label.get_text() for label in series.get_yticklabels()] == ["x", "y"]
        assert series.get_xticklabels()[1].get_text() == "00:30"


def test_a_short_series_has_ticks_across_a_change_of_the_clocks(pump):
    dates = pd.date_range("2024-10-27 00:59:45Z", periods=300, freq="100ms")
    series = pump.set_axis(dates.tz_convert("Europe/Berlin"))
    labels = plot.best_matches(series, pump[:9], []).axes[0].get_xticklabels()
    assert "02:00" in [label.get_text() for label in labels]


def test_events_are_placed_by_their_times(pump):
    monitor = ss.Monitor([ss.MatchRule("it", pump.to_numpy()[200:220], min_correlation=0.9999)])
    series = plot.best_matches(pump[100:], pump[200:220], monitor.extend_frame(pump)).axes[0]
    assert shaded_dates(series) == [pump.index[200]]


@pytest.mark.parametrize("history", [300, 120])
def test_the_streaming_profile_s_results_are_drawn(pump, history):
    stream = ss.MatrixProfile(16, history)
    left, [pair], [odd] = stream.extend(pump), stream.motifs(), stream.discords()
    both = np.append(np.full(300 - history, np.nan), stream.profile().distances)
    forms = [(stream, None, both), (stream.profile(), "16m", both), (left, None, left[15:])]
    for given, window, expected in forms:
        series, profile, _ = plot.matrix_profile(pump, given, [pair], [odd], window=window).axes
        assert shaded_dates(series) == pump.index[[pair.start, pair.neighbor, odd.start]].tolist()
        np.testing.assert_array_equal(profile.lines[0].get_ydata(), expected)
    if history < 300:
        with pytest.raises(ValueError, match="pass window="):
            plot.matrix_profile(pump, stream.profile())


def test_a_stream_s_distances_are_moved_to_their_windows_starts():
    x = oracle.troubled(1, 2, 200).T
    matches = ss.TemplateMatcher({"it": x[50:70]}, min_correlation=0.9999).extend(x)
    series, profile = plot.distance_profile(x, ss.DistanceProfile(x[50:70]).extend(x), matches).axes
    assert shaded(series) == [profile.lines[0].get_ydata().argmin()] == [50]


def test_the_search_functions_results_are_drawn():
    x = oracle.troubled(1, 2, 300).T
    [motif], [odd] = (
        ss.search.find_motifs(x, 16, 1, occurrences=3),
        ss.search.find_discords(x, 16, 1),
    )
    series = plot.matrix_profile(x, ss.search.matrix_profile(x, 16), [motif], [odd]).axes[0]
    assert shaded(series) == [*motif.starts, odd.start]


def test_symbols_are_drawn_by_date(pump):
    line = plot.symbols(pump[:40], ss.FABBA().fit(pump[:40])).axes[0].lines[0]
    assert num2date(line.get_xdata()[0]) == pump.index[0]


def test_mismatched_inputs_are_refused():
    with pytest.raises(ValueError, match="9 distances for 9 points"):
        plot.distance_profile(range(9), range(9))
    with pytest.raises(ValueError, match="from 0 to 6, not 7"):
        plot.best_matches(range(9), [1, 2, 3], [7])


@pytest.mark.slow
def test_the_example_runs(monkeypatch, capsys):
    monkeypatch.setattr(pyplot, "show", lambda: None)
    runpy.run_path(str(ROOT / "examples" / "search_history.py"))
    assert "other beats are like" in capsys.readouterr().out
    assert len(pyplot.get_fignums()) == 2
