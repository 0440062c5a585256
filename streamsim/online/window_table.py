"""The table of a whole stretch's windows, which the profile kernels take."""

import numpy as np

from streamsim.kernels.core.jit import Floats
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.core.top_k import Flags
from streamsim.kernels.profile import join
from streamsim.kernels.profile.table import BASE, MISSING, PLANES, SAMPLE, Metric, Windows
from streamsim.online.arrays import aligned_zeros, round_up


def tabulate(x: Floats, metric: Metric, ban_flat: bool, banned: Flags | None = None) -> Windows:
    """Describe the windows of `x[channel]`. Banned ones take no part in a join."""
    channels, points = x.shape
    count = points - metric.length + 1
    # The odd width keeps the planes from sharing cache sets.
    table = aligned_zeros((channels, PLANES, round_up(points + WIDTH, 512) + 9 * WIDTH))
    table[:, SAMPLE, :points] = x
    anchors = np.empty(count, np.int64)
    banned = np.zeros(count, bool) if banned is None else banned
    listed = join.tabulate(table, metric, banned, ban_flat, np.zeros(channels), anchors)
    return Windows(table, anchors[:listed].copy(), 0, count)


def left_out(x: Floats, metric: Metric) -> Flags:
    """Flag the windows that can be no part of a motif: flat ones, and those with a gap."""
    windows = tabulate(x, metric, ban_flat=True)
    return np.asarray(windows.table[0, BASE, : windows.stop] == MISSING)
