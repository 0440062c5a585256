"""Figures for search over history.

A series is a frame, whose dates and channel names are shown, or an array whose shorter axis is its
channels.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from streamsim.errors import InputError
from streamsim.frames.recording import Recording
from streamsim.kernels.core.jit import Floats
from streamsim.online.matching.sampled import Sampled, stretched
from streamsim.plot.axis import TimeAxis
from streamsim.plot.results import occurrences_of, profile_of, windows_of
from streamsim.plot.tracks import (
    DISCORD,
    Highlights,
    colour_of,
    draw_series,
    layout,
    lines_of,
    read,
)
from streamsim.search.results import Shape
from streamsim.times import Length


def best_matches(X: Any, query: Any, starts: Any, normalize: bool = True) -> Figure:
    """Mark the matches in a series, and lay the first six over the query.

    Args:
        X: The series.
        query: The shape that was searched for.
        starts: The matches or events, or where each starts, best first.
        normalize: Whether matches are z-normalised before they are laid over the query.

    Returns:
        A matplotlib figure.

    Example:
        >>> best_matches([0, 1, 3, 2, 9, 1, 4, 2], [1, 3, 2], starts=[1, 5])
        <Figure size ... with 3 Axes>
    """
    series = read(X)
    spacing = query.spacing if isinstance(query, Shape) else read(query).spacing
    if isinstance(query, Shape):
        query = Recording(query.values, None, query.template.channel_names)
    x, wanted = series.values.T, read(query).in_order_of(series.channel_names).values.T
    resampled = Sampled(wanted.T, spacing).length_at(series.spacing)
    if len(x) != len(wanted):
        raise InputError(f"the query has {len(wanted)} channel(s), but X has {len(x)}")
    matches, axis = _coloured(windows_of(starts, series, wanted.shape[1])), TimeAxis(series)
    figure, (top,), panels = layout(1, len(matches), axis)
    draw_series(top, series, axis, matches)
    for at, (panel, (window, colour)) in enumerate(zip(panels, matches, strict=False)):
        reference = None if normalize else wanted
        shown = wanted if len(window) == wanted.shape[1] else stretched(wanted.T, resampled).T
        panel.plot(lines_of(shown, normalize), color="black", linestyle="--", linewidth=1)
        panel.plot(lines_of(x[:, window], normalize, reference), color=colour)
        place = ("at " if series.times is None else "at\n") + axis.name(window.start)
        panel.set_title(f"match {at + 1}, {place}", fontsize="medium")
    if panels:
        panels[0].legend(panels[0].lines[:1], ["query"], frameon=False)
    return figure


def distance_profile(
    X: Any, distances: Any, starts: Any = (), *, window: Length | None = None
) -> Figure:
    """Show a series above each window's distance to a query, with some matches marked.

    Args:
        X: The series.
        distances: A distance for each window, or for each point from `DistanceProfile.extend`.
        starts: The matches to mark, or where each starts.
        window: The query's length. It is needed only where the distances do not show it.

    Returns:
        A matplotlib figure.

    Example:
        >>> distance_profile([0, 1, 3, 2, 9], [6, 0, 54], starts=[1])
        <Figure size ... with 2 Axes>
    """
    series = read(X)
    profile, length = profile_of(distances, series, window, is_left=False)
    matches, axis = _coloured(windows_of(starts, series, length)), TimeAxis(series)
    figure, (top, below), _ = layout(2, 0, axis)
    draw_series(top, series, axis, matches)
    _draw_profile(below, profile, axis, matches, "distance profile")
    return figure


def matrix_profile(
    X: Any,
    distances: Any,
    motifs: Iterable[Any] = (),
    discords: Iterable[Any] = (),
    normalize: bool = True,
    *,
    window: Length | None = None,
) -> Figure:
    """Show a series, its matrix profile, and the occurrences of each motif laid together.

    Args:
        X: The series.
        distances: A profile, a `MatrixProfile` or what its `extend` returned, the list from
            `compute_matrix_profile`, or a figure for each window.
        motifs: What `find_motifs`, `MatrixProfile.motifs` or `StompMotif.fit_predict` found, or
            the starts of each motif's occurrences.
        discords: The discords that those find, or each one's start.
        normalize: Whether occurrences are z-normalised before they are laid together.
        window: The windows' length. It is needed only where the distances do not show it.

    Returns:
        A matplotlib figure.

    Example:
        >>> matrix_profile([1, 5, 2, 9, 1, 5, 3], [1, 65, 34, 33, 1], motifs=[[0, 4]], discords=[1])
        <Figure size ... with 3 Axes>
    """
    series = read(X)
    x, axis = series.values.T, TimeAxis(series)
    profile, length = profile_of(distances, series, window, is_left=True)
    groups = [occurrences_of(motif, series, length) for motif in motifs]
    odd = [windows_of(discord, series, length)[0] for discord in discords]
    highlights = [(rows, colour_of(at)) for at, group in enumerate(groups) for rows in group]
    highlights += [(rows, DISCORD) for rows in odd]
    figure, (top, below), panels = layout(2, len(groups), axis)
    draw_series(top, series, axis, highlights)
    _draw_profile(below, profile, axis, highlights, "matrix profile")
    for rank, rows in enumerate(odd, 1):
        place = axis.places[rows.start], profile[min(rows.start, len(profile) - 1)]
        below.annotate(f"discord {rank}", place, (6, 0), textcoords="offset points", color=DISCORD)
    for at, (panel, group) in enumerate(zip(panels, groups, strict=False)):
        reference = None if normalize else x[:, group[0]]
        for rows in group:
            lines = lines_of(x[:, rows], normalize, reference)
            panel.plot(lines, color=colour_of(at), alpha=0.7, linewidth=1)
        panel.set_title(f"motif {at + 1}, {len(group)} times", fontsize="medium")
    return figure


def regimes(X: Any, found: Iterable[Any]) -> Figure:
    """Colour a series by regime, above the typical shapes of the first six that differ.

    Args:
        X: The series.
        found: What `find_regimes` returned for it.

    Returns:
        A matplotlib figure.

    Example:
        >>> from streamsim.search import find_regimes
        >>> series = [0, 1, 2, 3, 4] * 200 + [0, 0, 0, 3, 3, 3] * 200
        >>> regimes(series, find_regimes(series))
        <Figure size ... with 3 Axes>
    """
    series, stretches = read(X), list(found)
    if not all(hasattr(each, "typical") for each in stretches):
        raise InputError(f"expected what find_regimes returns, not {stretches!r:.80}")
    shapes = {each.regime: each.typical for each in reversed(stretches) if each.typical}
    colours = [colour_of(each.regime) for each in stretches]
    highlights = list(zip(windows_of(stretches, series, 1), colours, strict=True))
    figure, (top,), panels = layout(1, len(shapes), axis := TimeAxis(series))
    draw_series(top, series, axis, highlights)
    for panel, number in zip(panels, sorted(shapes), strict=False):
        values = np.atleast_2d(shapes[number].values.T)
        panel.plot(lines_of(values, normalize=False), color=colour_of(number))
        panel.set_title(f"regime {number}", fontsize="medium")
    return figure


def _coloured(windows: list[range]) -> Highlights:
    return [(window, colour_of(rank)) for rank, window in enumerate(windows)]


def _draw_profile(
    axes: Axes, profile: Floats, axis: TimeAxis, highlights: Highlights, label: str
) -> None:
    axes.plot(axis.places[: len(profile)], profile, color="0.25", linewidth=0.7)
    # An elastic match may be shorter than a window, and so start after the last.
    starts = [min(window.start, len(profile) - 1) for window, _ in highlights]
    colours = [colour for _, colour in highlights]
    axes.scatter(axis.places[starts], profile[starts], c=colours, zorder=3)
    axes.margins(x=0, y=0.1)
    axes.set_ylabel(label)
