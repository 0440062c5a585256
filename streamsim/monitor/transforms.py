"""What a rule watches in place of a series' own values: their differences, rate or logarithm."""

from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.time import transforms
from streamsim.monitor.migrations import Versioned
from streamsim.online.arrays import Rows


def checked_transform(name: Any) -> str | None:
    if name is None or (isinstance(name, str) and name in transforms.NAMES):
        return name
    raise InputError(f"transform must be one of {', '.join(transforms.NAMES)}, not {name!r:.80}")


class Transform(Versioned):
    """Gives one sample for each that it takes, so positions and times stay the series' own."""

    def __init__(self, name: str, channels: int) -> None:
        self._code = transforms.NAMES.index(name)
        self.rows = Rows(previous=((channels,), transforms.PREVIOUS))

    def reset(self, rows: list[int], count: int) -> None:
        self.rows.grow(count)
        self.rows["previous"][rows] = np.nan

    def apply(self, runs: Ints, samples: Floats) -> Floats:
        transformed = np.empty((len(samples), runs.item(-1)))
        transforms.apply(self._code, runs, samples, self.rows["previous"], transformed)
        return transformed
