"""`Novelty` as a river anomaly detector."""

from collections.abc import Hashable

from streamsim.online.novelty.detector import Novelty
from streamsim.river.detector import FeatureScorer


class NoveltyDetector(FeatureScorer[Novelty]):
    """Scores how unlike its own past a series is. 1 or more is an alert, whatever the units.

    Args:
        window: Watch only the shapes of this one length.
        sensitivity: 2 alerts on half the evidence.
        history: How many samples to compare shapes with, as in `streamsim.Novelty`.
        on: The feature to follow. By default each feature is a series, and the highest counts.

    Example:
        >>> detector = NoveltyDetector()
        >>> for step in range(500):
        ...     detector.learn_one({"flow": step % 10})
        >>> detector.classify(detector.score_one({"flow": 0}))
        False
        >>> detector.classify(detector.score_one({"flow": 30}))
        True
    """

    def __init__(
        self,
        window: int | None = None,
        sensitivity: float = 1.0,
        history: int | None = None,
        on: Hashable = None,
    ) -> None:
        self.window, self.sensitivity, self.history = window, sensitivity, history
        super().__init__(on)

    def _new_follower(self) -> Novelty:
        return Novelty(self.window, sensitivity=self.sensitivity, history=self.history)

    def classify(self, score: float) -> bool:
        """Say whether a score is an alert."""
        return score >= 1
