"""The novelty detector."""
