"""Euclidean distance between each window and each template."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from streamsim.kernels.core.jit import Floats, Pinned, Records
from streamsim.kernels.core.windows import ENERGY, MEAN, ORIGIN
from streamsim.kernels.euclidean import matching, screen
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.method import Method
from streamsim.online.matching.template import Template

_SKETCH = Pinned(matching.sketch_template)


class Euclidean(Method):
    kernel = matching.scan

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        count, channels = len(templates), self.channels
        features = screen.CHANNELS_FROM + channels * (screen.SEGMENTS + 2)
        width = round_up(self.context + max(16 * matching.TILE, 2 * self.context), 8)
        block = (width - self.context) // matching.TILE * matching.TILE
        self.work = screen.SketchWork(
            flat=np.zeros((channels, self.context + block + matching.PADDING)),
            block_size=block,
            prefix=aligned_zeros((channels, 3, width + matching.PADDING)),
            origins=np.zeros(channels),
            notes=aligned_zeros((channels, 4, matching.TILE + 8)),
            sketches=aligned_zeros((features, matching.TILE + 16), np.float32),
            frames=np.zeros((channels, 4)),
        )
        self.work.sketches[screen.THRESHOLD] = 1

        frames = self.frames()
        sketches = aligned_zeros((features, round_up(count + screen.BUNDLE, 16)), np.float32)
        groups = self._group(frames)
        for index, group in enumerate(groups):
            for number in range(group["first"], group["stop"]):
                sketches[:, number] = self._sketch(templates[number], groups, index)
        self.extra = screen.SketchedTemplates(
            *self.end_to_end(), frames, sketches, groups, self.normalize
        )

    def _group(self, frames: Floats) -> Records:
        by_length = itertools.groupby(self.templates, lambda template: template.length)
        members = [list(same_length) for _, same_length in by_length]
        groups = np.zeros(len(members), screen.GROUP)
        first = 0
        for group, templates in zip(groups, members, strict=True):
            length, stop = templates[0].length, first + len(templates)
            segments = min(length, screen.SEGMENTS)
            edges = np.arange(segments + 1) * length // segments
            group["length"], group["segments"] = length, segments
            group["first"], group["stop"] = first, stop
            group["edges"][: segments + 1] = edges
            group["widths"][:segments] = np.diff(edges)
            group["inverse_roots"][:segments] = np.diff(edges) ** -0.5
            levels = frames[first:stop, :, ORIGIN] + frames[first:stop, :, MEAN]
            group["level"] = levels.mean()
            # No template's sketch may be large, or a window that matches it could overflow.
            sizes = frames[first:stop, :, ENERGY] + length * (levels - levels.mean()) ** 2
            limits = [template.limit for template in templates if template.limit < math.inf]
            group["unit"] = math.sqrt(max([sizes.max(), *limits])) or 1.0
            first = stop
        return groups

    def _sketch(self, template: Template, groups: Records, group: int) -> Floats:
        self.work.flat[:, : template.length] = template.values
        _SKETCH.call(self.work, groups, group, self.normalize)
        sketch: Floats = self.work.sketches[:, 0].astype(np.float64)
        stretch = template.length if self.normalize else groups["unit"][group] ** 2
        reach = min(template.limit / stretch, 1e30) if template.limit < math.inf else math.inf
        # The last term covers underflow.
        sketch[screen.THRESHOLD] = sketch[screen.NORM] + reach * 0.50001 + 1e-30
        sketch[screen.NORM] = 1
        return sketch
