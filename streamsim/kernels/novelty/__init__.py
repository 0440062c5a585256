"""Novelty scores."""
