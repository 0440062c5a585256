"""Pairs of windows that agree in only some of their channels."""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.simd import TAG_MASK, WIDTH
from streamsim.kernels.profile.keys import NO_KEY
from streamsim.kernels.profile.subsets import Channels, Scratch, pair_distance, sweep_subsets
from streamsim.kernels.profile.sweep import BAND, Diagonals
from streamsim.kernels.profile.table import BASE, MISSING, Metric
from streamsim.online.arrays import aligned_zeros
from streamsim.online.top_k import TopK
from streamsim.online.window_table import tabulate
from streamsim.search.join import check_size
from streamsim.search.passes import Passes
from streamsim.workers import in_threads

_ROUNDING = 1e-6  # of a typical squared distance: anything nearer is an exact repeat


class SubsetPair(NamedTuple):
    earlier: int
    later: int
    channels: Ints
    square: float


def subset_pairs(x: Floats, length: int, size: int | None, k: int, run: Passes) -> list[SubsetPair]:
    """Return the closest pairs in any `size` channels, or with None in as many as suits each."""
    check_size(x.shape[1])
    metric = Metric(length, run.normalize)
    channels = _channels(x, metric)
    keys = _least_keys(channels, metric, size or len(x), run)
    squares = np.where(keys < 0.5 * MISSING, keys, np.nan)
    sizes, costs = (np.full(len(keys), size), squares[:, -1]) if size else _best_sizes(squares)
    neighbors = keys[np.arange(len(keys)), sizes - 1].view(np.int64) & TAG_MASK
    pairs = []
    for later in TopK(costs, length - 1, np.where(np.isfinite(costs), neighbors, 0)).take(k):
        earlier = int(neighbors[later])
        own = np.array([_square(table, earlier, later, metric) for table in channels.tables])
        chosen = np.sort(own.argsort(kind="stable")[: sizes[later]])
        pairs.append(SubsetPair(earlier, int(later), chosen, float(own[chosen].sum())))
    return pairs


def _best_sizes(squares: Floats) -> tuple[Ints, Floats]:
    """Choose each pair's size by how much closer it is than a typical pair of that size.

    Return the sizes and their costs. Chance varies less over more channels, by the root of them.
    """
    typical = [np.median(own) if len(own := line[line > 0]) else np.nan for line in squares.T]
    sizes = np.arange(1, squares.shape[1] + 1)
    ratios = np.maximum(np.log(squares) - np.log(typical), math.log(_ROUNDING))
    # A little less, so that where even typical pairs repeat exactly, the most channels win.
    costs = np.sqrt(sizes) * (ratios - _ROUNDING)
    costs[np.isnan(costs)] = np.inf
    return costs.argmin(axis=1) + 1, costs.min(axis=1)


def _square(table: Floats, one: int, other: int, metric: Metric) -> float:
    if MISSING in table[0, BASE, [one, other]]:
        return math.inf
    return pair_distance(table, one, table, other, metric) ** 2


def _channels(x: Floats, metric: Metric) -> Channels:
    each = [tabulate(line[None], metric, ban_flat=True) for line in x]
    counts = np.array([len(windows.anchors) for windows in each])
    tables = aligned_zeros((len(x), *each[0].table.shape))
    anchors = np.zeros((len(x), counts.max()), np.int64)
    for channel, windows in enumerate(each):
        tables[channel], anchors[channel, : counts[channel]] = windows.table, windows.anchors
    return Channels(tables, anchors, counts, each[0].stop)


def _least_keys(channels: Channels, metric: Metric, most: int, run: Passes) -> Floats:
    count = channels.windows

    def work(lag: int) -> Floats:
        keys = np.full((count, most), NO_KEY)
        covariances = aligned_zeros((len(channels.tables), BAND + WIDTH))
        scratch = Scratch(covariances, np.zeros(count + 2 * WIDTH), aligned_zeros((most, BAND)))
        sweep_subsets(channels, metric, Diagonals(1 - lag - BAND, 0, BAND), scratch, keys)
        return keys

    least, lags = np.full((count, most), NO_KEY), range(metric.length, count, BAND)
    for done, keys in enumerate(in_threads(work, lags, run.threads), 1):
        np.minimum(least, keys, out=least)
        run.report(1 - (1 - done / len(lags)) ** 2)
    return least
