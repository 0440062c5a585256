"""Turn a whole series into a short string of symbols, and back."""

from abc import ABC, abstractmethod
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.abba import symbols
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.windows import LARGEST_VALUE
from streamsim.locking import locked
from streamsim.online.abba.anchoring import Symbols, join
from streamsim.online.abba.pieces import MAX_SYMBOLS, complete, cut, per_spread, spell
from streamsim.validation import as_count, as_flag, as_real

_BRIDGE_SPREAD = 0.2  # the paper's s
_TRIAL_PIECES = 4096
_MOST_ROUNDS = 30


@locked
class Symbolizer(ABC):
    """Cuts a series into straight pieces, and gives those of like length and increment a symbol.

    Attributes:
        pieces_: The fitted series' `(length, increment)` rows.
        string_: Their symbols, which are named in order of first use, with their `anchors`.
        alphabet_: The symbols, one for each row of `centers_`.
        centers_: Each symbol's mean `(length, increment)`, in the series' units.
        start_: The fitted series' first value.
    """

    def __init__(self, tol: float, scl: float, max_length: int | None, normalize: bool) -> None:
        self.tol = as_real(tol, "tol", 0, LARGEST_VALUE)
        self.scl = as_real(scl, "scl", 0, 1e6)
        self.max_length = max_length
        if max_length is not None:
            self.max_length = as_count(max_length, "max_length", 1, 1 << 60)
        self.normalize = as_flag(normalize, "normalize")

    def fit(self, series: ArrayLike) -> Self:
        """Learn the alphabet from one series. Missing values are bridged by straight lines."""
        x = complete(series)
        per_unit = per_spread(x) if self.normalize else 1.0
        pieces = cut(x, self.tol, per_unit, self.max_length)
        spreads, sizes = np.array([(side.std(), np.abs(side).max()) for side in pieces.T]).T
        # What varies only by rounding must not be blown up to a standard deviation.
        spreads = np.where(spreads > 1e-9 * sizes, spreads, np.where(sizes > 0, sizes, 1.0))
        groups = self._learn(self._scaled(pieces, spreads), len(x))

        self._per_unit, self._spreads = per_unit, spreads
        firsts = np.full(groups.max() + 1, len(groups))
        np.minimum.at(firsts, groups, np.arange(len(groups)))
        self._symbol_of_group = np.argsort(np.argsort(firsts))
        labels = self._symbol_of_group[groups]
        self.centers_ = _means(pieces, labels)
        self.pieces_, self.start_ = pieces, float(x[0])
        self.string_ = Symbols.of(x, pieces, labels, self.centers_, self.tol, per_unit)
        self.alphabet_ = spell(np.arange(len(self.centers_)))
        return self

    def fit_transform(self, series: ArrayLike) -> Symbols:
        """Learn the alphabet from a series, and return the series' string."""
        return self.fit(series).string_

    def transform(self, series: ArrayLike) -> Symbols:
        """Spell another series, in the same units, with the alphabet that `fit` learnt."""
        pieces = self.pieces(x := complete(series))
        labels = self._symbol_of_group[self._assign(self._scaled(pieces, self._spreads))]
        return Symbols.of(x, pieces, labels, self.centers_, self.tol, self._per_unit)

    def pieces(self, series: ArrayLike) -> Floats:
        """Return the `(length, increment)` rows that `transform` would name."""
        self._require_fit()
        return cut(complete(series), self.tol, self._per_unit, self.max_length)

    def inverse_transform(
        self, string: str, start: float | None = None, anchors: ArrayLike | None = None
    ) -> Floats:
        """Draw a string as values.

        Args:
            string: Symbols of this alphabet.
            start: The first value; by default the first anchor's, or else the fitted series'.
            anchors: Those of a string that was stored as plain text. The fitted series' string,
                and any that `transform` returned, need none.
        """
        self._require_fit()
        if anchors is None and isinstance(string, Symbols):
            anchors = string.anchors
        elif anchors is None and isinstance(string, str) and string == self.string_:
            anchors = self.string_.anchors
        values = join(string, self.centers_, anchors)
        if start is not None:
            return values + (as_real(start, "start", -np.inf) - float(values[0]))
        return values + self.start_ if anchors is None else values

    def _scaled(self, pieces: Floats, spreads: Floats) -> Floats:
        # By column, since numpy is slow to broadcast over rows of two.
        return np.column_stack([pieces[:, 0] * self.scl / spreads[0], pieces[:, 1] / spreads[1]])

    def _require_fit(self) -> None:
        if not hasattr(self, "centers_"):
            raise InputError("there is no alphabet yet; call fit or fit_transform first")

    @abstractmethod
    def _learn(self, points: Floats, samples: int) -> Ints:
        """Group scaled pieces. The groups' numbers run from 0 without a hole."""

    @abstractmethod
    def _assign(self, points: Floats) -> Ints:
        """Put scaled pieces in the groups that `_learn` found."""


