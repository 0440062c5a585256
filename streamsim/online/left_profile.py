"""The state behind every streaming matrix profile."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints, Pinned
from streamsim.kernels.core.simd import WIDTH
from streamsim.kernels.profile import stampi
from streamsim.kernels.profile.groups import pays
from streamsim.kernels.profile.screen import GROUP
from streamsim.kernels.profile.stampi import CURRENT, TRIED, ProfileState
from streamsim.kernels.profile.table import PLANES, SAMPLE
from streamsim.limits import DEFAULT_HISTORY, MAX_CHANNELS, MAX_HISTORY, MAX_WINDOW
from streamsim.locking import locked
from streamsim.online.arrays import aligned_zeros, load_into, round_up
from streamsim.validation import as_count, as_flag, as_point, as_samples

_EXTEND, _ACCEPT, _REBUILD = map(Pinned, (stampi.extend, stampi.accept, stampi.rebuild))
_EXTEND_IN_GROUPS = Pinned(stampi.extend_in_groups)

_SLACK_SHARE, _LEAST_SLACK = 1 / 8, 64  # room beyond the history, so that the table seldom slides


def exclusion_zone(window: int) -> int:
    """Return the distance that a window's neighbour must start beyond."""
    return -(-window // 4)


def checked_sizes(window: int, history: int, normalize: bool) -> tuple[int, int, int]:
    """Return the window, the history and the exclusion zone, if a neighbour can exist."""
    window = as_count(window, "window", 2 if normalize else 1, MAX_WINDOW)
    history = as_count(history, "history", 1, MAX_HISTORY)
    exclusion = exclusion_zone(window)
    if history <= window + exclusion:
        raise InputError(
            f"a history of {history} cannot hold two windows of {window}: "
            f"it must be at least {window + exclusion + 1}"
        )
    return window, history, exclusion


@locked
class LeftProfile:
    """Each new window's distance to its nearest earlier one, and nothing else.

    `state` is what the kernels in `streamsim.kernels.profile` take. An `update` that follows a
    `peek` of the same value reuses its work.
    """

    _two_sided = False

    def __init__(
        self,
        window: int,
        history: int = DEFAULT_HISTORY,
        normalize: bool = True,
        *,
        channels: int = 1,
    ) -> None:
        self.normalize = as_flag(normalize, "normalize")
        self.window, self.history, self.exclusion = checked_sizes(window, history, normalize)
        self.channels = channels = as_count(channels, "channels", 1, MAX_CHANNELS)
        slack = max(int(self.history * _SLACK_SHARE), _LEAST_SLACK)
        width = round_up(self.history + slack, WIDTH) + WIDTH
        diagonals = round_up(self.history - self.window - self.exclusion, WIDTH) + WIDTH
        cursors = np.zeros(2, stampi.CURSOR)
        cursors[CURRENT] = (self.window, self.history, self.exclusion, self.normalize, 0, 0, 0, 0)
        self.state = ProfileState(
            cursors,
            aligned_zeros((channels, PLANES, width)),
            aligned_zeros((2, channels, diagonals)),
            np.zeros((2, channels)),
            np.zeros(width, np.int64),
            np.zeros((2 if self._two_sided else 0, width)),
        )
        self._point = np.zeros((1, 1))
        self._distance = np.zeros(1)
        self._neighbor = np.full(1, -1)
        self._tried: tuple[float, float] | None = None

    @property
    def count(self) -> int:
        """How many samples have arrived."""
        cursor = self.state.cursors[CURRENT]
        return int(cursor["dropped"] + cursor["used"])

    def update(self, x: Any) -> float:
        """Take one point. Return the new window's distance to its nearest earlier one, or NaN."""
        if self._tried is not None:
            (tried, distance), self._tried = self._tried, None
            if isinstance(x, float) and x == tried:
                _ACCEPT.call(self.state)
                return distance
        return self._run(x, CURRENT)

    def peek(self, x: Any) -> float:
        """Return what `update(x)` would, and change nothing."""
        reusable = isinstance(x, float) and not self._two_sided
        if reusable and self._tried is not None and x == self._tried[0]:
            return self._tried[1]
        distance = self._run(x, TRIED)
        self._tried = (x, distance) if reusable else None
        return distance

    def _run(self, x: Any, which: int) -> float:
        if isinstance(x, float) and self.channels == 1:
            point = self._point
            point[0, 0] = x
        else:
            point = as_point(x, self.channels)
        distance: float = _EXTEND.call(self.state, which, point, self._distance, self._neighbor)
        return distance

    def extend(self, xs: ArrayLike) -> Floats:
        """Take many points, and return what `update` would have for each."""
        return self.extend_with_neighbors(xs)[0]

    def extend_with_neighbors(self, xs: ArrayLike) -> tuple[Floats, Ints]:
        """As `extend`, and also return where each nearest window starts, or -1."""
        samples = as_samples(xs, self.channels)
        distances, neighbors = np.empty(samples.shape[1]), np.empty(samples.shape[1], np.int64)
        self._tried = None
        rows = len(distances)
        in_groups = rows >= GROUP and pays(self.channels, min(self.count + rows, self.history))
        kernel = _EXTEND_IN_GROUPS if in_groups else _EXTEND
        kernel.call(self.state, CURRENT, samples, distances, neighbors)
        return distances, neighbors

    def __getstate__(self) -> tuple[Any, ...]:
        return self.window, self.history, self.normalize, self.channels, dump_profile(self.state)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        window, history, normalize, channels, stored = state
        LeftProfile.__init__(self, window, history, normalize, channels=channels)
        load_profile(self.state, stored)


def dump_profile(state: ProfileState) -> dict[str, Any]:
    """Return views of the state, less its slack, its padding and what the samples give back."""
    cursor = state.cursors[CURRENT]
    history, length, used, side = (cursor[name] for name in ("history", "length", "used", "side"))
    first, anchors = max(used - history - 1, 0), state.anchors[: cursor["anchors"]]
    return {
        "count": int(cursor["dropped"] + used),
        "samples": state.table[:, SAMPLE, first:used],
        "covariances": state.covariances[side, :, : history - length - cursor["exclusion"]],
        "peaks": state.peaks[side],
        "anchors": anchors[anchors >= first] + cursor["dropped"],
        "keys": state.keys[:, first : max(used + 1 - length, 0)],
    }


def load_profile(state: ProfileState, stored: dict[str, Any]) -> None:
    """Take on what a profile of the same settings dumped."""
    cursor = state.cursors[CURRENT]
    cursor["used"] = used = min(stored["count"], cursor["history"] + 1)
    cursor["dropped"], cursor["anchors"] = stored["count"] - used, len(stored["anchors"])
    load_into(state.anchors[: cursor["anchors"]], stored["anchors"] - cursor["dropped"])
    views = dump_profile(state)
    for name in ("samples", "covariances", "peaks", "keys"):
        load_into(views[name], stored[name])
    _REBUILD.call(state)
