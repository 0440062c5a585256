"""The shape that every series of a fleet has."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.profile.table import Metric
from streamsim.online.sliding import Slider
from streamsim.online.window_table import left_out
from streamsim.search.passes import Passes, passes
from streamsim.search.results import Consensus, likeness
from streamsim.search.searched import Searched
from streamsim.times import Length
from streamsim.workers import OnProgress

_TIE = 1 + 1e-9


class _Candidate(NamedTuple):
    """A window, and its nearest one in each series."""

    owner: int
    starts: Ints
    squares: Floats


class _Fleet:
    """The series end to end, so that one pass compares a window with all of them."""

    def __init__(self, members: Mapping[Any, Searched], metric: Metric) -> None:
        self.series, self.metric = [member.x for member in members.values()], metric
        gap = np.full((len(self.series[0]), 1), np.nan)
        self._x = np.hstack([part for x in self.series for part in (x, gap)])
        self._begins = np.cumsum([0, *(x.shape[1] + 1 for x in self.series[:-1])])
        self._unusable = left_out(self._x, metric)
        for name, unusable in zip(members, np.split(self._unusable, self._begins[1:]), strict=True):
            if unusable.all():
                raise InputError(
                    f"every window of series {name!r:.80} is flat or has a missing value; "
                    "leave it out"
                )

    def measure(self, owner: int, start: int) -> _Candidate:
        length, normalize = self.metric
        slider = Slider(self.series[owner][:, start : start + length].copy(), normalize)
        squares = slider.squared_distances(self._x)
        squares[self._unusable] = np.inf
        starts = np.array([part.argmin() for part in np.split(squares, self._begins[1:])])
        starts[owner] = start
        exact = slider.squared_distances_at(self._x, starts + self._begins)
        return _Candidate(owner, starts, exact)


def find_consensus(
    fleet: Any,
    window: Length,
    *,
    normalize: bool = True,
    n_jobs: int = -1,
    progress: bool | OnProgress = True,
) -> Consensus:
    """Find the shape that all the series share, exactly.

    It is the window, of any of them, whose nearest match is nearest in the series that has the
    worst. Flat windows take no part.

    Args:
        fleet: A list or a dict of series, which may differ in length. Or an array or a frame
            with a column for each.
        window: The points in the shape, or a duration such as "2m".
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar, or a function that is given the share done.

    Returns:
        The shape, and where each series has it.

    Example:
        >>> fleet = {"a": [1, 2, 0, 9, 4, 5], "b": [0, 8, 4, 3, 1], "c": [7, 6, 5, 0, 9, 5]}
        >>> shared = find_consensus(fleet, 3)
        >>> shared.series, shared.starts
        ('b', {'a': 2, 'b': 0, 'c': 3})

    References:
        Kamgar et al. (2019), Matrix Profile XV: exploiting time series consensus motifs. ICDM.
    """
    members = Searched.fleet(fleet)
    name, timed = max(members.items(), key=lambda each: each[1].spacing is not None)
    length, best = timed.window(window, f"series {name!r:.80}"), None
    for name, member in members.items():
        timed.counterpart(member, length, f"series {name!r:.80}")
    with passes(normalize, n_jobs, progress) as run:
        joined = _Fleet(members, Metric(length, run.normalize))
        for owner, part in enumerate(run.each(len(members))):
            best = _improved(joined, owner, best, part)
            part.report(1.0)
    assert best is not None
    # The farthest match can have the same radius. The more central of the two wins.
    rival = joined.measure(far := int(best.squares.argmax()), best.starts[far])
    if rival.squares.max() <= best.squares.max() * _TIE:
        best = min(best, rival, key=lambda candidate: np.sqrt(candidate.squares).sum())
    name = list(members)[best.owner]
    return Consensus(
        **members[name].cut(best.starts[best.owner], length),
        **likeness(best.squares.max(), len(members[name].x) * length, run.normalize),
        series=name,
        starts={key: members[key].row(at) for key, at in zip(members, best.starts, strict=True)},
        distances=dict(zip(members, np.sqrt(best.squares).tolist(), strict=True)),
    )


def _improved(fleet: _Fleet, owner: int, best: _Candidate | None, run: Passes) -> _Candidate | None:
    """Return the best candidate so far, after ruling out this series' windows join by join."""
    x, length = fleet.series[owner], fleet.metric.length
    bounds = np.zeros(x.shape[1] - length + 1)  # no window's squared radius is under its bound
    hopeful, latest = np.ones(len(bounds), bool), best
    waiting = [other for other in range(len(fleet.series)) if other != owner]
    for done in range(len(waiting)):
        # The series that suited the latest candidate worst is the likeliest to rule windows out.
        other = waiting.pop(0 if latest is None else int(latest.squares[waiting].argmax()))
        # Short gaps are swept too, since starting afresh after one would cost more.
        banned = ~maximum_filter1d(hopeful, length // 8 + 1)
        part = run.part(1 - 0.5**done, 0.5 ** (done + 1))
        join = part.join(x, length, fleet.series[other], ban_flat=True, banned=banned)
        bounds = np.maximum(bounds, join.nearest()[0])
        hopeful &= bounds < _radius(best)
        if hopeful.any():
            start = int(np.where(hopeful, bounds, np.inf).argmin())
            latest, hopeful[start] = fleet.measure(owner, start), False
            best = min(best, latest, key=_radius)
            hopeful &= bounds < _radius(best)
        if not hopeful.any():
            break
    return best


def _radius(candidate: _Candidate | None) -> float:
    return math.inf if candidate is None else float(candidate.squares.max())
