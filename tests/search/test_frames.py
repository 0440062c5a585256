import numpy as np
import pandas as pd
import polars as pl
import pytest

from streamsim.search import MassSNN, RandomProjectionIndexANN, StompMotif, suggest_length

X = np.random.default_rng(0).normal(size=(200, 2)).cumsum(axis=0)
FRAME = pd.DataFrame(X, pd.date_range("2024", periods=200, freq="15s"), ["x", "y"])


@pytest.mark.parametrize("frame", [FRAME, pl.from_pandas(FRAME.reset_index())])
@pytest.mark.parametrize("length", [8, "2m"])
def test_a_frame_s_rows_are_points(frame, length):
    expected = StompMotif(8).fit_predict(X.T, k=2)
    np.testing.assert_array_equal(StompMotif(length).fit_predict(frame, k=2)[0], expected[0])
    search = MassSNN(length).fit(frame)
    assert (search.n_channels_, search.length) == (2, 8)
    starts, squares = search.predict(FRAME[["y", "x"]][50:58])
    assert (starts[0], squares[0]) == (50, 0)
    with pytest.raises(ValueError, match=r"expected the channels \['x', 'y'\]"):
        search.predict(FRAME[50:58].rename(columns={"y": "z"}))


def test_a_failed_fit_keeps_the_length_that_a_duration_gave():
    search = MassSNN("2m").fit(FRAME)
    with pytest.raises(ValueError, match="evenly spaced"):
        search.fit(X.T)
    with pytest.raises(ValueError, match="length is 1200"):
        search.fit(FRAME.set_axis(pd.date_range("2024", periods=200, freq="100ms")))
    assert search.predict(FRAME[50:58])[0] == [50]


def test_the_columns_of_a_collection_are_its_cases():
    index = RandomProjectionIndexANN(random_state=0).fit(FRAME)
    assert (index.n_cases_, index.n_timepoints_) == (2, 200)
    assert index.predict(FRAME["y"], rerank=True)[0][0] == [1]


def test_the_suggested_length_of_a_frame():
    assert suggest_length(pd.DataFrame({"x": np.arange(200) % 20}, FRAME.index)) == 20


def test_a_series_is_joined_with_itself_unless_told_otherwise():
    search = StompMotif(8).fit(X.T)
    own, _ = search.compute_matrix_profile(X.T, is_self_computation=True)
    np.testing.assert_array_equal(search.compute_matrix_profile(FRAME)[0], own)
    assert np.min(own) == search.predict(X.T)[1][0] > 0
    assert np.max(search.compute_matrix_profile(X.T, is_self_computation=False)[0]) == 0
