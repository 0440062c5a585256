"""What the anomaly detectors share."""

from typing import Any, TypeVar

from river import base

from streamsim.online.left_profile import LeftProfile
from streamsim.online.novelty.detector import Novelty
from streamsim.river.features import FeatureSeries, values_of

Scorer = TypeVar("Scorer", bound=LeftProfile | Novelty)


class FeatureScorer(FeatureSeries[Scorer], base.AnomalyDetector):
    """Scores a point by its most unusual feature."""

    _learnt_score = -1.0  # that of the last point learnt; negative if it had none

    def score_one(self, x: dict[Any, Any]) -> float:
        """Return the score of `x` as the next point, or as the one just learnt; 0.0 for none."""
        values = values_of(x, self._followers)
        if self._last_point.is_meant(x, values):
            return max(self._learnt_score, 0.0)
        highest = 0.0
        for follower, value in zip(self._followers.values(), values, strict=True):
            if (score := follower.peek(value)) > highest:
                highest = score
        return highest

    def learn_one(self, x: dict[Any, Any]) -> None:
        highest = -1.0
        for follower, value in self._point_to_learn(x):
            if (score := follower.update(value)) > highest:
                highest = score
        self._learnt_score = highest

    def learn_many(self, X: Any) -> None:
        """Learn a frame's rows, as consecutive points."""
        for follower, values in self._batch_to_learn(X):
            follower.extend(values)
