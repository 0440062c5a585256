import numpy as np
import pytest
from numba import njit
from numpy.lib.stride_tricks import sliding_window_view

from streamsim.kernels.novelty.nearest import Distances, append, nearest
from tests.support.streams import noise


@njit
def search(values, size, length, enough):
    ring = np.zeros(size + length + 16, np.float32)
    for count in range(len(values)):
        append(ring, size, count, values[count])
    return nearest(ring, size, len(values), length, 1e-9, enough, 3)[0]


@pytest.mark.parametrize("size", [256, 251])
@pytest.mark.parametrize("length", [4, 8, 32])
@pytest.mark.parametrize("count", [70, 256, 300, 777])
def test_the_search_agrees_with_brute_force(size, length, count):
    values = (1000 + noise(count, count).cumsum()).astype(np.float32).astype(float)
    values[count // 3] = np.nan
    raw = sliding_window_view(values[-size:], length)
    centred = raw - raw.mean(1, keepdims=True)
    expected = [
        np.nanmin(np.sqrt(((windows[: -(length // 4 + 2)] - windows[-1]) ** 2).mean(1)))
        for windows in (raw, centred, centred / raw.std(1, keepdims=True))
    ]
    exact = search(values, size, length, Distances(0.0, 0.0, 0.0))
    assert exact == pytest.approx(expected, abs=1e-3)
    enough = Distances(*(1.5 * distance for distance in expected))
    found = search(values, size, length, enough)
    assert all(a - 1e-3 <= b <= c + 1e-3 for a, b, c in zip(expected, found, enough, strict=True))
