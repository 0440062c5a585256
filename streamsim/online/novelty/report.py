"""What the detector tells of an incident."""

from typing import Literal, NamedTuple

Stage = Literal["opened", "worse", "returned", "recovered", "settled"]
Change = Literal["level", "routine", "shape", "relation"]


class Neighbor(NamedTuple):
    """The closest window from before the one that fired, and from before things went wrong."""

    start: int
    distance: float


class Report(NamedTuple):
    """A page, or the end of an incident. Indexes count the series' samples.

    A page describes the sample that raised it. An end repeats the last page, but its `value` and
    `is_rate` are those that the incident's first channel has now.
    """

    row: int
    end: int  # how many samples had arrived
    stage: Stage
    onset: int  # the first sample that went wrong
    onset_time: float  # NaN without times
    onset_position: int
    score: float
    change: Change
    window: int
    channels: tuple[int, ...]  # those that fired; the figures below are of the first
    value: float
    low: float  # the expected range
    high: float
    is_rate: bool  # the series is a counter, and the figures are its rate
    normalized: bool  # what fired was a z-normalised distance

    @property
    def is_page(self) -> bool:
        return self.stage not in ("recovered", "settled")
