"""Figures for search over history. Series are `(n_channels, n_timepoints)`, or one-dimensional."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_CHANNELS
from streamsim.validation import as_count, as_floats

_QUIET = "0.6"
_COLOURS = ("C0", "C1", "C2", "C4", "C5", "C6", "C8", "C9")  # red is kept for discords
_DISCORD = "C3"
_MOST_PANELS = 6
_SPACING = 5.0  # between stacked channels, in standard deviations


def best_matches(
    X: ArrayLike, query: ArrayLike, starts: ArrayLike, normalize: bool = True
) -> Figure:
    """Mark the matches in a series, and lay the first six over the query.

    Args:
        X: The series.
        query: The shape that was searched for.
        starts: Where each match starts, best first.
        normalize: Whether matches are z-normalised before they are laid over the query.

    Returns:
        A matplotlib figure.

    Example:
        >>> best_matches([0, 1, 3, 2, 9, 1, 4, 2], [1, 3, 2], starts=[1, 5])
        <Figure size ... with 3 Axes>
    """
    x, wanted = _series(X), _series(query)
    if len(x) != len(wanted):
        raise InputError(f"the query has {len(wanted)} channel(s), but X has {len(x)}")
    length = wanted.shape[1]
    places = _starts(starts, x, length)
    figure, (top,), panels = _layout(1, len(places))
    _draw_series(top, x, length, [(start, _colour(at)) for at, start in enumerate(places)])
    for at, (panel, start) in enumerate(zip(panels, places, strict=False)):
        window = x[:, start : start + length]
        reference = None if normalize else wanted
        panel.plot(_lines(wanted, normalize), color="black", linestyle="--", linewidth=1)
        panel.plot(_lines(window, normalize, reference), color=_colour(at))
        panel.set_title(f"match {at + 1}, at {start:,}", fontsize="medium")
    if panels:
        panels[0].legend(panels[0].lines[:1], ["query"], frameon=False)
    return figure


def distance_profile(X: ArrayLike, distances: ArrayLike, starts: ArrayLike = ()) -> Figure:
    """Show a series above each window's distance to a query, with some matches marked.

    Args:
        X: The series.
        distances: A distance for each window.
        starts: Where the matches to mark start.

    Returns:
        A matplotlib figure.

    Example:
        >>> distance_profile([0, 1, 3, 2, 9], [6, 0, 54], starts=[1])
        <Figure size ... with 2 Axes>
    """
    x = _series(X)
    profile, length = _profile(distances, x)
    highlights = [(start, _colour(at)) for at, start in enumerate(_starts(starts, x, length))]
    figure, (top, below), _ = _layout(2, 0)
    _draw_series(top, x, length, highlights)
    _draw_profile(below, profile, highlights, "distance profile")
    return figure


def matrix_profile(
    X: ArrayLike,
    distances: ArrayLike | Sequence[Floats],
    motifs: Iterable[ArrayLike] = (),
    discords: Iterable[ArrayLike] = (),
    normalize: bool = True,
) -> Figure:
    """Show a series, its matrix profile, and the occurrences of each motif laid together.

    Args:
        X: The series.
        distances: A figure for each window, or the list from `compute_matrix_profile`.
        motifs: The starts of each motif's occurrences, as `StompMotif.fit_predict` gives them.
        discords: Each discord's start, or the positions that `fit_predict` gives for it.
        normalize: Whether occurrences are z-normalised before they are laid together.

    Returns:
        A matplotlib figure.

    Example:
        >>> matrix_profile([1, 5, 2, 9, 1, 5, 3], [1, 65, 34, 33, 1], motifs=[[0, 4]], discords=[1])
        <Figure size ... with 3 Axes>
    """
    x = _series(X)
    profile, length = _profile(distances, x)
    groups = [sorted(set(_starts(motif, x, length))) for motif in motifs]
    odd = [_starts(discord, x, length)[0] for discord in discords]
    highlights = [(start, _colour(at)) for at, group in enumerate(groups) for start in group]
    highlights += [(start, _DISCORD) for start in odd]
    figure, (top, below), panels = _layout(2, len(groups))
    _draw_series(top, x, length, highlights)
    _draw_profile(below, profile, highlights, "matrix profile")
    for rank, start in enumerate(odd, 1):
        place = start, profile[start]
        below.annotate(f"discord {rank}", place, (6, 0), textcoords="offset points", color=_DISCORD)
    for at, (panel, group) in enumerate(zip(panels, groups, strict=False)):
        reference = None if normalize else x[:, group[0] : group[0] + length]
        for start in group:
            lines = _lines(x[:, start : start + length], normalize, reference)
            panel.plot(lines, color=_colour(at), alpha=0.7, linewidth=1)
        panel.set_title(f"motif {at + 1}, {len(group)} times", fontsize="medium")
    return figure


def _colour(rank: int) -> str:
    return _COLOURS[rank % len(_COLOURS)]


def _series(X: ArrayLike) -> Floats:
    x = np.atleast_2d(as_floats(X))
    if x.ndim != 2 or not x.size or len(x) > MAX_CHANNELS:
        raise InputError(f"a series must have the shape (n_channels, n_timepoints), not {x.shape}")
    return np.where(np.isfinite(x), x, np.nan)


def _starts(starts: ArrayLike, x: Floats, length: int) -> list[int]:
    return [as_count(start, "a start", 0, x.shape[1] - length) for start in np.ravel(starts)]


def _profile(distances: Any, x: Floats) -> tuple[Floats, int]:
    """Return one distance for each window, and the windows' length."""
    if len(distances) and np.ndim(distances[0]):
        distances = [found[0] if len(found) else np.nan for found in distances]
    if not 0 < len(distances) < x.shape[1]:
        raise InputError(
            f"got {len(distances)} distances for {x.shape[1]} points; give one for each window, "
            "without the NaNs that a stream yields before its first"
        )
    return as_floats(distances), x.shape[1] - len(distances) + 1


