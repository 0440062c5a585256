"""Motifs and discords of a whole series, or between two."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.top_k import Flags
from streamsim.kernels.profile.join import Comparison, Criteria
from streamsim.kernels.profile.table import Metric
from streamsim.locking import locked
from streamsim.online.window_table import tabulate
from streamsim.search import motif_sets
from streamsim.search.base import EVERY, SubsequenceSearch, as_how_many, check_long_enough
from streamsim.search.join import Join, Memo, check_size
from streamsim.times import Length
from streamsim.validation import as_flag
from streamsim.workers import OnProgress, reporting, thread_count

_SET_FINDERS = {"k_motifs": motif_sets.tightest_set, "r_motifs": motif_sets.largest_set}


@locked
class StompMotif(SubsequenceSearch):
    """Find repeated shapes and discords exactly, by comparing every window with every other.

    Distances and thresholds are **squared**, as in aeon 1.3. A window with a missing value takes
    no part, and with `normalize` a flat one is never a motif.

    Args:
        length: The number of points in a motif, or a duration such as "2m" if the data has times.
        normalize: Whether to compare z-normalised shapes rather than raw values.
        n_jobs: The number of threads, or -1 for every core. Results do not depend on it.
        progress: Whether a long run shows a bar on a terminal, or a function that is given the
            share of the current pass that is done.

    Example:
        >>> StompMotif(length=3).fit_predict([1, 5, 2, 9, 0, 1, 5, 3])
        ([array([[0, 5]])], [array([1.])])

    References:
        Zhu et al. (2016), Matrix Profile II: exploiting a novel algorithm and GPUs. ICDM.
        Schäfer and Leser (2022), Motiflets. Proceedings of the VLDB Endowment 16(4).
    """

    def __init__(
        self,
        length: Length,
        normalize: bool = False,
        *,
        n_jobs: int = -1,
        progress: bool | OnProgress = True,
    ) -> None:
        super().__init__(length, normalize)
        thread_count(n_jobs)
        self.n_jobs = n_jobs
        self.progress = progress if callable(progress) else as_flag(progress, "progress")

    def _fit(self, X: Floats) -> None:
        self._memo: Memo = {}

    def fit_predict(self, X: ArrayLike, **options: Any) -> tuple[list[Ints], list[Floats]]:
        """Find the motifs within one series. The options are those of `predict`."""
        options["is_self_computation"] = True
        return self.fit(X).predict(self.X_, **options)

    def predict(  # type: ignore[override]
        self,
        X: ArrayLike,
        k: float = 1,
        motif_size: float = 1,
        dist_threshold: float = math.inf,
        allow_trivial_matches: bool = False,
        exclusion_factor: float = 0.5,
        inverse_distance: bool = False,
        motif_extraction_method: str = "k_motifs",
        is_self_computation: bool | None = None,
    ) -> tuple[list[Ints], list[Floats]]:
        """Return the best motifs' positions and squared distances, best first.

        A motif is a window of the fitted series and its neighbours in `X`. Its positions have a
        row `(window, neighbour)` for each neighbour.

        Args:
            X: The series to find neighbours in.
            k: The most motifs to return, or `np.inf`.
            motif_size: The neighbours in a motif: 1 for a pair. Range motifs may have fewer.
            dist_threshold: The largest squared distance to a neighbour; for a discord, the least.
            allow_trivial_matches: Whether results may lie in one another's exclusion zones.
            exclusion_factor: The zone reaches `int(length * exclusion_factor)` to either side.
            inverse_distance: Whether to return discords: the windows whose `motif_size`-th
                nearest neighbour is farthest.
            motif_extraction_method: "k_motifs" ranks sets by their largest pairwise distance,
                "r_motifs" by their number of neighbours within `dist_threshold`.
            is_self_computation: Whether `X` is the fitted series, so no window matches itself.
                By default, whether it has the same values.
        """
        other, size = self._other(X, is_self_computation), as_how_many(motif_size, "motif_size")
        criteria = self._criteria(
            dist_threshold, allow_trivial_matches, exclusion_factor, inverse_distance
        )
        method = motif_extraction_method
        if method not in _SET_FINDERS:
            raise InputError(
                f"motif_extraction_method must be 'k_motifs' or 'r_motifs', not {method!r:.80}"
            )
        if method == "r_motifs" and (criteria.sign < 0 or criteria.limit == math.inf):
            raise InputError("'r_motifs' needs a finite dist_threshold, and no inverse_distance")
        if method == "k_motifs" and size == EVERY:
            raise InputError("motif_size=inf needs motif_extraction_method='r_motifs'")
        return self._predict(other, as_how_many(k, "k"), size, criteria, method)

    def _predict(
        self, X: Floats | None, k: int, size: int, criteria: Criteria, method: str
    ) -> tuple[list[Ints], list[Floats]]:
        with reporting(self.progress) as report:
            if criteria.sign < 0:
                motifs = motif_sets.discords(self._join(X, criteria, report), k, size)
            else:
                join_without = partial(self._join, X, criteria, report, True)
                motifs = motif_sets.best_sets(join_without, k, size, _SET_FINDERS[method])
        return [motif.pairs for motif in motifs], [motif.squares for motif in motifs]

    def compute_matrix_profile(
        self,
        X: ArrayLike,
        motif_size: float = 1,
        dist_threshold: float = math.inf,
        allow_trivial_matches: bool = False,
        exclusion_factor: float = 0.5,
        inverse_distance: bool = False,
        is_self_computation: bool | None = None,
    ) -> tuple[list[Floats], list[Ints]]:
        """Return squared distances and positions of neighbours, for each fitted window.

        The options are those of `predict`, except that `inverse_distance` gives each window's
        farthest neighbours. A window with no neighbour has empty arrays.
        """
        other, size = self._other(X, is_self_computation), as_how_many(motif_size, "motif_size")
        criteria = self._criteria(
            dist_threshold, allow_trivial_matches, exclusion_factor, inverse_distance
        )
        with reporting(self.progress) as report:
            join = self._join(other, criteria, report)
            if size == 1 and criteria.sign > 0:
                squares, neighbors = join.nearest()
                pairs = np.column_stack([np.arange(len(neighbors)), neighbors])
                distances, positions = list(squares[:, None]), list(pairs[:, None])
                for at in np.flatnonzero(np.isnan(motif_sets.within(squares, criteria.limit))):
                    distances[at], positions[at] = squares[:0], pairs[:0]
                return distances, positions
            parts = join.neighborhoods(size, motif_sets.every_motif)
            motifs = [motif for part in parts for motif in part]
        return [motif.squares for motif in motifs], [motif.pairs for motif in motifs]

    def _other(self, X: ArrayLike, is_self_computation: bool | None) -> Floats | None:
        """Return the series to join with, or None for the fitted one."""
        other = self._like_fitted(X)
        check_long_enough(other, self.length)
        itself = same = np.array_equal(other, self.X_, equal_nan=True)
        if is_self_computation is not None:
            itself = as_flag(is_self_computation, "is_self_computation")
        if itself and not same:
            raise InputError(
                f"is_self_computation is true, but X {other.shape} differs from "
                f"the fitted series {self.X_.shape}"
            )
        check_size(self.n_timepoints_ + (0 if itself else other.shape[1]))
        return None if itself else other

    def _join(
        self,
        X: Floats | None,
        criteria: Criteria,
        report: OnProgress,
        ban_flat: bool = False,
        banned: Flags | None = None,
    ) -> Join:
        metric, threads = Metric(self.length, self.normalize), thread_count(self.n_jobs)
        rows = tabulate(self.X_, metric, ban_flat, banned)
        if X is None:
            return Join(Comparison(rows, rows, metric, criteria), threads, report, self._memo)
        job = Comparison(rows, tabulate(X, metric, ban_flat), metric, criteria._replace(zone=-1))
        return Join(job, threads, report, {})
