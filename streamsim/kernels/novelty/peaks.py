"""How high a quantity usually gets, from the peaks of its latest blocks.

A peak is kept as the top bits of its float32. Such codes sort as their values do, and need no
logarithm, whose last bit depends on the processor. Order statistics of them are moved by no more
than a few ranks by an incident, however large.
"""

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import helper, inline

Codes = NDArray[np.uint16]

BLOCK = 64  # samples
KEPT_BLOCKS = 128

_CODE_BITS = 16
_DROPPED_BITS = 15


@inline
def encode(value: float) -> int:
    """Return the code of a value that is not negative, good to 0.4%."""
    return int(np.float32(min(abs(value), 1e38)).view(np.int32)) >> _DROPPED_BITS


@inline
def decode(code: int) -> float:
    return float(np.int32(code << _DROPPED_BITS).view(np.float32))


@inline
def file_peak(codes: Codes, blocks: int, peak: float) -> None:
    """Keep the peak of the block that follows `blocks` others."""
    codes[blocks % len(codes)] = encode(peak)


@helper
def usual_peak(codes: Codes, blocks: int, one_in: int, spared: int = 0) -> float:
    """Return the peak that one block in `one_in` exceeds, as if there were `spared` fewer."""
    kept = min(blocks, len(codes))
    code, rank = 0, max(kept - spared, 0) // one_in
    for bit in range(_CODE_BITS - 1, -1, -1):
        trial, reaching = np.uint16(code | 1 << bit), np.int32(0)
        for at in range(kept):
            reaching = np.int32(reaching + (codes[at] >= trial))
        code = int(trial) if reaching > rank else code
    return decode(code)
