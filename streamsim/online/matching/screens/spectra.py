"""Templates as spectra, for long runs of samples."""

import itertools

import numpy as np

from streamsim.kernels.core.jit import Ints, Records, Singles
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.euclidean import fft, long_runs
from streamsim.kernels.euclidean.exact import Library
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.screens.base import Screen, exact_work, unit_templates

_SHORTEST_RUN = 1024
_LEAST_BLOCK = 8192
_MOST_BYTES = 128 << 20
_ROW_SHIFT = 5 * SINGLE_WIDTH  # rows a power of 2 apart would compete for the same cache lines


def _size_for(length: int) -> int:
    """Return the least power of 4, from 256, that is three times a template's length."""
    return max(256, 4 ** (((3 * length - 1).bit_length() + 1) // 2))


def shortest_run(lengths: Ints, channels: int) -> float:
    """Return how many samples make transforms worth their cost, if their tables are not too big."""
    sizes = [_size_for(length) for length in lengths.tolist()]
    if channels * (8 * sum(sizes) + 128 * sizes[-1]) > _MOST_BYTES:
        return np.inf
    return max(_SHORTEST_RUN, sizes[-1] // 8)


def _bands(lengths: list[int]) -> Records:
    bands, first, at = [], 0, 0
    for size, same_size in itertools.groupby(lengths, _size_for):
        stop = first + len(list(same_size))
        spacing = (size - lengths[stop - 1] + 1) // SINGLE_WIDTH * SINGLE_WIDTH
        bands.append((first, stop, size, lengths[stop - 1], spacing, at))
        first, at = stop, at + (stop - first) * size
    return np.array(bands, long_runs.BAND)


def _complex_rows(*shape: int) -> Singles:
    return aligned_zeros((*shape[:-1], 2, shape[-1] + _ROW_SHIFT), np.float32)


def by_spectra(library: Library) -> Screen:
    channels, units = len(library.values), unit_templates(library)
    bands = _bands([unit.shape[1] for unit in units])
    first, stop, largest, _, spacing, at = bands[-1].tolist()
    twiddles = _complex_rows(2 * largest)
    fft.fill_twiddles(twiddles, largest)
    templates = _complex_rows(channels, at + (stop - first) * largest)
    for first, stop, size, longest, _, at in bands.tolist():
        for column, unit in zip(itertools.count(at, size), units[first:stop]):
            end = column + longest
            templates[:, 0, end - unit.shape[1] : end] = unit / size
            for channel in templates:
                fft.transform(channel, column, size, twiddles)
    space = long_runs.Transforms(
        bands,
        twiddles,
        templates,
        spectra=_complex_rows(channels, largest),
        dots=_complex_rows(channels, largest),
        gains=_complex_rows(channels, largest),
        prefix=aligned_zeros((channels, 2, 3, largest + _ROW_SHIFT)),
        origins=np.zeros((channels, 2)),
        norms=np.zeros((channels, 2)),
        counts=np.zeros(2, np.int64),
        scores=aligned_zeros((largest,), np.float32),
        estimates=aligned_zeros((3, long_runs.STRETCH)),
    )
    return Screen(long_runs.scan, exact_work(library, round_up(_LEAST_BLOCK, 2 * spacing)), space)
