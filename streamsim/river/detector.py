"""What the anomaly detectors share."""

from typing import Any, TypeVar

from river import base

from streamsim.online.left_profile import LeftProfile
from streamsim.online.novelty.detector import Novelty
from streamsim.river.features import FeatureSeries

Scorer = TypeVar("Scorer", bound=LeftProfile | Novelty)


class FeatureScorer(FeatureSeries[Scorer], base.AnomalyDetector):
    """Scores a point by its most unusual feature."""

    def score_one(self, x: dict[Any, Any]) -> float:
        """Return the score that `x` gets as the next point, or 0.0 if there is none yet."""
        highest = 0.0
        for follower, value in self._point(x):
            if (score := follower.peek(value)) > highest:
                highest = score
        return highest

    def learn_one(self, x: dict[Any, Any]) -> None:
        for follower, value in self._point_to_learn(x):
            follower.update(value)

    def learn_many(self, X: Any) -> None:
        """Learn a frame's rows, as consecutive points."""
        for follower, values in self._batch_to_learn(X):
            follower.extend(values)
