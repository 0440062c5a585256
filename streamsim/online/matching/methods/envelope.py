"""Envelope matching on a stream: the one method that matches across missing values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.envelope import matching, stitching
from streamsim.kernels.envelope.window_index import REACH
from streamsim.online.arrays import Rows
from streamsim.online.matching.envelope_pattern import MAX_ATOM, EnvelopeOptions, EnvelopePattern
from streamsim.online.matching.method import Layouts, Match, Method, Occurrence
from streamsim.online.matching.template import Template, Threshold

_NO_LOG = (np.zeros(0, stitching.PIECE), np.zeros(1, np.int64))


class Envelope(Method):
    Options = EnvelopeOptions
    windowed = False

    @classmethod
    def resolve(cls, template: Template) -> EnvelopeOptions:
        if template.threshold != Threshold(None, None, normalize=True):
            raise InputError(
                'method "envelope" takes epsilon and min_fraction, '
                "not min_correlation, max_distance or normalize=False"
            )
        pattern, wanted = _pattern_of(template), float(template.options.min_fraction)
        is_flat = np.zeros(template.length)
        is_flat[pattern.starts] = pattern.extents[:, REACH] == 0
        flat = np.count_nonzero(np.convolve(is_flat, np.ones(pattern.window)))
        if 2 * flat >= wanted * (template.length + flat):
            raise InputError(
                f"{flat} of the {template.length} points of template {template.name!r} are flat, "
                "so a constant series would match it: trim it, or raise min_fraction"
            )
        return pattern.options

    @classmethod
    def threshold(cls, template: Template) -> tuple[str, float]:
        return "min_fraction", template.options.min_fraction

    @classmethod
    def limit(cls, template: Template) -> float:
        return 1 - cls.threshold(template)[1]

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        self._patterns = [_pattern_of(template) for template in templates]
        self._layouts = [
            {
                f"{name}{number}": layout
                for name, layout in {
                    "recent": ((1, pattern.window - 1), np.float64),
                    **pattern.state_layouts(),
                }.items()
            }
            for number, pattern in enumerate(self._patterns)
        ]
        self._flat = np.zeros((1, MAX_ATOM + matching.BLOCK))
        self.context = 0
        # The longest span that can reach the fraction, and the wait for the rest of the template.
        self.longest_match = max(
            math.ceil(2 * template.length / template.options.min_fraction) + pattern.max_gap
            for template, pattern in zip(templates, self._patterns, strict=True)
        )

    def row_layouts(self) -> Layouts:
        return {name: layout for layouts in self._layouts for name, layout in layouts.items()}

    def scan(self, runs: Ints, samples: Floats, rows: Rows, ledger: Ledger) -> int:
        for number, pattern in enumerate(self._patterns):
            series: Any = tuple(map(rows.arrays.get, self._layouts[number]))
            waiting = matching.scan(
                runs, samples, series, ledger, number, pattern.arrays, self._flat, _NO_LOG
            )
        return waiting

    def describe(self, template: Template, found: Occurrence) -> Match:
        fields = found.start, found.end, found.cost, None, found.scale, found.offset
        return Match(template.name, *fields, score=1 - found.cost)


def _pattern_of(template: Template) -> EnvelopePattern:
    label, options = f"template {template.name!r}", template.options
    pattern = EnvelopePattern(template.values, label, options, template.length, on_stream=True)
    if (options.min_length or 0) > template.length:
        raise InputError(f"min_length is {options.min_length}, but {label} has {template.length}")
    settings = pattern.settings
    settings["min_scale"], settings["max_scale"] = template.min_scale, template.max_scale
    settings["rate"] = options.min_fraction
    return pattern
