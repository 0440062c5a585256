"""The scales that the novelty detector watches, and its state for one channel."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Ints, Records
from streamsim.kernels.novelty import baseline
from streamsim.kernels.novelty.baseline import CENTRED, FALL, NORMALIZED, RAW, RISE, STILL, TRACK
from streamsim.kernels.novelty.scoring import CLOCK, ChannelState, profile_at
from streamsim.kernels.profile.stampi import ProfileState
from streamsim.online.arrays import aligned_zeros, load_into
from streamsim.online.left_profile import LeftProfile, dump_profile, load_profile


class _Scale(NamedTuple):
    stride: int  # a power of two
    length: int  # in strides
    normalize: bool
    weight: float  # of each of its distances


_SCALES = (
    _Scale(1, 4, False, 1),
    _Scale(2, 8, False, 2),
    _Scale(4, 16, False, 2),
    _Scale(2, 32, True, 3),
    _Scale(4, 32, True, 3),
)
_STILL_SPAN = 32
_LEVEL_SPANS = (16, 4, 1)
_BLOCK = 64
_BAR = 0.5

SLACK = 512  # samples kept beyond the history, so that a batch this long can be explained after it


class Channel:
    """Owns the arrays that `streamsim.kernels.novelty` works on."""

    def __init__(self, window: int | None, history: int, sensitivity: float) -> None:
        scales: Sequence[_Scale] = _SCALES
        if window is not None:
            scales = (_Scale(1, window, False, 2), _Scale(1, window, True, 3))
        block = max(_BLOCK, (window or 0) // 2)
        # All profiles hold as many points, so the coarsest one reaches back over the whole history.
        points = history // max(scale.stride for scale in scales)
        profiles = [LeftProfile(scale.length, points, scale.normalize) for scale in scales]
        self.tracks = tracks = _tracks(profiles, scales, block, watch_stillness=window is None)
        clock = np.zeros(1, CLOCK)
        clock["block"], clock["history"], clock["outage"] = block, history, points // 2
        clock["warm_up"] = self.warm_up = max(4 * block, int(tracks[0]["mature"]) + block)
        # One window has no others to average out its chance peaks, which shrink with its length.
        clock["bar"] = _BAR if window is None else max(3.6 / window**0.5, 0.33)
        clock["sensitivity"], clock["levels_alert"] = sensitivity, window is None
        summaries = aligned_zeros((len(tracks), baseline.SUMMARY_PLANES, history // block))
        ring, scratch = np.full(history + SLACK, np.nan), np.zeros((1, 4))
        neighbor, stacked = np.zeros(1, np.int64), _stacked(profiles)
        self.state = ChannelState(clock, tracks, summaries, ring, scratch, neighbor, stacked)
        self._history, self._scales = history, range(len(scales))

    @property
    def count(self) -> int:
        return int(self.state.clocks["seen"][0])

    def history_until(self, end: int) -> Ints:
        """Return the places in the ring of the history that ends at a recent position."""
        return np.arange(max(end - self._history, 0), end) % len(self.state.ring)

    def dump(self) -> dict[str, Any]:
        """Return the state, with no slack and no trace of a sample that was only tried."""
        state, tracks = self.state, self.tracks.copy()
        tracks["tried"] = tracks["value"]
        return {
            "clock": state.clocks,
            "tracks": tracks,
            "summaries": state.summaries,
            "samples": state.ring[self.history_until(self.count)],
            "profiles": [dump_profile(profile_at(state, scale)) for scale in self._scales],
        }

    def load(self, stored: dict[str, Any]) -> None:
        """Take on what a channel of the same settings dumped."""
        load_into(self.state.clocks, stored["clock"])
        load_into(self.state.tracks, stored["tracks"])
        load_into(self.state.summaries, stored["summaries"])
        self.state.ring[self.history_until(self.count)] = stored["samples"]
        for scale, profile in zip(self._scales, stored["profiles"], strict=True):
            load_profile(profile_at(self.state, scale), profile)


def _tracks(
    profiles: list[LeftProfile], scales: Sequence[_Scale], block: int, watch_stillness: bool
) -> Records:
    plans = []
    for profile, (stride, length, normalize, weight) in zip(profiles, scales, strict=True):
        span = length * stride
        # After a gap, wait until a window can have a neighbour on this side of it.
        unbroken = span + (profile.exclusion + 1) * stride
        mature = (-(-2 * span // block) + 1) * block
        kinds = (NORMALIZED,) if normalize else (RAW, CENTRED)
        plans += [(kind, span, stride, unbroken, mature, weight) for kind in kinds]
    if watch_stillness:
        plans += [(STILL, _STILL_SPAN, 1, _STILL_SPAN, 0, 0)]
    plans += [(kind, span, 1, span, 0, 0) for span in _LEVEL_SPANS for kind in (RISE, FALL)]
    tracks = np.array([(*plan, np.nan, np.nan, 0, 0, 0, 0, 0, 0) for plan in plans], TRACK)
    tracks["weight"] /= tracks["weight"].sum()
    return tracks


def _stacked(profiles: list[LeftProfile]) -> ProfileState:
    cursors, *parts = zip(*(profile.state for profile in profiles), strict=True)
    shapes = [(len(profiles), *max(array.shape for array in part)) for part in parts]
    zeros = (aligned_zeros(shape, part[0].dtype) for shape, part in zip(shapes, parts, strict=True))
    return ProfileState(np.stack(cursors), *zeros)
