"""Send every batch through one of the Euclidean screens, whatever its size."""

from contextlib import contextmanager
from unittest import mock

from streamsim.online.matching.methods import euclidean
from streamsim.online.matching.screens import columns, sketches, spectra

SCREENS = {
    "sketches": sketches.by_sketches,
    "spectra": spectra.by_spectra,
    "columns": columns.by_columns,
}


@contextmanager
def screened_by(screen):
    def build(library, limits):
        usable = library.normalize or screen != "columns"  # raw matching never takes that one
        return SCREENS[screen if usable else "sketches"](library, limits)

    with (
        mock.patch.object(euclidean, "by_sketches", build),
        mock.patch.object(euclidean.Euclidean, "_builder_for", return_value=build),
    ):
        yield
