"""Euclidean distance between each window and each template."""

from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.occurrences import NEVER, Ledger
from streamsim.kernels.core.ring import BEGIN, STOP
from streamsim.kernels.euclidean.exact import Library
from streamsim.online.matching.method import Method
from streamsim.online.matching.screens import columns, spectra
from streamsim.online.matching.screens.base import Screen
from streamsim.online.matching.screens.sketches import by_sketches
from streamsim.online.matching.template import Template

Builder = Callable[[Library, Floats], Screen]  # from the templates and their limits


class Euclidean(Method):
    """Each batch takes the screen that is quickest for the length of its runs.

    All give the same matches. A screen is built, and its kernel compiled, when it is first needed.
    """

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        starts, values = self.end_to_end()
        starts = np.append(starts, values.shape[1])
        self._library = Library(starts, values, self.frames(), self.normalize)
        self._limits = np.array([template.limit for template in templates])
        self._long_run = spectra.shortest_run(self._library, self._limits)
        self._short_run = columns.longest_run(np.diff(starts)) if self.normalize else 0
        self._screens: dict[Builder, Screen] = {}

    def _builder_for(self, runs: Ints) -> Builder:
        if len(runs) == 1:
            usual = runs.item(STOP) - runs.item(BEGIN)
        else:
            usual = (runs[:, STOP] - runs[:, BEGIN]).sum() / max(len(runs), 1)
        if usual >= self._long_run:
            return spectra.by_spectra
        return columns.by_columns if 0 < usual <= self._short_run else by_sketches

    def scan(self, runs: Ints, samples: Floats, rings: Floats, ledger: Ledger) -> int:
        has_choice = self._short_run or samples.size >= self._long_run
        build = self._builder_for(runs) if has_choice else by_sketches
        if build not in self._screens:
            self._screens[build] = build(self._library, self._limits)
        kernel, work, extra = self._screens[build]
        waiting: int = kernel.call(runs, samples, rings, ledger, work, extra, True)
        return waiting

    def load_kernels(self, rings: Floats, ledger: Ledger) -> None:
        nothing = np.empty((0, 3), np.int64), np.empty((self.channels, 0))
        builders = [by_sketches, spectra.by_spectra, columns.by_columns]
        for build in compress(builders, [True, self._long_run < NEVER, self._short_run]):
            kernel, work, extra = build(self._library, self._limits)  # not kept: it may go unused
            kernel.call(*nothing, rings, ledger, work, extra, True)
