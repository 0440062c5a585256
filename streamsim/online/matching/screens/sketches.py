"""Templates as sketches, for any batch that suits no other screen."""

import itertools
import math

import numpy as np

from streamsim.kernels.core.jit import Floats, Pinned, Records, Singles
from streamsim.kernels.core.windows import ENERGY, MEAN, ORIGIN
from streamsim.kernels.euclidean import matching, screen
from streamsim.kernels.euclidean.exact import Library
from streamsim.online.arrays import aligned_zeros, round_up
from streamsim.online.matching.screens.base import Screen

_SKETCH = Pinned(matching.sketch_template)


def by_sketches(library: Library, limits: Floats) -> Screen:
    channels, groups = len(library.values), _groups(library, limits)
    features = screen.CHANNELS_FROM + channels * (screen.SEGMENTS + 2)
    context = int(groups["length"][-1]) - 1
    width = round_up(context + max(16 * matching.TILE, 2 * context), 8)
    block = (width - context) // matching.TILE * matching.TILE
    work = screen.SketchWork(
        flat=np.zeros((channels, context + block + matching.PADDING)),
        block_size=block,
        prefix=aligned_zeros((channels, 3, width + matching.PADDING)),
        origins=np.zeros(channels),
        notes=aligned_zeros((channels, 4, matching.TILE + 8)),
        sketches=aligned_zeros((features, matching.TILE + 16), np.float32),
        frames=np.zeros((channels, 4)),
    )
    work.sketches[screen.THRESHOLD] = 1
    sketches = aligned_zeros((features, round_up(len(limits) + screen.BUNDLE, 16)), np.float32)
    for number, group in enumerate(groups):
        length = group["length"]
        stretch = length if library.normalize else group["unit"] ** 2
        for index in range(group["first"], group["stop"]):
            work.flat[:, :length] = library.values[:, library.starts[index] :][:, :length]
            _SKETCH.call(work, groups, number, library.normalize)
            sketches[:, index] = _with_threshold(work.sketches[:, 0], limits[index], stretch)
    return matching.scan, work, screen.SketchedTemplates(library, sketches, groups)


def _groups(library: Library, limits: Floats) -> Records:
    lengths, frames = np.diff(library.starts).tolist(), library.frames
    counts = [len(list(same_length)) for _, same_length in itertools.groupby(lengths)]
    groups = np.zeros(len(counts), screen.GROUP)
    first = 0
    for group, count in zip(groups, counts, strict=True):
        length, stop = lengths[first], first + count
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
        finite = [limit for limit in limits[first:stop] if limit < math.inf]
        group["unit"] = math.sqrt(max([sizes.max(), *finite])) or 1.0
        first = stop
    return groups


def _with_threshold(window_sketch: Singles, limit: float, stretch: float) -> Floats:
    sketch = window_sketch.astype(np.float64)
    reach = min(limit / stretch, 1e30) if limit < math.inf else math.inf
    # The last term covers underflow.
    sketch[screen.THRESHOLD] = sketch[screen.NORM] + reach * 0.50001 + 1e-30
    sketch[screen.NORM] = 1
    return sketch
