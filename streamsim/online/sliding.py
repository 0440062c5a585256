"""One template slid along an array, by whichever way is quicker for the array's size."""

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.windows import ENERGY, MEAN, ORIGIN, measure
from streamsim.kernels.euclidean import sliding

DIRECT, _LAY_OUT, _FROM_DOTS = map(Pinned, (sliding.direct, sliding.lay_out, sliding.from_dots))

_SAMPLES_AT_ONCE = 1 << 15  # blocks are transformed in groups that stay in the cache


def unit_template(values: Floats, frames: Floats) -> Floats:
    """Return each channel centred and of norm 1, or as zeros if it is constant."""
    centred = values - frames[:, ORIGIN, None] - frames[:, MEAN, None]
    centred -= centred.mean(axis=1, keepdims=True)
    norms = np.sqrt(frames[:, ENERGY, None])
    return centred / np.where(norms > 0, norms, np.inf)


class Slider:
    """A checked template `(channels, points)`, to compare with C-ordered arrays' windows."""

    def __init__(self, values: Floats, normalize: bool) -> None:
        self.channels, self.length = values.shape
        frames = np.zeros((self.channels, 4))
        measure(values, 0, self.length, frames)
        self.query = sliding.Query(values, frames, np.zeros_like(frames), normalize)

    def squared_distances(self, x: Floats) -> Floats:
        """Return a figure for each window of `x[channel]`, whose missing values are all NaN."""
        count = max(x.shape[1] - self.length + 1, 0)
        # A window costs about `length + 100` directly, and a sample about 64 by transform.
        if count * (self.length + 100) > 64 * x.shape[1] + 500_000:
            return self._overlap_save(x, np.empty(count))
        return self.squared_distances_at(x, np.arange(count))

    def squared_distances_at(self, x: Floats, starts: Ints) -> Floats:
        """Return the two-pass figure for each chosen window."""
        squares = np.empty(len(starts))
        DIRECT.call(x, 0, starts, self.query, squares)
        return squares

    def _overlap_save(self, x: Floats, squares: Floats) -> Floats:
        size = 1 << (min(max(4 * self.length, 256), x.shape[1]) - 1).bit_length()
        spacing = size - self.length + 1
        spectrum = np.fft.rfft(unit_template(self.query.values, self.query.frames), size).conj()
        count = min(max(_SAMPLES_AT_ONCE // (size * self.channels), 1), -(-len(squares) // spacing))
        shape = (count, self.channels)
        prefix = np.empty((*shape, 3, size + 1))
        blocks = sliding.FFTBlocks(prefix, np.empty(shape), np.empty(size), np.empty(size))
        all_shifted, all_spectra = np.empty((*shape, size)), np.empty((count, *spectrum.shape), "D")
        for start in range(0, len(squares), count * spacing):
            part = squares[start : start + count * spacing]
            used = -(-len(part) // spacing)
            shifted, spectra = all_shifted[:used], all_spectra[:used]
            _LAY_OUT.call(x, start, spacing, blocks, shifted)
            np.fft.rfft(shifted, out=spectra)
            spectra *= spectrum
            dots = np.fft.irfft(spectra, out=shifted)
            _FROM_DOTS.call(x, start, blocks, dots, self.query, part)
        return squares
