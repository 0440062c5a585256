import numpy as np
import pytest

from streamsim.search.window_length import suggest_length
from tests.oracles import search as oracle


@pytest.mark.parametrize("period", [9, 24, 127, 128, 700])
def test_finds_a_period_through_drift_noise_spikes_and_gaps(period):
    steps = np.arange(30 * period)
    x = np.vstack([np.sin(2 * np.pi * steps / period), np.ones(len(steps))])
    x[0] += 0.2 * oracle.troubled(2, 1, len(steps))[0] + steps / period + 1e9
    x[0, 50], x[0, 70:73] = 1e12, np.nan
    assert suggest_length(x) == pytest.approx(period, rel=0.03)


@pytest.mark.parametrize(
    "x",
    [
        oracle.troubled(1, 1, 3000),
        oracle.troubled(2, 1, 3000),
        range(999),
        [1] * 99,
        [None] * 99,
        [],
    ],
    ids=["walk", "noise", "ramp", "constant", "missing", "empty"],
)
def test_finds_none_where_there_is_none(x):
    assert suggest_length(x) is None
