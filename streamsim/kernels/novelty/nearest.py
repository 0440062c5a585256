"""The distances from the newest window of a ring to its nearest earlier ones.

The search reads the samples alone, and stops once it has met neighbours close enough to be
ordinary, as in DAMP (Lu et al., 2022).
"""

import math
from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Singles, helper, inline
from streamsim.kernels.core.simd import (
    SINGLE_WIDTH,
    fma,
    keep_first,
    least,
    load,
    maximum,
    minimum,
    not_below,
    splat,
)

_NONE = np.float32(np.inf)
_ALL_LANES = (1 << SINGLE_WIDTH) - 1
_ZERO = np.float32(0.0)


class Distances(NamedTuple):
    """Root mean square differences between two windows."""

    raw: float
    centred: float  # with their means removed
    normalized: float


@inline
def append(ring: Singles, size: int, count: int, value: float) -> None:
    """Write the point that follows `count` others. The ring repeats its start, for whole reads."""
    at = count % size
    ring[at] = value
    if at + size < len(ring):
        ring[at + size] = value


@inline
def _moments(ring: Singles, start: int, length: int) -> tuple[float, float]:
    """Return a window's mean less its first point, and its sum of squared deviations."""
    first, total, squares = float(ring[start]), 0.0, 0.0
    for at in range(1, length):
        rise = float(ring[start + at]) - first
        total += rise
        squares += rise * rise
    return total / length, squares - total * total / length


@helper
def nearest(
    ring: Singles,
    size: int,
    count: int,
    length: int,
    flat: float,
    enough: Distances,
    first_group: int,
) -> tuple[Distances, int]:
    """Return each least distance, or some distance within `enough`, and where to look first next.

    Neighbours are searched in groups of 16, by their lag.
    A window whose deviation is well under `flat` counts as constant. Distances are NaN without a
    whole window and a whole neighbour.
    """
    least_lag = length // 4 + 2
    lags = min(count, size) - length - least_lag + 1
    start = (count - length) % size
    mean, energy = _moments(ring, start, length)
    if lags <= 0 or math.isnan(energy):
        return Distances(np.nan, np.nan, np.nan), 0
    first, slack = ring[start], length * flat * flat
    # Each cost is kept in the form that takes least work for a group.
    enough_raw, enough_centred = length * enough.raw**2, length * enough.centred**2
    wants_normalized = enough.normalized < np.inf
    closeness = max(1 - enough.normalized**2 / 2, -1.0)
    enough_normalized = -closeness * abs(closeness) * (energy + slack)
    raws = centreds = normalizeds = splat(_NONE)
    groups = (lags + SINGLE_WIDTH - 1) // SINGLE_WIDTH
    group = first_group if first_group < groups else 0
    for _ in range(groups):
        wanted = min(lags - group * SINGLE_WIDTH, SINGLE_WIDTH)
        other = start - least_lag - group * SINGLE_WIDTH - wanted + 1
        other += size if other < 0 else 0
        firsts = load(ring, other)
        totals = squares = products = splat(_ZERO)
        for at in range(1, length):
            # Measured from each window's own first point, an offset costs no precision.
            rises = load(ring, other + at) - firsts
            totals += rises
            squares = fma(rises, rises, squares)
            products = fma(rises, ring[start + at] - first, products)
        means = totals * (1 / length)
        if wanted < SINGLE_WIDTH:
            means = keep_first(means, wanted, np.nan)
        energies, shared = squares - totals * means, products - means * (mean * length)
        costs = energies - shared * 2.0 + energy
        gaps = (firsts - first) + (means - mean)
        centreds, raws = minimum(costs, centreds), minimum(costs + gaps * gaps * length, raws)
        if wants_normalized:
            shared += slack
            costs = (0.0 - shared) * (maximum(shared, 0.0 - shared) / (energies + slack))
            normalizeds = minimum(costs, normalizeds)
        unmet = (
            not_below(raws, enough_raw) == _ALL_LANES
            or not_below(centreds, enough_centred) == _ALL_LANES
            or (wants_normalized and not_below(normalizeds, enough_normalized) == _ALL_LANES)
        )
        if not unmet:
            first_group = group
            break
        group = group + 1 if group + 1 < groups else 0
    raw, centred, normalized = float(least(raws)), float(least(centreds)), float(least(normalizeds))
    if raw == np.inf:
        return Distances(np.nan, np.nan, np.nan), 0
    correlation = math.copysign(math.sqrt(abs(normalized) / (energy + slack)), -normalized)
    found = Distances(
        math.sqrt(max(raw, 0.0) / length),
        math.sqrt(max(centred, 0.0) / length),
        math.sqrt(max(2 - 2 * correlation, 0.0)) if wants_normalized else np.nan,
    )
    return found, first_group
