"""Send every batch through one of the Euclidean screens, whatever its size."""

from unittest import mock

from streamsim.online.matching.methods.euclidean import Euclidean

SCREENS = ("sketches", "spectra", "columns")


def screened_by(screen):
    def scan(method, runs, samples, rings, ledger):
        usable = method.normalize or screen != "columns"  # raw matching never takes that one
        chosen = getattr(method, f"_{screen}") if usable else method._sketches
        return chosen.kernel.call(runs, samples, rings, ledger, chosen.work, chosen.extra, True)

    return mock.patch.object(Euclidean, "scan", scan)