@locked
class FABBA(Symbolizer):
    """ABBA with groups found by sorting, in about the time that it takes to read the series.

    Args:
        tol: A piece of length L may have a summed squared error of `tol * (L - 1)`.
        alpha: A group's radius, in standard deviations of the lengths and increments.
        scl: The weight of lengths against increments.
        max_length: The longest piece.
        normalize: Whether `tol` is a share of the series' variance, or in its squared units.

    Example:
        >>> fabba = FABBA()
        >>> fabba.fit_transform([0, 2, 4, 6, 0, 2, 4, 6, 0])
        'abab'
        >>> fabba.inverse_transform("ba", start=10)
        array([10.,  4.,  6.,  8., 10.])

    References:
        Chen and Güttel (2022), An efficient aggregation method for the symbolic representation of
        temporal data. ACM TKDD.
    """

    def __init__(
        self,
        tol: float = 0.1,
        alpha: float = 0.5,
        *,
        scl: float = 1.0,
        max_length: int | None = None,
        normalize: bool = True,
    ) -> None:
        super().__init__(tol, scl, max_length, normalize)
        self.alpha = as_real(alpha, "alpha", 0)

    def _learn(self, points: Floats, samples: int) -> Ints:
        leaders = np.empty((min(len(points), MAX_SYMBOLS), 3))
        groups, count = self._aggregate(points, leaders, 0)
        if groups.min() == symbols.NO_SYMBOL:
            raise InputError(f"there would be over {MAX_SYMBOLS:,} symbols; raise alpha")
        self._leaders = leaders[:count].copy()
        return groups

    def _assign(self, points: Floats) -> Ints:
        groups, _ = self._aggregate(points, self._leaders.copy(), len(self._leaders))
        if (unclaimed := groups == symbols.NO_SYMBOL).any():
            centers = self._scaled(self.centers_[self._symbol_of_group], self._spreads)
            groups[unclaimed] = _nearest(points[unclaimed], centers)
        return groups

    def _aggregate(self, points: Floats, leaders: Floats, count: int) -> tuple[Ints, int]:
        norms = np.sqrt(points[:, 0] ** 2 + points[:, 1] ** 2).round(symbols.NORM_DIGITS)
        # Of a rise and its mirror image, the fall comes first: a stable sort takes far longer.
        order = np.argsort(norms + (points[:, 1] > 0) * 0.5 * 10.0**-symbols.NORM_DIGITS)
        groups, points = np.empty(len(points), np.int64), np.column_stack([*points.T, norms])
        return groups, symbols.aggregate(points, order, self.alpha, leaders, count, groups)


@locked
class ABBA(Symbolizer):
    """Spell a series as symbols, each of which stands for a group of similar straight pieces.

    The groups come from k-means, with the smallest k that makes them as tight as `tol` demands.

    Args:
        tol: A piece of length L may have a summed squared error of `tol * (L - 1)`.
        max_k: The largest alphabet. A long series usually reaches it.
        scl: The weight of lengths against increments.
        max_length: The longest piece.
        normalize: Whether `tol` is a share of the series' variance, or in its squared units.

    Example:
        >>> ABBA().fit_transform([0, 2, 4, 6, 0, 2, 4, 6, 0])
        'abab'

    References:
        Elsworth and Güttel (2020), ABBA: adaptive Brownian bridge-based symbolic aggregation of
        time series. Data Mining and Knowledge Discovery 34.
    """

    def __init__(
        self,
        tol: float = 0.1,
        *,
        max_k: int = 52,
        scl: float = 1.0,
        max_length: int | None = None,
        normalize: bool = True,
    ) -> None:
        super().__init__(tol, scl, max_length, normalize)
        self.max_k = as_count(max_k, "max_k", 1, 1024)

    def _learn(self, points: Floats, samples: int) -> Ints:
        count = len(points)
        bound = 6 * (samples - count) / (samples * count) * self.tol / _BRIDGE_SPREAD**2
        # For a few pieces the paper's bound passes 1, and would give them all one symbol.
        bound, centers = min(bound, self.tol), points[:1].round(9)
        if count > _TRIAL_PIECES:
            trial = np.random.default_rng(0).choice(points, _TRIAL_PIECES, replace=False)
            centers = self._grow(trial.round(9), centers, bound)
        self._centers = self._grow(points.round(9), centers, bound)
        return self._assign(points)

    def _assign(self, points: Floats) -> Ints:
        # Rounded, so that a change of units cannot tip a tie.
        return _nearest(points.round(9), self._centers)

    def _grow(self, points: Floats, centers: Floats, bound: float) -> Floats:
        """Split the loosest group and settle again, until every variance is within the bound."""
        for _ in range(2 * self.max_k):
            centers, groups = _settle(points, centers)
            variances = _means((points - centers[groups]) ** 2, groups)
            loosest, axis = divmod(int(variances.argmax()), 2)
            if variances.max() <= max(bound, 1e-16) or len(centers) >= self.max_k:
                return centers
            centers = np.vstack([centers, centers[loosest]])
            centers[[loosest, -1], axis] += np.sqrt(variances.max()) * np.array([-0.5, 0.5])
        return _settle(points, centers)[0]


def _settle(points: Floats, centers: Floats) -> tuple[Floats, Ints]:
    """Run Lloyd's k-means from given centres, dropping any that lose all their points."""
    groups = _nearest(points, centers)
    for _ in range(_MOST_ROUNDS if len(points) <= _TRIAL_PIECES else 5):
        centers, before = _means(points, groups), groups
        groups = _nearest(points, centers)
        if np.array_equal(groups, before):
            break
    used = np.bincount(groups, minlength=len(centers)) > 0
    return centers[used], (used.cumsum() - 1)[groups]


def _nearest(points: Floats, centers: Floats) -> Ints:
    from scipy.cluster.vq import vq

    groups: Ints = vq(points, centers, check_finite=False)[0]
    return groups


def _means(points: Floats, groups: Ints) -> Floats:
    """Return the mean of each group that has points."""
    sizes = np.bincount(groups)
    sums = np.column_stack([np.bincount(groups, side) for side in points.T])
    means: Floats = sums[sizes > 0] / sizes[sizes > 0, None]
    return means
