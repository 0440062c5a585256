"""Plain, slow statements of each definition. They share no code with streamsim."""

import math
from collections import namedtuple
from fractions import Fraction

import numpy as np

from tests.oracles import euclidean as engine


def columns(values):
    values = np.asarray(values, float)
    return values.reshape(len(values), -1)


def in_scope(i, j, n, m, band):
    if band is None:
        return True
    if band != "itakura":
        return -band - max(n - m, 0) <= j - i <= band + max(m - n, 0)
    if min(n, m) == 1:
        return True
    u, v = Fraction(i, n - 1), Fraction(j, m - 1)
    on_diagonal = abs(u - v) * 2 * (min(n, m) - 1) <= 1
    return on_diagonal or (u / 2 <= v <= 2 * u and (1 - u) / 2 <= 1 - v <= 2 * (1 - u))


def cheapest_path(costs, allowed):
    n, m = len(costs), len(costs[0])
    above = [0.0] + [math.inf] * m
    for i in range(n):
        row = [math.inf] * (m + 1)
        for j in range(m):
            if allowed(i, j):
                row[j + 1] = costs[i][j] + min(row[j], above[j], above[j + 1])
        above = row
    return above[m]


def dtw(a, b, band=None):
    a, b = columns(a), columns(b)
    costs = ((a[:, None] - b[None]) ** 2).sum(axis=2).tolist()
    return math.sqrt(cheapest_path(costs, lambda i, j: in_scope(i, j, len(a), len(b), band)))


def lbs(a, b, size, band):
    a, b = columns(a), columns(b)
    rows, cols = ([range(len(x))[at : at + size] for at in range(0, len(x), size)] for x in (a, b))

    def cost(r, c):
        gap = np.maximum(a[r].min(0) - b[c].max(0), b[c].min(0) - a[r].max(0)).clip(0)
        return min(len(r), len(c)) * (gap**2).sum()

    def allowed(i, j):
        return any(in_scope(r, c, len(a), len(b), band) for r in rows[i] for c in cols[j])

    return math.sqrt(cheapest_path([[cost(r, c) for c in cols] for r in rows], allowed))


def window_costs(x, template, band, normalize):
    """Return each window's squared DTW distance and scale, warping all windows side by side."""
    m = len(template)
    w, q = engine.windows(x, m), engine.windows(template, m)
    scales, barred = np.ones(len(w)), False
    if not engine.flat(q).all():
        scales = np.sqrt(engine.energies(w) / engine.energies(q))
        barred = engine.flat(w).all(axis=1) & normalize
    if normalize:
        w, q = engine.znormalised(w), engine.znormalised(q)
    far = np.full(len(w), np.inf)
    cells = {(-1, -1): np.zeros(len(w))}
    for i in range(m):
        for j in range(max(i - band, 0), min(i + band + 1, m)):
            before = [cells.get(cell, far) for cell in ((i - 1, j), (i, j - 1), (i - 1, j - 1))]
            cost = ((w[:, :, i] - q[0, :, j]) ** 2).sum(axis=1).astype(float)
            cells[i, j] = cost + np.min(before, axis=0)
    return np.where(barred, np.nan, cells[m - 1, m - 1]), scales


def occurrences(candidates, length, settle, cooldown, needs_failure=True, fresh=(), wait=None):
    """Pick from `{end: (cost, start, extra wait)}` the `(start, end, cost)` to report.

    The ends in `fresh` count as following a failure. `wait(held, now, earliest start)` puts off a
    report that has fallen due.
    """
    found, held = [], None
    for now in range(1, length + 1):
        if now in candidates:
            cost, start, extra = candidates[now]
            clear = not found or start > found[-1][0] + cooldown
            if held:
                wanted = cost < held[2]
            else:
                since = range(found[-1][1] if found else 0, now)
                failed = any(end not in candidates or end + 1 in fresh for end in since)
                wanted = failed or not needs_failure
            if clear and wanted:
                held, due = (start, now, cost), now + settle + extra
        if held and due == now and wait:
            due += wait(held, now, found[-1][0] + cooldown + 1 if found else 0)
        if held and due == now:
            found.append(held)
            held = None
    return found + [held] * bool(held)


