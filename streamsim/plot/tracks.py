"""What the figures of a series and its windows share."""

from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamsim.errors import InputError
from streamsim.frames.cases import as_case
from streamsim.frames.recording import Recording
from streamsim.kernels.core.jit import Floats
from streamsim.plot.axis import TimeAxis

Highlights = list[tuple[range, str]]  # windows, with their colours

QUIET = "0.6"
_COLOURS = ("C0", "C1", "C2", "C4", "C5", "C6", "C8", "C9")  # red is kept for discords
DISCORD = "C3"
_MOST_PANELS = 6
_SPACING = 5.0  # between stacked channels, in standard deviations


def colour_of(rank: int) -> str:
    return _COLOURS[rank % len(_COLOURS)]


def read(X: Any) -> Recording:
    series = as_case(X)
    if not len(series.values):
        raise InputError("the series has no points")
    return series._replace(values=np.where(np.isfinite(series.values), series.values, np.nan))


def lines_of(x: Floats, normalize: bool, reference: Floats | None = None) -> Floats:
    """Return a column for each channel. Several are scaled like `reference`, and stacked."""
    if len(x) == 1 and not normalize:
        return x.T
    known = np.ma.masked_invalid(x if reference is None else reference)
    levels, spreads = known.mean(axis=1).filled(0), known.std(axis=1).filled(0)
    lines: Floats = (x.T - levels) / np.where(spreads > 0, spreads, 1)
    return lines - _SPACING * np.arange(len(x))


def layout(wide: int, small: int, axis: TimeAxis) -> tuple[Figure, list[Axes], list[Axes]]:
    """Make some full-width axes that share positions, above a row of small ones."""
    small = min(small, _MOST_PANELS)
    rows = wide + bool(small)
    figure = pyplot.figure(figsize=(12, 2.6 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, max(small, 1))
    tracks = [figure.add_subplot(grid[0, :])]
    tracks += [figure.add_subplot(grid[row, :], sharex=tracks[0]) for row in range(1, wide)]
    axis.label(tracks[-1])
    return figure, tracks, [figure.add_subplot(grid[-1, column]) for column in range(small)]


def draw_series(axes: Axes, series: Recording, axis: TimeAxis, highlights: Highlights) -> None:
    lines = lines_of(series.values.T, normalize=False)
    axes.plot(axis.places, lines, color=QUIET, linewidth=0.7)
    for window, colour in highlights:
        span = axis.places[window]
        axes.plot(span, lines[window], color=colour, linewidth=1.2)
        axes.axvspan(span[0], span[-1], color=colour, alpha=0.15, linewidth=0)
    axes.margins(x=0)
    count, names = lines.shape[1], series.channel_names
    axes.set_ylabel("channel" if count > 1 else names[0] if names else "value", parse_math=False)
    if count > 1:
        labels = names or [str(at + 1) for at in range(count)]
        axes.set_yticks(-_SPACING * np.arange(count), labels, parse_math=False)
