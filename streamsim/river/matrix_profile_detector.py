"""The left matrix profile as a river anomaly detector."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from streamsim.limits import DEFAULT_HISTORY
from streamsim.online.left_profile import LeftProfile, dump_profile
from streamsim.river.detector import FeatureScorer
from streamsim.validation import as_real

_UNKEPT_WINDOWS = 4
_ROUNDING = 1e-6  # of a series' range, for each sample


class MatrixProfileDetector(FeatureScorer[LeftProfile]):
    """Scores a point by the distance from its window to the nearest earlier one.

    Args:
        window: The length of the shapes to compare.
        history: How many of the latest samples to compare with.
        normalize: Whether to compare shapes, whatever their offset and scale, or raw values.
        q: `classify` flags scores over this quantile of the last `history` learnt.
        on: The feature to follow. By default each feature is a series, and the highest counts.

    Example:
        >>> detector = MatrixProfileDetector(window=3)
        >>> for value in [2, 5, 1, 9, 2, 5]:
        ...     detector.learn_one({"flow": value})
        >>> round(detector.score_one({"flow": 1}), 2), round(detector.score_one({"flow": 8}), 2)
        (0.0, 1.73)

    References:
        Yeh et al. (2016), Matrix Profile I: all pairs similarity joins for time series. ICDM.
    """

    def __init__(
        self,
        window: int = 32,
        history: int = DEFAULT_HISTORY,
        normalize: bool = True,
        q: float = 0.999,
        on: Hashable = None,
    ) -> None:
        self.window, self.history, self.normalize = window, history, normalize
        self.q = as_real(q, "q", 0, 1)
        super().__init__(on)
        # The count starts below 0: the first windows have few neighbours, and so high scores.
        self._scores, self._scored = np.zeros(history), -_UNKEPT_WINDOWS * window

    def _new_follower(self) -> LeftProfile:
        return LeftProfile(self.window, self.history, self.normalize)

    def learn_one(self, x: dict[Any, Any]) -> None:
        super().learn_one(x)
        if self._learnt_score >= 0:
            self._scores[max(self._scored, 0) % self.history] = self._learnt_score
            self._scored += 1

    def learn_many(self, X: Any) -> None:
        """Learn a frame's rows, as consecutive points."""
        scores = np.full(len(X), np.nan)
        for follower, values in self._batch_to_learn(X):
            scores = np.fmax(scores, follower.extend(values))
        scores = scores[scores >= 0]
        places = np.arange(self._scored, self._scored + len(scores)).clip(0) % self.history
        self._scores[places[-self.history :]] = scores[-self.history :]
        self._scored += len(scores)

    def classify(self, score: float) -> bool:
        """Say whether a score is among the highest. None is in the first few windows."""
        known = self._scores[: self._scored]
        higher = np.count_nonzero(known > score)
        if self._scored < self.window or higher > (1 - self.q) * len(known):
            return False
        # In a series that repeats exactly, the highest score is the usual one plus rounding errors.
        rounding = _ROUNDING * self.window**0.5 * (1.0 if self.normalize else self._range())
        return bool(np.count_nonzero(known < score - rounding) > len(known) / 2)

    def _range(self) -> float:
        retained = (dump_profile(each.state)["samples"][0] for each in self._followers.values())
        return max(float(np.ptp(known)) if len(known := x[~np.isnan(x)]) else 0.0 for x in retained)
