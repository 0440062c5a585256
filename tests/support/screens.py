"""Send every batch through one of the Euclidean screens, whatever its size."""

from unittest import mock

from streamsim.online.matching.methods.euclidean import Euclidean

SCREENS = ("sketches", "spectra", "columns")


def screened_by(screen):
    def chosen(method, runs, samples):
        usable = method.normalize or screen != "columns"  # raw matching never takes that one
        return getattr(method, f"_{screen}") if usable else method._sketches

    return mock.patch.object(Euclidean, "_screen_for", chosen)
