"""What the screens share."""

import itertools
from typing import Any

import numpy as np

from streamsim.kernels.core.jit import Floats, Pinned
from streamsim.kernels.euclidean.exact import ExactWork, Library
from streamsim.online.sliding import unit_template

# A kernel from `scan_kernel`, with its `work` and its `extra`.
Screen = tuple[Pinned, Any, Any]


def unit_templates(library: Library) -> list[Floats]:
    spans = itertools.pairwise(library.starts.tolist())
    return [
        unit_template(library.values[:, start:stop], frames)
        for (start, stop), frames in zip(spans, library.frames, strict=True)
    ]


def exact_work(library: Library, block: int) -> ExactWork:
    channels, context = len(library.values), library.starts[-1] - library.starts[-2] - 1
    return ExactWork(np.zeros((channels, context + block)), block, np.zeros((channels, 4)), library)
