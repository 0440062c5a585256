"""Envelope matching on a stream: the one method that matches across missing values."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Records
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.core.ring import move_rings
from streamsim.kernels.envelope import matching, stitching
from streamsim.online.arrays import Rows
from streamsim.online.matching.envelope_pattern import EnvelopeOptions, EnvelopePattern
from streamsim.online.matching.method import Layouts, Match, Method, fields_of
from streamsim.online.matching.template import Template, Threshold

_BLOCK = 1024


class Envelope(Method):
    kernel = matching.scan
    Options = EnvelopeOptions
    windowed = False
    varies_in_length = True

    @classmethod
    def resolve(cls, template: Template) -> EnvelopeOptions:
        if template.threshold != Threshold(None, None, normalize=True):
            raise InputError(
                'method "envelope" takes epsilon and min_fraction, '
                "not min_correlation, max_distance or normalize=False"
            )
        pattern = _pattern_of(template)
        is_flat = np.zeros(template.length)
        is_flat[pattern.starts] = pattern.arrays.windows.extents["reach"] == 0
        flat = np.count_nonzero(np.convolve(is_flat, np.ones(pattern.window)))
        if 2 * flat >= pattern.min_fraction * (template.length + flat):
            raise InputError(
                f"{flat} of the {template.length} points of template {template.name!r} are flat, "
                "so a constant series would match it: trim it, or raise min_fraction"
            )
        return EnvelopeOptions(
            *(getattr(pattern, key) for key in EnvelopeOptions.__struct_fields__)
        )

    @classmethod
    def threshold(cls, template: Template) -> tuple[str, float]:
        return "min_fraction", template.resolved_options.min_fraction

    @classmethod
    def limit(cls, template: Template) -> float:
        return 1 - cls.threshold(template)[1]

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        patterns = self._patterns = [_pattern_of(template) for template in templates]
        flat = np.zeros((1, max(pattern.length for pattern in patterns) + _BLOCK))
        log = stitching.PieceLog(np.zeros(0, stitching.PIECE), np.zeros(1, np.int64))
        self.work = [
            matching.EnvelopeWork(flat, _BLOCK, number, pattern.arrays, pattern.original, log)
            for number, pattern in enumerate(patterns)
        ]
        self.context = 0
        # The longest span that can reach the fraction, and the wait for the rest of the template.
        self.longest_match = max(
            math.ceil(2 * pattern.length / pattern.min_fraction) + pattern.max_gap
            for pattern in patterns
        )

    def row_layouts(self) -> Layouts:
        layouts: Layouts = {}
        for number, pattern in enumerate(self._patterns):
            layouts[f"recent{number}"] = (1, pattern.length), np.float64
            layouts |= {f"{name}{number}": each for name, each in pattern.state_layouts.items()}
        return layouts

    def fitted(self, stored: dict[str, Any]) -> dict[str, Any]:
        rings, seen = {}, stored["cursor"]["seen"]
        for number, pattern in enumerate(self._patterns):
            ring = rings[f"recent{number}"] = np.empty((len(seen), 1, pattern.length))
            move_rings(stored[f"recent{number}"], ring, seen)
        return stored | rings

    def bind(self, rows: Rows) -> None:
        names = stitching.ChainState._fields
        self.extra = [
            (rows[f"recent{n}"], stitching.ChainState(*(rows[f"{name}{n}"] for name in names)))
            for n in range(len(self.work))
        ]

    def scan(self, runs: Ints, samples: Floats, rings: Floats, ledger: Ledger) -> int:
        """Go through the batch once for each template, since their arrays differ in shape."""
        for work, (recent, states) in zip(self.work, self.extra, strict=True):
            last = work is self.work[-1]
            waiting: int = self.kernel.call(runs, samples, recent, ledger, work, states, last)
        return waiting

    def describe(self, reports: Records) -> list[Match]:
        matches = []
        fields = fields_of(reports, "template", "start", "end", "cost", "scale", "offset")
        for index, start, end, cost, scale, offset in fields:
            name, uncovered = self.templates[index].name, max(cost, 0.0)  # a copy's is negative
            matches.append(Match(name, start, end, uncovered, None, scale, offset, 1 - uncovered))
        return matches


def _pattern_of(template: Template) -> EnvelopePattern:
    label, options = f"template {template.name!r}", template.options
    pattern = EnvelopePattern(template.values, label, options, template.length, on_stream=True)
    if (options.min_length or 0) > template.length:
        raise InputError(f"min_length is {options.min_length}, but {label} has {template.length}")
    settings = pattern.arrays.settings
    settings["min_scale"], settings["max_scale"] = template.min_scale, template.max_scale
    settings["rate"] = pattern.min_fraction
    return pattern
