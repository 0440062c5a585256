"""The holes in a frame's times, filled or made breaks as a monitor would."""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.whole_series import has_holes, samples_of


class Holes(NamedTuple):
    """Which row of a frame each sample stands for.

    Attributes:
        rows: Each sample's row, or the next row for one that was added. Then the number of rows.
        given: Where the samples are that were not added.
    """

    rows: Ints
    given: Ints


def with_holes(x: Floats, times: Floats | None) -> tuple[Floats, Holes | None]:
    """Return `x[channel]` with short holes filled and NaN at each break, and the rows' places."""
    if times is None or not has_holes(owners := np.zeros(len(times), np.int32), times):
        return x, None
    # The clock is given row numbers for values, so it fills a hole with fractions of a row.
    places = samples_of(owners, np.arange(len(times), dtype=float)[None], times)[1][0]
    known = np.flatnonzero(~np.isnan(places))
    before, after = np.floor(places[known]).astype(int), np.ceil(places[known]).astype(int)
    samples = np.full((len(x), len(places)), np.nan)
    samples[:, known] = x[:, before] + (x[:, after] - x[:, before]) * (places[known] - before)
    rows = np.append(after, len(times))[known.searchsorted(np.arange(len(places) + 1))]
    return samples, Holes(rows, known[before == after])
