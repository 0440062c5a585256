"""What counts as a jump in a series' times, for the monitor's clock and for files alike."""

from typing import Any

from streamsim.kernels.core.jit import inline

JUMP_SPACINGS = 100.0


@inline
def is_jump(step: Any, spacing: Any) -> Any:
    """Tell, for numbers or arrays, whether a step is so long that it is a pause or a wild time."""
    return step > JUMP_SPACINGS * spacing
