"""Figures of what the functions of `streamsim.search` find."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from streamsim.errors import InputError
from streamsim.frames.recording import Recording
from streamsim.plot.axis import TimeAxis
from streamsim.plot.results import rows_from, windows_of
from streamsim.plot.tracks import DISCORD, QUIET, colour_of, draw_series, layout, lines_of, read
from streamsim.search.results import Chain, Consensus, Discord, Motif, Shape, Snippet
from streamsim.search.searched import Searched

_MOST_TRACKS, _MOST_OVERLAID = 8, 100


def shapes(X: Any, found: Iterable[Shape], normalize: bool = True) -> Figure:
    """Mark motifs, discords, chains or snippets in their series, with the first six below it.

    A motif's occurrences are laid together, and a chain's go from dark to light. A snippet's
    colour marks the stretches that it stands for.

    Args:
        X: The series.
        found: Results of `find_motifs`, `find_discords`, `find_chains`, `find_snippets` or
            `find_matches`, in any mix and of any lengths.
        normalize: Whether windows are z-normalised before they are laid together.

    Returns:
        A matplotlib figure.

    Example:
        >>> from streamsim.search import find_motifs
        >>> x = [2, 5, 1, 9, 0, 4, 10, 2]
        >>> shapes(x, find_motifs(x, 3, k=1))
        <Figure size ... with 2 Axes>
    """
    series, results = read(X), list(found)
    axis, ranks = TimeAxis(series), dict[type, int]()
    figure, (top,), panels = layout(1, len(results), axis)
    draw_series(top, series, axis, [])
    whole = lines_of(series.values.T, normalize=False)
    for at, shape in enumerate(results):
        colour = DISCORD if isinstance(shape, Discord) else colour_of(at)
        windows, channels = windows_of(shape, series, shape.window), _columns(shape, series)
        for rows in windows:
            top.plot(axis.places[rows], whole[rows][:, channels], color=colour, linewidth=1.2)
        spans = [(rows.start, rows.stop) for rows in windows]
        for first, stop in shape.stretches if isinstance(shape, Snippet) else spans:
            top.axvspan(*axis.places[[first, stop - 1]], color=colour, alpha=0.15, linewidth=0)
        ranks[type(shape)] = rank = ranks.get(type(shape), 0) + 1
        if at < len(panels):
            x, shown = series.values.T[channels], windows[:_MOST_OVERLAID]
            for rows, age in zip(shown, np.linspace(0, 0.9, len(shown)), strict=True):
                lines = lines_of(x[:, rows], normalize, None if normalize else x[:, shown[0]])
                shade = colormaps["viridis"](age) if isinstance(shape, Chain) else colour
                panels[at].plot(lines, color=shade, alpha=0.7, linewidth=1)
            panels[at].set_title(_title(shape, rank, series), fontsize="medium", parse_math=False)
    return figure


def consensus(fleet: Any, found: Consensus, normalize: bool = True) -> Figure:
    """Mark a shared shape in the first eight series of a fleet, and lay all its matches together.

    Args:
        fleet: The series, as `find_consensus` took them.
        found: What it returned.
        normalize: Whether matches are z-normalised before they are laid together.

    Returns:
        A matplotlib figure.

    Example:
        >>> from streamsim.search import find_consensus
        >>> fleet = [[1, 2, 0, 9, 4], [0, 9, 4, 3, 1]]
        >>> consensus(fleet, find_consensus(fleet, 3))
        <Figure size ... with 3 Axes>
    """
    members = {name: read(member.recording) for name, member in Searched.fleet(fleet).items()}
    if members.keys() != found.starts.keys():
        raise InputError("these are not the series that the consensus was found in")
    count, first = min(len(members), _MOST_TRACKS), next(iter(members.values()))
    figure, tracks, (panel,) = layout(count, 1, TimeAxis(first))
    figure.set_figheight(1.4 * (count + 2))
    reference = None if normalize else np.atleast_2d(found.values.T)
    for at, (name, series) in enumerate(members.items()):
        rows = rows_from(found.starts[name], series, found.window)
        if at < count:
            draw_series(tracks[at], series, TimeAxis(series), [(rows, colour_of(at))])
            tracks[at].set_ylabel(str(name), parse_math=False)
        lines = lines_of(series.values.T[:, rows], normalize, reference)
        panel.plot(lines, color=colour_of(at) if at < count else QUIET, alpha=0.7, linewidth=1)
    panel.set_title(f"the shape in all {len(members):,} series", fontsize="medium")
    return figure


def _columns(shape: Shape, series: Recording) -> list[int]:
    known: list[str | int] = [*series.channel_names] or [*range(series.values.shape[1])]
    try:
        return [one if isinstance(one, int) else known.index(one) for one in shape.channels]
    except ValueError:
        raise InputError(f"the series lacks one of the channels {shape.channels!r:.200}") from None


def _title(shape: Shape, rank: int, series: Recording) -> str:
    title = f"{type(shape).__name__.lower()} {rank}, {shape.window:,} points"
    if isinstance(shape, Motif):
        title += f"\n{len(shape.starts):,} times"
    if isinstance(shape, Snippet):
        title += f"\n{shape.share:.0%} of the series"
    if len(shape.channels) < series.values.shape[1]:
        names = (one if isinstance(one, str) else str(one + 1) for one in shape.channels)
        title += f", in {', '.join(names):.40}"
    return title
