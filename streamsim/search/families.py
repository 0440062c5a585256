"""Motifs of unknown length that occur an unknown number of times.

A *family* is a window and its best matches, down to where their correlation falls most sharply.
A shape that really repeats has such a fall, and one that is too short or too long for what
repeats has less of it. Families are sought in a coarse copy of the series, and then placed exactly.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.profile.table import BASE, MEAN, MISSING, SAMPLE, WEIGHT, Metric, Windows
from streamsim.online.matching.template import correlation_of
from streamsim.online.sliding import Slider
from streamsim.online.top_k import lowest
from streamsim.online.window_table import left_out, tabulate
from streamsim.search.motif_sets import Motif
from streamsim.search.passes import Passes

LONGEST, PER_OCTAVE = 1 << 14, 3  # the lengths to try, where none is given

_COARSE_LENGTH = 32  # a coarse window has from this many points to twice as many
_SEEDS = 100  # windows tried at each length
_STRETCH = 1 << 14  # coarse points; a seed is a window with a close match within its own stretch
_MOST_HELD = 1 << 23  # correlations at once
_SHARPNESS = 6  # correlations count to this power, so that a fall from 0.95 outweighs one from 0.6
_CHANCE, _MOST_CHANCE = 1.5, 0.7  # a correlation under so many times the typical one is no match
_EXACT = 1 - 1e-9  # the correlation of an exact repeat, less rounding
_INSIDE, _APART = 0.75, 0.25  # shares of a family's points that lie in another's


class _Family(NamedTuple):
    length: int
    starts: Ints  # the seed's first
    strength: float


class _Families:
    """Some families, with all their occurrences side by side."""

    def __init__(self, families: list[_Family], points: int) -> None:
        self.lengths = np.array([family.length for family in families])
        self.sizes = np.array([len(family.starts) for family in families])
        self._owners = np.arange(len(families)).repeat(self.sizes)
        self._starts = np.concatenate([family.starts for family in families])
        self._ends = np.minimum(self._starts + self.lengths[self._owners], points)

    def windows_in(self, covered: Ints) -> Floats:
        """Return how many of each family's occurrences lie on the covered points, in fractions."""
        before = np.append(0, covered.cumsum())
        counts = np.bincount(self._owners, before[self._ends] - before[self._starts])
        return np.asarray(counts / self.lengths)


