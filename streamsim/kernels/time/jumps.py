"""What counts as a jump in a series' times, and when one is believed: for the clock and files."""

from typing import Any

from streamsim.kernels.core.jit import inline

JUMP_SPACINGS = 100.0
FEWEST_TO_BELIEVE = 4  # points in a row; up to three may be wild

# How long anything is waited for: the first of these to pass ends the wait. Two minutes is how
# long a Kafka producer retries by default.
WAIT_POINTS = 32
WAIT_SECONDS = 120.0


@inline
def is_jump(step: Any, spacing: Any) -> Any:
    """Tell, for numbers or arrays, whether a step is so long that it is a pause or a wild time."""
    return step > JUMP_SPACINGS * spacing


@inline
def is_believed(points: float, seconds: float) -> bool:
    """Tell whether so many points, over so long a time, show where a series' clock really is."""
    return points > WAIT_POINTS or (points >= FEWEST_TO_BELIEVE and seconds >= WAIT_SECONDS)