def spring(x, template, limit, settle, cooldown):
    """Warp from every start on its own, with no column shared between starts."""
    x, template = columns(x), columns(template)
    m, alignments, found, held, passed = len(template), {}, [], None, set()
    for now, point in enumerate(x):
        costs = ((point - template) ** 2).sum(axis=1).tolist()
        alignments[now] = [0.0] + [math.inf] * m
        for start, above in alignments.items():
            row = alignments[start] = [math.inf] * (m + 1)
            for j in range(m):
                row[j + 1] = costs[j] + min(row[j], above[j], above[j + 1])
        if not np.isfinite(point).all():
            alignments = {}
        best = [
            min(((row[j], -start) for start, row in alignments.items()), default=(math.inf, 0))
            for j in range(1, m + 1)
        ]
        cost, start, end = best[-1][0], -best[-1][1], now + 1
        if cost <= limit:
            passed.add(end)
            clear = not found or start > found[-1][0] + cooldown
            failed = not found or not passed.issuperset(range(found[-1][1], end))
            if clear and (cost < held[2] if held else failed):
                held = (start, end, cost)
        settled = held and end >= held[1] + settle
        if settled and not any(cost < held[2] and -start < held[1] for cost, start in best):
            found.append(held)
            # Each cell keeps only its best start, so the others go with the match too.
            for start, row in alignments.items():
                for j in range(1, m + 1):
                    if -best[j - 1][1] < held[1] or start != -best[j - 1][1]:
                        row[j] = math.inf
            held = None
    return found + [held] * bool(held)


def envelope_pairs(a, b, window, epsilon):
    """Return the scale of every pair of windows within the envelope; None if both are flat."""

    def shapes(x):
        for at in range(len(x) - window + 1):
            part = np.asarray(x[at : at + window], float)
            if np.isfinite(part).all():
                reach = np.ptp(part) / 2
                yield at, (part - part.min()) / reach - 1 if reach else part * 0, reach

    theirs = list(shapes(b))
    return {
        (i, j): other_reach / reach if reach else None
        for i, shape, reach in shapes(a)
        for j, other, other_reach in theirs
        if np.abs(shape - other).max() <= epsilon
    }


def copy_error(a, b):
    """Return how far `b` is from a rescaled `a`, as a share of its rise; None if it is no copy."""
    if len(a) != len(b) or not np.isfinite([a, b]).all():
        return None
    if not np.ptp(a):
        return None if np.ptp(b) else 1e-9
    low, high = len(a) - 1 - np.argmin(a[::-1]), len(a) - 1 - np.argmax(a[::-1])
    if b[high] <= b[low]:
        return None
    error = np.abs((b - b[low]) / (b[high] - b[low]) - (a - a[low]) / np.ptp(a)).max()
    return max(error, 1e-9) if error <= 1e-3 else None


# A piece, what its chain covers before it and where that starts, and its widest pair's scale.
Run = namedtuple("Run", "covered a_start b_start before start widest scale")


def envelope_chains(a, b, rate, window, epsilon, max_gap, scale_tolerance, min_length, stride):
    """Map each piece's `(a_start, a_end, b_start, b_end, covered)` to its chain's cover and start.

    With a rate, as on a stream, a chain keeps one scale. Without, each piece keeps its own.
    """
    pairs, ends, chains = envelope_pairs(a, b, window, epsilon), {}, {}
    for j, i in sorted((j, i) for i, j in pairs if i % stride == 0 or i == len(a) - window):
        scale = pairs[i, j]
        alone = Run(window, i, j, 0, j, np.ptp(a[i : i + window]), scale)

        def agrees(run, scale=scale):
            scales = (scale, run.scale)
            return None in scales or max(scales) <= scale_tolerance * min(scales)

        overlaps, gaps = [], []
        for (p, q), run in reversed(ends.items()):
            if 0 < i - p == j - q < window and agrees(run):
                overlaps.append(run._replace(covered=run.covered + i - p))
            elif 0 <= i - p - window <= max_gap and 0 <= j - q - window <= max_gap and agrees(run):
                gaps.append(run._replace(covered=run.covered + window))
        enough = [run for run in overlaps if run.covered >= min_length]
        run = enough[0] if enough else max([alone, *overlaps, *gaps], key=lambda run: run.covered)
        if run is alone:
            earlier = [c for piece, c in chains.items() if piece[1] <= i and piece[3] <= j]
            worth = lambda c: (2 * (c.before + c.covered) + rate * c.start, c.start)  # noqa: E731
            last = max([alone._replace(covered=0), *earlier], key=worth)
            if last.covered and (not rate or agrees(last)):
                run = (last if rate else alone)._replace(
                    covered=window, a_start=i, b_start=j, before=last.before + last.covered
                )
                run = run._replace(start=last.start)
        if alone.widest > run.widest:
            run = run._replace(widest=alone.widest, scale=scale)
        ends[i, j] = run
        if run.covered >= min_length:
            chains[run.a_start, i + window, run.b_start, j + window, run.covered] = run
    return {piece: (run.before + run.covered, run.start) for piece, run in chains.items()}
