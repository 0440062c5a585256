import numpy as np
import pytest

from streamsim import search
from streamsim.errors import InputError
from tests.oracles import search as oracle

pyplot = pytest.importorskip("matplotlib.pyplot")
plot = pytest.importorskip("streamsim.plot")


def test_each_kind_of_result_is_marked_and_gets_a_panel():
    x = oracle.troubled(2, 3, 300).T
    [motif], [chain] = search.find_motifs(x, 20, 1, subset=2), search.find_chains(x, 10)
    found = [motif, chain, *search.find_discords(x, 15, 1), *search.find_snippets(x, 30, 1)]
    figure = plot.shapes(x, found)
    top, *panels = figure.axes
    assert [panel.get_title().split(",")[0] for panel in panels] == [
        "motif 1", "chain 1", "discord 1", "snippet 1"
    ]  # fmt: skip
    assert [len(panel.lines) for panel in panels] == [4, 3 * len(chain.starts), 3, 3]
    assert [line.get_xdata()[0] for line in top.lines[3:7]] == np.repeat(motif.starts, 2).tolist()
    pyplot.close(figure)


def test_a_consensus_is_marked_in_each_series():
    fleet = {name: oracle.troubled(2 * at, 1, 80 + at)[0] for at, name in enumerate("ab$")}
    found = search.find_consensus(fleet, 10)
    figure = plot.consensus(fleet, found)
    *tracks, panel = figure.axes
    assert {each.get_ylabel(): each.lines[1].get_xdata()[0] for each in tracks} == found.starts
    assert len(panel.lines) == 3
    pyplot.close(figure)
    with pytest.raises(InputError, match="not the series"):
        plot.consensus(list(fleet.values()), found)


def test_a_resampled_query_is_drawn_as_it_was_compared():
    pd = pytest.importorskip("pandas")
    dates = pd.date_range("2024-03-01", periods=300, freq="10s")
    fine = pd.Series(np.random.default_rng(0).standard_normal(300).cumsum(), dates)
    coarse = fine.resample("20s").mean()
    for query in (fine[100:160], search.find_matches(fine, fine[100:160])[0]):
        figure = plot.best_matches(coarse, query, search.find_matches(coarse, query, 1))
        drawn, match = (line.get_ydata() for line in figure.axes[1].lines)
        np.testing.assert_allclose(drawn, match, atol=1e-9)