def _lines(x: Floats, normalize: bool, reference: Floats | None = None) -> Floats:
    """Return a column for each channel. Several are scaled like `reference`, and stacked."""
    if len(x) == 1 and not normalize:
        return x.T
    known = np.ma.masked_invalid(x if reference is None else reference)
    levels, spreads = known.mean(axis=1).filled(0), known.std(axis=1).filled(0)
    lines: Floats = (x.T - levels) / np.where(spreads > 0, spreads, 1)
    return lines - _SPACING * np.arange(len(x))


def _layout(wide: int, small: int) -> tuple[Figure, list[Axes], list[Axes]]:
    """Make some full-width axes that share positions, above a row of small ones."""
    small = min(small, _MOST_PANELS)
    rows = wide + bool(small)
    figure = pyplot.figure(figsize=(12, 2.6 * rows), layout="constrained")
    grid = figure.add_gridspec(rows, max(small, 1))
    tracks = [figure.add_subplot(grid[0, :])]
    tracks += [figure.add_subplot(grid[row, :], sharex=tracks[0]) for row in range(1, wide)]
    tracks[-1].set_xlabel("position")
    return figure, tracks, [figure.add_subplot(grid[-1, column]) for column in range(small)]


def _draw_series(axes: Axes, x: Floats, length: int, highlights: list[tuple[int, str]]) -> None:
    lines = _lines(x, normalize=False)
    axes.plot(lines, color=_QUIET, linewidth=0.7)
    for start, colour in highlights:
        span = np.arange(start, start + length)
        axes.plot(span, lines[span], color=colour, linewidth=1.2)
        axes.axvspan(start, span[-1], color=colour, alpha=0.15, linewidth=0)
    axes.margins(x=0)
    axes.set_ylabel("value" if len(x) == 1 else "channel")
    if len(x) > 1:
        axes.set_yticks(-_SPACING * np.arange(len(x)), [str(at + 1) for at in range(len(x))])


def _draw_profile(
    axes: Axes, profile: Floats, highlights: list[tuple[int, str]], label: str
) -> None:
    axes.plot(profile, color="0.25", linewidth=0.7)
    starts = [start for start, _ in highlights]
    axes.scatter(starts, profile[starts], c=[colour for _, colour in highlights], zorder=3)
    axes.margins(x=0, y=0.1)
    axes.set_ylabel(label)
