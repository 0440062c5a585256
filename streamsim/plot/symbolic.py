"""Figures for bags of patterns and for symbol strings. Names are drawn as they are, not as math."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.frames.recording import as_recording
from streamsim.online.abba.batch import Symbolizer
from streamsim.online.transcript import Transcript, abba_transcript
from streamsim.plot.axis import TimeAxis
from streamsim.search.pattern_matrix import PatternMatrix
from streamsim.validation import as_count, as_samples

_MOST_BAGS = 12
_MOST_LEAVES = 150
_MOST_LABELS = 120
_LOWEST_TREE = 1e-6  # equal bags alone would leave the axis no width


def histogram(bags: Any, top: int = 40) -> Figure:
    """Show the counts of the `top` commonest words, in a panel for each of the first 12 bags.

    Args:
        bags: A `PatternMatrix`, the `counts` of a `BagOfPatterns`, or a dict of named counts.
        top: How many words to show.

    Returns:
        A matplotlib figure.

    Example:
        >>> histogram({"abc": 3, "cba": 1})
        <Figure size ... with 1 Axes>
    """
    if isinstance(bags, PatternMatrix):
        bags = {name: bags.bag(name) for name in bags.names[:_MOST_BAGS]}
    if not any(isinstance(counts, Mapping) for counts in bags.values()):
        bags = {"count": bags}
    shown = list(bags.items())[:_MOST_BAGS]
    totals: Counter[str] = sum((Counter(counts) for _, counts in shown), Counter())
    words = sorted(word for word, _ in totals.most_common(as_count(top, "top", 1, 1000)))
    figure = pyplot.figure(figsize=(12, 1.2 + 1.3 * len(shown)), layout="constrained")
    panels = figure.subplots(len(shown), sharex=True, squeeze=False)[:, 0]
    for panel, (name, counts) in zip(panels, shown, strict=True):
        panel.bar(range(len(words)), [counts.get(word, 0) for word in words])
        panel.locator_params("y", integer=True)
        panel.set_ylabel(_short(name), rotation=0, ha="right", parse_math=False)
    panels[-1].set_xticks(
        range(len(words)), words, rotation=90, family="monospace", parse_math=False
    )
    return figure


def dendrogram(matrix: PatternMatrix, k: int | None = None, method: str = "ward") -> Figure:
    """Show how a collection's series join up, with a colour for each of `matrix.cluster(k)`.

    Args:
        matrix: The collection.
        k: The number of groups to colour. By default, the number that `cluster` picks.
        method: A scipy linkage, such as "ward" or "average".

    Returns:
        A matplotlib figure.

    Example:
        >>> dendrogram(PatternMatrix([[0, 1, 2] * 9, [0, 3] * 9, [0, 1, 3] * 9]))
        <Figure size ... with 1 Axes>
    """
    from scipy.cluster import hierarchy

    tree, groups = matrix.linkage(method), int(matrix.cluster(k, method).max()) + 1
    tree[-1, 2] = max(tree[-1, 2], _LOWEST_TREE)
    leaves = min(len(matrix.names), _MOST_LEAVES)
    figure, axes = pyplot.subplots(figsize=(10, 1.2 + 0.18 * leaves), layout="constrained")
    hierarchy.dendrogram(
        tree,
        p=leaves,
        truncate_mode="lastp",
        color_threshold=tree[1 - groups, 2] if groups > 1 else np.inf,
        above_threshold_color="0.6",
        labels=[_short(name) for name in matrix.names],
        orientation="right",
        leaf_font_size=9,
        ax=axes,
    )
    for label in axes.get_yticklabels():
        label.set_parse_math(False)
    axes.set_xlabel(f"{matrix.metric} distance, {method} linkage")
    return figure


def symbols(series: ArrayLike, model: Symbolizer) -> Figure:
    """Show a series beside what a fitted `ABBA` or `FABBA` makes of it.

    Args:
        series: One channel of values. The dates of a frame or a pandas series are shown.
        model: The fitted model.

    Returns:
        A matplotlib figure.

    Example:
        >>> from streamsim import FABBA
        >>> x = [0, 2, 4, 6, 0, 2, 4, 6, 0]
        >>> symbols(x, FABBA().fit(x))
        <Figure size ... with 1 Axes>
    """
    recording = as_recording(series)
    x = as_samples(recording.values, 1)[0]
    return reconstruction(abba_transcript(x, model, model.transform(x)), recording)


def reconstruction(transcript: Transcript, series: Any = None) -> Figure:
    """Show a series and its reconstruction, with the symbols on top if there is room.

    Args:
        transcript: A series, its symbols, and what they give back.
        series: The frame or pandas series that it was made from, to show its dates.

    Returns:
        A matplotlib figure.

    Example:
        >>> from streamsim import FABBA
        >>> x, model = np.array([0.0, 2, 4, 6, 0, 2, 4, 6, 0]), FABBA()
        >>> reconstruction(abba_transcript(x, model, model.fit_transform(x)))
        <Figure size ...>
    """
    axis = TimeAxis(as_recording(transcript[0] if series is None else series))
    if len(axis.places) != len(transcript[0]):
        raise InputError("this is not the series that the transcript was made from")
    x, labels, middles, rebuilt, _, _ = transcript
    figure, axes = pyplot.subplots(figsize=(12, 3.6), layout="constrained")
    axes.plot(axis.places, x, color="0.6", linewidth=1, label="series")
    axes.plot(axis.places, rebuilt, color="C0", linewidth=1.2, label="from its symbols")
    if sum(map(len, labels)) <= _MOST_LABELS:
        room, shown = len(labels[0]) * len(x) / _MOST_LABELS, [labels[0]]
        last = middles[0]
        for label, middle in zip(labels[1:], middles[1:], strict=True):
            shown.append(label if middle - last >= room else "")
            last = middle if shown[-1] else last
        ticks = np.interp(middles, np.arange(len(x)), axis.places)
        axes.secondary_xaxis("top").set_xticks(ticks, shown, family="monospace")
    axes.margins(x=0)
    axes.set_ylabel("value")
    axis.label(axes)
    figure.legend(loc="outside lower right", ncols=2, frameon=False)
    return figure


def _short(name: Any) -> str:
    text = "".join(char if char.isprintable() else " " for char in str(name))
    return text if len(text) <= 40 else text[:39] + "…"
