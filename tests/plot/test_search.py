import runpy

import numpy as np
import pytest

from streamsim.search import MassSNN, StompMotif
from tests.oracles import search as oracle
from tests.support.shared_data import ROOT

pyplot = pytest.importorskip("matplotlib.pyplot")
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