def best_families(
    x: Floats, lengths: list[int], limits: list[float], run: Passes
) -> Iterator[tuple[Motif, int]]:
    """Yield motifs and their lengths, best first, each mostly apart from those before it.

    `limits` has the largest squared distance to an occurrence, for each length.
    """
    work = 1 / np.maximum(np.array(lengths) // _COARSE_LENGTH, 1)
    work, found = work / work.sum(), list[_Family]()
    for length, limit, done, share in zip(lengths, limits, work.cumsum() - work, work, strict=True):
        found += _families(x, length, correlation_of(limit, len(x) * length), run.part(done, share))
    if not found:
        return
    every, used = _Families(found, x.shape[1]), np.zeros(x.shape[1], np.int64)
    strengths = np.array([family.strength for family in found])
    while (free := (every.windows_in(used) < _APART * every.sizes) & (strengths > 0)).any():
        # Length counts for much in choosing what repeats, and for less in choosing its extent.
        # Or a shape would be given with all the quiet around it, and with the next one too.
        at = int(np.argmax(free * strengths * every.lengths**0.5))
        whole = _cover(np.zeros_like(used), found[at].starts, found[at].length)
        parts = every.windows_in(whole) >= _INSIDE * every.sizes[at]
        parts &= free & (every.lengths <= found[at].length)
        at = int(np.argmax(parts * strengths * every.lengths**0.25))
        length, strengths[at] = found[at].length, 0.0
        motif = _placed(x, found[at], limits[lengths.index(length)])
        _cover(used, found[at].starts, length)
        if len(motif.neighbors):
            yield motif, length


def _cover(points: Ints, starts: Ints, length: int) -> Ints:
    for start in starts.tolist():
        points[start : start + length] = 1
    return points


def _families(x: Floats, length: int, floor: float, run: Passes) -> Iterator[_Family]:
    factor = max(length // _COARSE_LENGTH, 1)
    blocks = x[:, : x.shape[1] // factor * factor].reshape(len(x), -1, factor)
    coarse, window = blocks.mean(axis=2), length // factor
    count = coarse.shape[1] - window + 1
    nearest, begins = np.empty(count), range(0, count, _STRETCH)
    for begin, part in zip(begins, run.part(0, 0.5).each(len(begins)), strict=True):
        stretch = coarse[:, begin : begin + _STRETCH + window - 1]
        nearest[begin : begin + _STRETCH] = part.join(stretch, window, ban_flat=True).nearest()[0]
    seeds = lowest(nearest, _SEEDS, window // 4)
    seeds = seeds[seeds * factor + length <= x.shape[1]]
    table, batch = tabulate(coarse, Metric(window, True), True), max(_MOST_HELD // count, 1)
    for first in range(0, len(seeds), batch):
        some = seeds[first : first + batch]
        for starts, strength in _cut(_correlations(table, window, some), some, window, floor):
            yield _Family(length, starts * factor, strength)
        run.report(0.5 + 0.5 * (first + len(some)) / len(seeds))
    run.report(1.0)


def _correlations(windows: Windows, length: int, seeds: Ints) -> Floats:
    """Return a row for each seed: its correlation with each window, or NaN, and then a gap."""
    table, count = windows.table, windows.stop
    samples = sliding_window_view(table[:, SAMPLE], length, axis=1).transpose(1, 0, 2)
    origins, means, weights = (table[:, plane].T[..., None] for plane in (SAMPLE, MEAN, WEIGHT))
    bases = np.where(table[0, BASE] == MISSING, np.nan, table[0, BASE]) / len(table)

    def terms(which: Ints | slice, last: tuple[Floats | float, Floats | float]) -> Floats:
        """Two more columns put the bases of both windows into the same product."""
        units = (samples[which] - origins[which] - means[which]) * weights[which]
        return np.column_stack([units.reshape(len(units), -1), *np.broadcast_arrays(*last)])

    left = terms(seeds, ((1 - bases[seeds]) * len(table), -len(table))) / len(table)
    rows, step = (
        np.full((len(seeds), count + length), np.nan),
        max(_MOST_HELD // 64 // left.shape[1], 1),
    )
    for first in range(0, count, step):
        part = slice(first, min(first + step, count))
        np.matmul(left, terms(part, (1.0, bases[part])).T, out=rows[:, part])
    return rows


def _cut(
    correlations: Floats, seeds: Ints, length: int, floor: float
) -> Iterator[tuple[Ints, float]]:
    """Yield the starts and the strength of each seed's family, if it has one above the floor."""
    known = correlations[:, ~np.isnan(correlations[0])]
    # Large for a simple shape, such as a slope, which much of any series resembles.
    typical = np.einsum("ij,ij->i", known, known) / known.shape[1]
    chance = np.minimum(_CHANCE * np.sqrt(typical), _MOST_CHANCE).clip(min(floor, _EXACT))
    correlations[np.arange(len(seeds)), seeds] = 2.0  # ahead of its exact repeats
    places = np.flatnonzero(correlations > chance[:, None])
    places = places[lowest(-correlations.ravel()[places], len(places), length - 1, places)]
    owners, starts = np.divmod(places, correlations.shape[1])
    order = np.argsort(owners, kind="stable")
    owners, starts, edges = owners[order], starts[order], np.bincount(owners).cumsum()
    levels = correlations[owners, starts] ** _SHARPNESS
    following = np.roll(levels, -1)
    following[edges - 1] = chance**_SHARPNESS
    begins = np.append(0, edges[:-1])
    falls = (levels - following) * (np.arange(len(levels)) - begins[owners])
    for begin, stop, scale in zip(begins.tolist(), edges.tolist(), typical.tolist(), strict=True):
        if (last := begin + int(falls[begin:stop].argmax())) > begin:
            yield starts[begin : last + 1], falls[last] / scale


def _placed(x: Floats, family: _Family, limit: float) -> Motif:
    """Return the seed and as many of its nearest windows as the family has, at full resolution."""
    seed, length = family.starts.item(0), family.length
    if np.isnan(values := x[:, seed : seed + length].copy()).any():
        return Motif(seed, family.starts[:0], np.empty(0))
    slider = Slider(values, True)
    squares = slider.squared_distances(x)
    squares[left_out(x, Metric(length, True))], squares[seed] = np.nan, -1.0
    neighbors = lowest(squares, len(family.starts), length - 1)[1:]
    exact = slider.squared_distances_at(x, neighbors)
    return Motif(seed, neighbors[exact <= limit], exact[exact <= limit])
