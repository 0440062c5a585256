"""The nearest neighbours within a growing stretch, and what they say of each way to split it."""

import math
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats, Pinned
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.profile import join
from streamsim.kernels.profile.keys import NO_KEY
from streamsim.kernels.profile.stampi import LEFT, RIGHT
from streamsim.kernels.profile.sweep import Covariances, Diagonals
from streamsim.kernels.profile.table import Metric
from streamsim.kernels.regimes import detrend, splits
from streamsim.online.arrays import aligned_zeros, load_into
from streamsim.online.window_table import tabulate

SPACING = 8  # samples from one possible split to the next

# One short window on the series thinned by each factor, so that no length has to be chosen.
WINDOW, FACTORS = 10, (1, 2, 4)
_EXCLUSION = 3  # a neighbour starts more than this many points away

_METRIC = Metric(WINDOW, True)
_SWEEP = Pinned(join.sweep_part)  # at so short a window, the screen rules out too little


def detrended(samples: Floats) -> Floats:
    """Return `samples[channel]` less their slow movement. The last `REACH` may yet change."""
    out, scratch = np.empty(samples.shape), np.empty((2, samples.shape[1]))
    for channel, line in zip(samples, out, strict=True):
        detrend.detrend(channel, scratch, line)
    return out


class Neighbors:
    """Each channel has profiles of its own. Only their keys are kept: the rest is quick to make."""

    def __init__(self, channels: int, capacity: int) -> None:
        self._keys = [np.zeros((channels, 2, capacity // factor + WIDTH)) for factor in FACTORS]
        self._covered = 0

    def restart(self) -> None:
        """Forget the stretch, so that the next may be any other."""
        self._covered = 0

    def evidence(self, x: Floats) -> Floats:
        """Take the stretch, with whatever it has gained, and return `[channel, row, split]`.

        The rows are those of `splits`, combined over the factors.
        """
        evidence = np.zeros((len(x), 3, x.shape[1] // SPACING + 1))
        for factor, keys in zip(FACTORS, self._keys, strict=True):
            known, windows = _windows(self._covered, factor), _windows(x.shape[1], factor)
            thinned, shift = np.empty((1, x.shape[1] // factor)), -keys.shape[2]
            for channel in range(len(x) if windows else 0):
                if windows > known:
                    detrend.thin(x[channel], factor, thinned[0])
                    _meet(thinned, known, shift, keys[channel])
                scratch = np.zeros((splits.SCRATCH_ROWS, windows + 2), np.int64)
                places = -(WINDOW // 2), SPACING // factor  # a window is where its middle is
                splits.add_evidence(
                    keys[channel], shift, *places, scratch, np.empty(windows), evidence[channel]
                )
        self._covered = x.shape[1]
        evidence[:, splits.SKILL] /= len(FACTORS)
        evidence[:, splits.SHORTFALL :] /= math.sqrt(len(FACTORS))
        return evidence

    def dump(self) -> dict[str, Any]:
        keys = [
            keys[:, :, : _windows(self._covered, factor)]
            for factor, keys in zip(FACTORS, self._keys, strict=True)
        ]
        return {"covered": self._covered, "keys": keys}

    def load(self, stored: dict[str, Any]) -> None:
        self._covered = stored["covered"]
        for own, keys in zip(self.dump()["keys"], stored["keys"], strict=True):
            load_into(own, keys)


def _windows(samples: int, factor: int) -> int:
    return max(samples // factor - WINDOW + 1, 0)


def _meet(x: Floats, known: int, shift: int, keys: Floats) -> None:
    """Have the windows from `known` on meet every earlier one."""
    columns = tabulate(x, _METRIC, ban_flat=False)
    keys[:, known : columns.stop + WIDTH] = NO_KEY
    covariances = aligned_zeros((1, WIDTH - shift))
    _SWEEP.call(
        columns._replace(first=known),
        columns,
        Diagonals(shift, 0, -shift - _EXCLUSION),
        _METRIC,
        Covariances(covariances, covariances, True),
        keys[LEFT, known:],
        keys[RIGHT],
    )
