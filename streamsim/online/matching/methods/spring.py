"""DTW between each template and stretches of any length, on raw values.

Sakurai, Faloutsos and Yamamuro (2007), Stream monitoring under the time warping distance.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.dtw import spring
from streamsim.limits import MAX_WINDOW
from streamsim.online.arrays import Rows
from streamsim.online.matching.method import Layouts, Method, MethodOptions
from streamsim.online.matching.template import Template, Threshold
from streamsim.validation import as_count

_DEFAULT_STRETCH = 8
_LEAST_DEFAULT_LENGTH = 1024


class SpringOptions(MethodOptions):
    # A monitor keeps this many times and values of each series, to describe a match.
    max_length: int | None = None


class Spring(Method):
    Options = SpringOptions
    windowed = False

    @classmethod
    def resolve(cls, template: Template) -> SpringOptions:
        if template.threshold.max_distance is None:
            raise InputError(
                'method "spring" compares raw values, so it needs max_distance, in the series\' '
                "units"
            )
        if (template.min_scale, template.max_scale) != (0, math.inf):
            raise InputError(
                'method "spring" compares raw values: it has no min_scale or max_scale'
            )
        template.threshold = Threshold(None, template.threshold.max_distance, normalize=False)
        if (chosen := template.options.max_length) is None:
            return SpringOptions(max(_DEFAULT_STRETCH * template.length, _LEAST_DEFAULT_LENGTH))
        return SpringOptions(as_count(chosen, "max_length", 1, _DEFAULT_STRETCH * MAX_WINDOW))

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        records = self._records = np.zeros(len(templates), spring.TEMPLATE)
        records["length"] = [template.length for template in templates]
        records["at"] = np.cumsum(records["length"]) - records["length"]
        records["max_length"] = [template.resolved_options.max_length for template in templates]
        self._values = np.concatenate([template.values.T for template in templates]).copy()
        self._point = np.zeros(self.channels)
        self.context, self.longest_match = 0, int(records["max_length"].max())

    def row_layouts(self) -> Layouts:
        return {
            "cells": ((len(self._values),), spring.CELL),
            "live": ((len(self.templates),), np.int64),
        }

    def scan(self, runs: Ints, samples: Floats, rows: Rows, ledger: Ledger) -> int:
        cells, live = rows.arrays["cells"], rows.arrays["live"]
        return spring.scan(
            runs, samples, cells, live, ledger, self._records, self._values, self._point
        )
