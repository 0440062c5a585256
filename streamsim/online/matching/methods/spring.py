"""DTW between each template and stretches of any length, on raw values.

Sakurai, Faloutsos and Yamamuro (2007), Stream monitoring under the time warping distance.
"""

import math
from collections.abc import Sequence

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.dtw import spring
from streamsim.limits import MAX_WINDOW
from streamsim.online.arrays import Rows
from streamsim.online.matching.method import Layouts, Method, MethodOptions
from streamsim.online.matching.template import Template, Threshold
from streamsim.validation import as_count

_DEFAULT_STRETCH = 8
_LEAST_DEFAULT_LENGTH = 1024
_BLOCK = 1024


class SpringOptions(MethodOptions):
    # A monitor keeps this many times and values of each series, to describe a match.
    max_length: int | None = None


class Spring(Method):
    kernel = spring.scan
    Options = SpringOptions
    windowed = False
    varies_in_length = True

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
        starts, values = self.end_to_end()
        records = np.zeros(len(templates), spring.TEMPLATE)
        records["at"], records["length"] = starts, [template.length for template in templates]
        records["max_length"] = [template.resolved_options.max_length for template in templates]
        flat, point = np.zeros((self.channels, _BLOCK)), np.zeros(self.channels)
        self.work = spring.SpringWork(flat, _BLOCK, records, values.T.copy(), point)
        self.context, self.longest_match = 0, int(records["max_length"].max())

    def row_layouts(self) -> Layouts:
        cells, templates = len(self.work.values), len(self.templates)
        return {"cells": ((cells,), spring.CELL), "live": ((templates,), np.int64)}

    def bind(self, rows: Rows) -> None:
        self.extra = spring.SpringState(rows["cells"], rows["live"])
