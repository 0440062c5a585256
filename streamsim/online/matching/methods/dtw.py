"""Dynamic time warping, within a band, between each window and each template."""

import math
import sys
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from streamsim.kernels.core.jit import Floats, Ints, Record, Singles
from streamsim.kernels.core.simd import SINGLE_WIDTH
from streamsim.kernels.core.windows import MEAN, ORIGIN, WEIGHT
from streamsim.kernels.dtw import lower_bounds, matching, screen
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.method import Method, MethodOptions
from streamsim.online.matching.template import Template
from streamsim.online.matching.warping_space import warping_space
from streamsim.validation import as_count

MAX_LENGTH = 1 << 16
_BLOCK = 4096  # new samples at once


class DTWOptions(MethodOptions):
    band: int | None = None  # samples by which the alignment may leave the diagonal

    def __post_init__(self) -> None:
        if self.band is not None:
            self.band = as_count(self.band, "band (in samples)", 0, sys.maxsize)


class DTW(Method):
    kernel = matching.scan
    Options = DTWOptions
    # Warping brings wrong shapes closer too. Much stricter would miss a burst a quarter slower.
    default_correlation = 0.96

    @classmethod
    def resolve(cls, template: Template) -> DTWOptions:
        length, band = template.length, template.options.band
        as_count(length, f"the length of DTW template {template.name!r}", 2, MAX_LENGTH)
        return DTWOptions(-(-length // 10) if band is None else band)

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        channels, longest = self.channels, self.longest_match
        rooms = [round_up(template.length, lower_bounds.CHECK_EVERY) for template in templates]
        records = np.zeros(len(templates), screen.TEMPLATE)
        records["at"][1:] = np.cumsum(rooms[:-1])
        frames, values = self.frames(), np.zeros((channels, sum(rooms)))
        rows = np.zeros((channels, 5, sum(rooms)), np.float32)
        rows[:, lower_bounds.ORDERED_LOWS], rows[:, lower_bounds.ORDERED_HIGHS] = -np.inf, np.inf
        order = np.zeros(values.shape, np.int64)
        for template, record, its_frames in zip(templates, records, frames, strict=True):
            span = slice(record["at"], record["at"] + template.length)
            values[:, span], small = self._frame(template, its_frames, record)
            _fill_rows(small, record["band"], rows[:, :, span], order[:, span])
        library = screen.WarpTemplates(records, frames, values, rows, order, self.normalize)

        windows = _BLOCK + SINGLE_WIDTH
        width = round_up(self.context + windows + lower_bounds.STRIP, SINGLE_WIDTH)
        flat, space = np.zeros((channels, width)), warping_space(channels, longest)
        self.work = matching.WarpWork(flat, _BLOCK, np.zeros((channels, 4)), space, library)
        spent, lane_bars = aligned_zeros((2, SINGLE_WIDTH), np.float32)
        layers = aligned_zeros((lower_bounds.LAYERS, longest + 1, SINGLE_WIDTH), np.float32)
        gates = np.zeros(2 * (longest + lower_bounds.STRIP), np.float32)
        bounds = lower_bounds.BoundSpace(spent, lane_bars, layers, gates)
        prefix, (origins, peaks) = aligned_zeros((channels, 3, width)), np.zeros((2, channels))
        singles = aligned_zeros((channels, width), np.float32)
        weights, shifts = aligned_zeros((2, channels, windows), np.float32)
        slacks, bars, sums = aligned_zeros((3, windows), np.float32)
        self.extra = screen.WarpScreen(
            prefix, origins, peaks, singles, weights, shifts, slacks, bars, sums, bounds
        )

    def _frame(self, template: Template, frames: Floats, record: Record) -> tuple[Floats, Floats]:
        """Fill a record, and return the values as the exact sweep and the bounds take them."""
        length = template.length
        record["length"], record["band"] = length, min(template.resolved_options.band, length - 1)
        record["rounding"] = 1 + 1e-5 + (length + self.channels) * 2.0**-21
        shifted = template.values - frames[:, [ORIGIN]]
        if self.normalize:
            record["unit"], record["stretch"] = 1, length
            framed = (shifted - frames[:, [MEAN]]) * frames[:, [WEIGHT]]
            return framed, framed
        reach = math.sqrt(template.limit) if template.limit < math.inf else 0.0
        unit = max(np.abs(shifted).max(), reach, 1e-100)
        record["unit"], record["stretch"] = unit, unit * unit
        return template.values, shifted / unit


def _fill_rows(values: Floats, band: int, rows: Singles, order: Ints) -> None:
    within = sliding_window_view(np.pad(values, ((0, 0), (band, band)), "edge"), 2 * band + 1, 1)
    lows, highs = within.min(axis=2), within.max(axis=2)
    # Where the envelope lies far from the mean, most windows are far outside it.
    centre = values.mean(axis=1, keepdims=True)
    order[...] = np.argsort(np.minimum(centre - lows, highs - centre), kind="stable")
    ordered = (np.take_along_axis(edge, order, axis=1) for edge in (lows, highs))
    rows[...] = np.stack([values, lows, highs, *ordered], axis=1)
