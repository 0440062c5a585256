"""The layout of the novelty detector's settings and state. A fresh row is all zeros."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Ints, Records, Singles
from streamsim.kernels.novelty.counter import COUNTER
from streamsim.kernels.novelty.drift import DRIFT_STATE
from streamsim.kernels.novelty.extremes import EXTREMES_HISTORY, EXTREMES_STATE
from streamsim.kernels.novelty.grain import GRAIN
from streamsim.kernels.novelty.incident import INCIDENT
from streamsim.kernels.novelty.level import LEVEL_STATE, RECENT, TRACKS
from streamsim.kernels.novelty.peaks import KEPT_BLOCKS, Codes
from streamsim.kernels.novelty.relation import VIEWS
from streamsim.kernels.novelty.routine import CALENDAR, ROUTINE_STATE
from streamsim.kernels.novelty.stillness import STILLNESS_STATE
from streamsim.kernels.novelty.verdict import VERDICT

SETTINGS = np.dtype(
    [
        ("sensitivity", "f8"),
        ("least_rise", "f8"),  # `min_change`, or infinite where `direction` leaves rises out
        ("least_fall", "f8"),
        ("has_min_change", "i8"),  # if not, what is negligible follows from the series
        ("sustain_samples", "i8"),
        ("sustain_seconds", "f8"),
        ("warm_up", "i8"),
        ("shape_only", "i8"),  # a fixed window watches nothing else
        ("level_bar", "f8"),  # in usual peaks
        ("range_margin", "f8"),  # as a share of the range
        ("channel_caution", "f8"),  # at this age, leaving the range needs twice the evidence
        ("shape_weight", "f8"),
        ("shape_caution", "f8"),  # likewise, for a shape
        ("shape_block", "i8"),  # a multiple of `BLOCK`
        ("least_past", "i8"),  # samples beyond two windows, before a distance enters the baseline
        ("ring_size", "i8"),
        ("longest_window", "i8"),
    ],
    align=True,
)

SERIES = np.dtype(
    [
        ("seen", "i8"),
        ("stirred", "i8"),  # the first sample of the present run of notable scores, plus 1; or 0
        ("stirred_time", "f8"),
        ("stirred_position", "i8"),
        ("times", "f8", RECENT),
        ("positions", "i8", RECENT),
        ("incident", INCIDENT),
    ],
    align=True,
)

# What every sample touches.
CHANNEL = np.dtype(
    [
        ("seen", "i8"),
        ("unbroken", "i8"),  # samples since the last gap
        ("missed", "i8"),  # missing samples in a row
        ("hushed", "i8"),  # for so many samples, windows hold a change that was excused
        ("usual_interval", "f8"),
        ("origin", "f8"),  # float32 state is measured from here, so an offset costs no precision
        ("floor", "f8"),  # differences in shape under this are trifles
        ("is_normalized", "i8"),  # whether a verdict on shape rests most on a z-normalised distance
        ("fired", "i8"),  # whether the channel has a part in the incident's latest page
        ("component", "f8"),  # scratch space for the relation
        ("shares", "f8", VIEWS),  # of the relation's squared distances
        ("verdict", VERDICT),
        ("counter", COUNTER),
        ("grain", GRAIN),
        ("stillness", STILLNESS_STATE),
        ("extremes", EXTREMES_STATE),
        ("routine", ROUTINE_STATE),
        ("level", LEVEL_STATE),
    ],
    align=True,
)

# What only the end of a block or a slot touches.
HISTORY = np.dtype(
    [
        ("peaks", "u2", (TRACKS, KEPT_BLOCKS)),
        ("extremes", EXTREMES_HISTORY),
        ("drift", DRIFT_STATE),
        ("calendar", CALENDAR),
    ],
    align=True,
)


class State(NamedTuple):
    """After the first two, each array has a row for each series. Unused parts have size 0."""

    settings: Records  # one SETTINGS
    scales: Records  # SCALE [scale]
    series: Records  # SERIES [row]
    channels: Records  # CHANNEL [row, channel]
    histories: Records  # HISTORY [row, channel]
    scale_states: Records  # SCALE_STATE [row, channel, scale]
    shape_peaks: Codes  # [row, channel, scale, kind, block]
    rings: Singles  # [row, channel, ring, point]
    block_times: Floats  # [row, block]: the time of each block's first sample that has one
    time_offsets: Singles  # [row, sample]: from those
    block_positions: Ints  # likewise, for positions
    position_offsets: NDArray[np.uint8]
    relations: Records  # RELATION_STATE [row, view]
    matrices: Floats  # [row, view, COVARIANCE or INVERSE, channel, channel]
