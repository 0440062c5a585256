"""A frame with holes in its times gives what the same series, mended by hand, does."""

import numpy as np
import pytest

from streamsim import search
from streamsim.errors import InputError
from tests.oracles import search as oracle

pd = pytest.importorskip("pandas")

WINDOW, OUTAGE = 20, 150
X = oracle.troubled(1, 1, 500)[0]
DATES = pd.date_range("2024-03-01", periods=500, freq="10s")
KEPT = np.delete(np.arange(500), np.r_[OUTAGE:199, 300:302, 490:493])
FRAME = pd.Series(X[KEPT], DATES[KEPT])
# Short holes lie on a straight line, and the clock makes one missing value of this outage.
STEPS = np.delete(np.arange(500), np.r_[OUTAGE:198])
MENDED = np.where(STEPS == 198, np.nan, np.interp(STEPS, KEPT, X[KEPT]))
ROWS = KEPT.searchsorted(np.append(STEPS, 500))
GIVEN = np.flatnonzero(np.isin(STEPS, KEPT))[: len(KEPT) - WINDOW + 1]


@pytest.mark.parametrize(
    "find",
    [
        lambda x: search.find_matches(x, X[KEPT][OUTAGE - 10 : OUTAGE + 10], 30),
        lambda x: search.find_matches(x, MENDED[-WINDOW:]),
        lambda x: search.find_motifs(x, WINDOW, 8),
        lambda x: search.find_motifs(x, (16, 24)),
        lambda x: search.find_motifs(x, WINDOW, subset=1),
        lambda x: search.find_discords(x, WINDOW, 30),
        lambda x: search.find_discords(x, WINDOW, other=x * 2, normalize=False),
        lambda x: search.find_chains(x, WINDOW, 2),
        lambda x: search.find_snippets(x, WINDOW, 3),
    ],
)
def test_results_give_the_frames_rows_and_span_no_outage(find):
    found, expected = find(FRAME), find(MENDED)
    assert found
    for shape, mended in zip(found, expected, strict=True):
        assert not shape.start < OUTAGE < shape.end
        assert (shape.start, shape.end) == (ROWS[mended.start], ROWS[mended.end - 1] + 1)
        assert shape.time == FRAME.index[shape.start]
        np.testing.assert_allclose(shape.values, mended.values, atol=1e-9)
        for name in {"starts", "neighbor", "stretches"} & vars(shape).keys():
            places = np.array(getattr(mended, name))
            np.testing.assert_array_equal(getattr(shape, name), ROWS[places])


def test_profiles_have_an_entry_for_each_row():
    found, mended = (search.matrix_profile(x, WINDOW) for x in (FRAME, MENDED))
    np.testing.assert_allclose(found.distances, mended.distances[GIVEN])
    named = np.minimum(ROWS[mended.neighbors[GIVEN]], len(GIVEN) - 1)
    np.testing.assert_array_equal(found.neighbors, np.where(np.isnan(found.distances), -1, named))
    assert np.flatnonzero(found.neighbors < 0).tolist() == list(range(OUTAGE - WINDOW + 1, OUTAGE))
    found, mended = (search.distance_profile(x, X[5:25]) for x in (FRAME, MENDED))
    np.testing.assert_allclose(found, mended[GIVEN], atol=1e-6)


def test_a_consensus_and_regimes_give_rows():
    shared = search.find_consensus({"holes": FRAME, "whole": X[400:420]}, WINDOW)
    assert shared.starts == {"holes": KEPT.searchsorted(400), "whole": 0}
    assert search.find_regimes(FRAME)[-1].end == len(FRAME)


def test_a_last_window_with_a_filled_hole_can_be_drawn():
    plot = pytest.importorskip("streamsim.plot")
    fleet = [FRAME, pd.Series(MENDED[-WINDOW:], DATES[:WINDOW])]
    shared = search.find_consensus(fleet, WINDOW)
    assert shared.starts[0] + WINDOW > len(FRAME)
    figure = plot.consensus(fleet, shared)
    np.testing.assert_array_equal(figure.axes[0].lines[1].get_ydata(), FRAME[shared.starts[0] :])
    pytest.importorskip("matplotlib.pyplot").close(figure)


def test_a_query_is_fitted_to_the_series_spacing_and_channels():
    a, b = oracle.troubled(1, 2, 500).cumsum(axis=1)
    frame = pd.DataFrame({"a": a, "b": b}, DATES)
    [result] = search.find_matches(frame, frame[100:160], 1)
    coarse = frame[["b", "a"]].resample("20s").mean()
    for query in (frame[100:160], result, result.template):
        [match] = search.find_matches(coarse, query, 1)
        assert (match.start, match.window, match.correlation) == (50, 30, pytest.approx(1))


def test_series_of_different_spacings_are_not_compared():
    fine = pd.Series(X, DATES)
    for call in (
        lambda: search.matrix_profile(fine, WINDOW, fine[::2]),
        lambda: search.find_discords(fine, WINDOW, other=fine[::2]),
        lambda: search.find_consensus([X, fine, fine[::2]], WINDOW),
    ):
        with pytest.raises(InputError, match="a point every 20 s, not 10 s"):
            call()
