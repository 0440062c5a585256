"""Templates as spectra, for long runs of samples."""

import itertools

import numpy as np

from streamsim.kernels.core.jit import Floats, Records, Singles
from streamsim.kernels.core.occurrences import NEVER
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import ENERGY, WEIGHT
from streamsim.kernels.euclidean import fft, long_runs
from streamsim.kernels.euclidean.exact import Library
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.screens.base import Screen, exact_work, unit_templates

_SHORTEST_RUN = 1024
_LEAST_BLOCK = 8192
_MOST_BYTES = 128 << 20
_SCORE_SLACK = 1e-5  # for each channel: the rounding of scores in float32
_ROW_SHIFT = 5 * SINGLE_WIDTH  # rows a power of 2 apart would compete for the same cache lines


def _size_for(length: int) -> int:
    """Return the least power of 4, from 256, that is three times a template's length."""
    return max(256, 4 ** (((3 * length - 1).bit_length() + 1) // 2))


def _least_scores(library: Library, limits: Floats) -> Floats:
    """Bound the sum, over the channels, of a match's correlations. Negative ones count as 0."""
    frames = library.frames
    if library.normalize:
        least = np.sign(frames[:, :, WEIGHT]).sum(axis=1) - limits / (2 * np.diff(library.starts))
    else:
        # At a correlation of r, no scale and offset fit more than r² of a template's energy.
        with np.errstate(all="ignore"):
            fitted = 1 - limits[:, None] / frames[:, :, ENERGY] - _SCORE_SLACK
        least = np.sqrt(np.fmax(fitted, 0)).sum(axis=1)
    scores: Floats = np.maximum(least, 0) - _SCORE_SLACK * frames.shape[1]
    return scores


def shortest_run(library: Library, limits: Floats) -> int:
    """Return how many samples make transforms worth their cost, which may be `NEVER`."""
    sizes, channels = list(map(_size_for, np.diff(library.starts).tolist())), len(library.values)
    too_large = channels * (8 * sum(sizes) + 128 * sizes[-1]) > _MOST_BYTES
    # A raw threshold that hardly depends on shape is one of level, which sketches screen well.
    by_level = not library.normalize and _least_scores(library, limits).mean() < channels / 2
    return NEVER if too_large or by_level else max(_SHORTEST_RUN, sizes[-1] // 8)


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


def by_spectra(library: Library, limits: Floats) -> Screen:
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
        _least_scores(library, limits),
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
    return long_runs.scan, exact_work(library, round_up(_LEAST_BLOCK, 2 * spacing)), space
