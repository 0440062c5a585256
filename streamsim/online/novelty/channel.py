"""The scales that the novelty detector watches, and its state for one channel."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from streamsim.kernels.core.jit import Floats, Records
from streamsim.kernels.novelty import scoring
from streamsim.kernels.novelty.baseline import (
    CENTRED,
    FALL,
    NORMALIZED,
    RAW,
    RISE,
    STILL,
    SUMMARY_PLANES,
    TRACK,
)
from streamsim.kernels.profile.stampi import Profile
from streamsim.online.arrays import aligned_zeros, load_into
from streamsim.online.left_profile import LeftProfile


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
        self._sizes = [(scale.length, points, scale.normalize) for scale in scales]
        profiles = [LeftProfile(*size) for size in self._sizes]
        self.tracks = _tracks(profiles, scales, block, watch_stillness=window is None)
        self._clock = clock = np.zeros(1, scoring.CLOCK)
        clock["block"], clock["history"], clock["outage"] = block, history, points // 2
        clock["warm_up"] = self.warm_up = max(4 * block, int(self.tracks[0]["mature"]) + block)
        # One window has no others to average out its chance peaks, which shrink with its length.
        clock["bar"] = _BAR if window is None else max(3.6 / window**0.5, 0.33)
        clock["sensitivity"], clock["levels_alert"] = sensitivity, window is None
        self._summaries = aligned_zeros((len(self.tracks), SUMMARY_PLANES, history // block))
        self._ring = aligned_zeros((history + SLACK,))
        self._ring[:] = np.nan
        self._stacks = _stacked(profiles)
        scratch = np.zeros((1, 4)), np.zeros(1, np.int64)
        arrays = (*self._own().values(), *scratch, *self._stacks)
        self.state = cast(scoring.State, arrays)

    @property
    def count(self) -> int:
        return int(self._clock["seen"][0])

    def samples(self, start: int, end: int) -> Floats:
        """Return a copy of some retained samples."""
        return self._ring[np.arange(start, end) % len(self._ring)]

    def _own(self) -> dict[str, NDArray[Any]]:
        return {
            "clock": self._clock,
            "tracks": self.tracks,
            "summaries": self._summaries,
            "ring": self._ring,
        }

    def _profiles(self) -> Iterator[LeftProfile]:
        """Yield profiles that work on the stacked arrays, to dump and load those."""
        for index, size in enumerate(self._sizes):
            profile = LeftProfile(*size)
            arrays = (*(stack[index] for stack in self._stacks), profile.arrays[-1])
            profile.arrays = cast(Profile, arrays)
            yield profile

    def dump(self) -> dict[str, NDArray[Any]]:
        """Return the state, with no trace of a sample that was only tried."""
        tracks = self.tracks.copy()
        tracks["tried"] = tracks["value"]
        arrays = self._own() | {"tracks": tracks}
        for index, profile in enumerate(self._profiles()):
            arrays |= {f"{index}.{name}": array for name, array in profile.dump().items()}
        return arrays

    def load(self, stored: dict[str, NDArray[Any]]) -> None:
        """Take on what a channel of the same settings dumped."""
        for name, array in self._own().items():
            load_into(array, stored[name])
        for index, profile in enumerate(self._profiles()):
            profile.load({name: stored[f"{index}.{name}"] for name in profile.dump()})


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


def _stacked(profiles: list[LeftProfile]) -> list[NDArray[Any]]:
    """Stack fresh profiles' arrays, since every array passed to a kernel costs time."""
    cursors, *parts = zip(*(profile.arrays[:-1] for profile in profiles), strict=True)
    shapes = [(len(profiles), *max(array.shape for array in part)) for part in parts]
    zeros = (aligned_zeros(shape, part[0].dtype) for shape, part in zip(shapes, parts, strict=True))
    return [np.stack(cursors), *zeros]
