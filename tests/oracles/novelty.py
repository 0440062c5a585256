"""The default novelty score of a complete, continuous series, computed the slow way."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def standardised(windows, kind):
    if kind != "raw":
        windows = windows - windows.mean(axis=-1, keepdims=True)
    return windows / windows.std(axis=-1, keepdims=True) if kind == "z" else windows


def left_distances(values, stride, length, kind, points):
    """Each sample's latest root-mean-square distance to the nearest earlier window."""
    coarse = values[: len(values) // stride * stride].reshape(-1, stride).mean(axis=1)
    windows = standardised(sliding_window_view(coarse, length), kind)
    exclusion = -(-length // 4)
    held = np.full(len(values), np.nan)
    for start in range(exclusion + 1, len(windows)):
        earlier = windows[max(start + length - points, 0) : start - exclusion]
        squares = ((earlier - windows[start]) ** 2).mean(axis=1)
        if not np.isnan(squares).all():
            held[(start + length) * stride - 1 :][:stride] = np.sqrt(np.nanmin(squares))
    return held


def summary(track, first_block, block, kept):
    rows = track[max(first_block, block - kept) * 64 : block * 64].reshape(-1, 64)
    return np.sort(np.nanmax(rows, axis=1))[::-1], np.nanmean(rows, axis=1)


def edge(peaks, means):
    rank, typical = min(3, len(peaks) // 4) + len(peaks) // 64, np.median(means)
    reach = peaks[rank] - typical
    for heights in sliding_window_view(peaks - typical, 3)[: max(rank - 2, 0)]:
        if heights[2] >= 0.75 * heights[0] and heights[2] > 1.5 * reach:
            reach = heights[2]
    spread = np.quantile(means, 0.75, method="higher") - np.quantile(means, 0.25, method="lower")
    return typical + reach + np.clip(np.median(np.diff(means)[-3:]), 0, spread / 2) * (rank + 1)


def stillness(activity, now, history, resolution):
    """Compare the mean step with the least in the history, short of its last block."""
    least = np.nanmin(activity[max(now[0] - history, 0) : now[0] - 64])
    return (least - activity[now]) / (4 * activity[now] + resolution / 2)


def scores(values, history):
    views = [(s, m, kind) for s, m in ((1, 4), (2, 8), (4, 16)) for kind in ("raw", "centred")]
    views += [(2, 32, "z"), (4, 32, "z")]
    distances = {view: left_distances(values, *view, history // 4) for view in views}
    levels = {}
    for span in (1, 4, 16):
        mean = np.r_[[np.nan] * (span - 1), sliding_window_view(values, span).mean(axis=1)]
        levels[span, 1], levels[span, -1] = mean, -mean
    activity = np.r_[[np.nan] * 31, np.abs(np.diff(sliding_window_view(values, 32))).mean(axis=1)]
    result, kept = np.full(len(values), np.nan), history // 64
    for block in range(4, -(-len(values) // 64)):
        now = np.arange(block * 64, min(block * 64 + 64, len(values)))
        resolution = np.abs(np.diff(values[: block * 64])).min()
        summaries = {key: summary(track, 0, block, kept) for key, track in levels.items()}
        extent = edge(*summaries[1, 1]) + edge(*summaries[1, -1])
        shape = 0
        for (stride, length, kind), track in distances.items():
            first = -(-2 * stride * length // 64) + 1
            if block > first:
                peaks, means = summary(track, first, block, kept)
                typical = np.median(means)
                floor = (0.004 * extent + resolution / 2) / (extent if kind == "z" else 1)
                unit = peaks[len(peaks) // 20] - typical / 2 + floor
                weight = 3 if kind == "z" else min(stride, 2)
                shape += weight * np.maximum(track[now] - typical, 0) / unit
                if (stride, kind) == (4, "raw"):
                    noise = typical
        result[now] = shape / (16 * 0.5 * (1 + 256 / np.minimum(now, history)))
        result[now] = np.maximum(result[now], stillness(activity, now, history, resolution))
        for key, track in levels.items():
            peaks, means = summaries[key]
            top, typical = edge(peaks, means), np.median(means)
            tail = peaks[len(peaks) // 2] - typical
            unit = 0.1 * (top - typical) + 0.5 * tail + 2 * noise + resolution / 2
            result[now] = np.maximum(result[now], (track[now] - top) / unit)
    return result
