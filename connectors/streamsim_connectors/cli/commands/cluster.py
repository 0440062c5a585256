"""`streamsim cluster`: groups the series of a file by their bags of patterns."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from streamsim.errors import InputError
from streamsim_connectors.cli import search_options as shared
from streamsim_connectors.cli.input_options import InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.runtime.text import counted, printable
from streamsim_connectors.terminal.output import json_line, say, write_lines

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim.kernels.core.jit import Floats
    from streamsim_connectors.files import Series


Grouping = Literal["ward", "average", "complete", "single", "kmeans"]


@with_input_options
def cluster(
    file: InputFile,
    options: "ReadOptions",
    groups: int | None = option("--groups -k", "K", "Default: the clearest number.", min=1),
    method: Grouping = option("--method", None, "A linkage, or k-means.", "ward"),
    split: int | None = option(
        "--split", "POINTS", "Group excerpts of this length instead.", min=2
    ),
    window: int | None = shared.WINDOW,
    word_length: int | None = shared.WORD_LENGTH,
    alphabet: int | None = shared.ALPHABET,
    plot: Path | None = shared.PLOT_FILE,
    output_format: OutputFormat | None = OUTPUT_FORMAT,
) -> None:
    """Group a file's series by the small shapes that they are made of."""
    import numpy as np

    from streamsim.online.sax.collection import Collection
    from streamsim.online.sax.spelling import Spelling
    from streamsim.search.pattern_matrix import PatternMatrix
    from streamsim_connectors.files import load_series

    figures = shared.plotting(plot) if plot else None
    if options.channels:
        raise InputError("cluster takes series of one channel; leave --channels out")
    series = _excerpts(load_series(file, options), split)
    everything = Collection.checked(series)
    settings = shared.spelling_settings(everything.usual_length, window, word_length, alphabet)
    has_words = everything.bags(Spelling(*settings)).has_words
    usable = {name: series[name] for name, kept in zip(series, has_words, strict=True) if kept}
    if len(usable) < max(groups or 0, 2):
        advice = "cut it into excerpts with --split" if len(series) == 1 else "lower --window or -k"
        raise InputError(
            f"{file} has {len(usable):,} series with {settings[0]:,} points in a row, too few "
            f"for {max(groups or 0, 2):,} groups; {advice}"
        )
    matrix = PatternMatrix(usable, *settings)
    labels, distances = matrix.cluster(groups, method), matrix.distances()
    np.fill_diagonal(distances, np.inf)
    records: list[dict[str, Any]] = [
        {
            "series": matrix.names[row],
            "group": int(labels[row]) + 1,
            "nearest": matrix.names[distances[row].argmin()],
            "distance": round(float(distances[row].min()), 6),
        }
        for row in np.argsort(labels, kind="stable").tolist()
    ]
    records += [{"series": name, "group": None} for name in series if name not in usable]
    _show(records, wants_table(output_format))
    summary = f"{len(usable):,} series in {counted(int(labels.max()) + 1, 'group')}"
    say(f"{summary}, by words of {matrix.window:,} points")
    if left_out := len(series) - len(usable):
        say(f"{left_out:,} left out for lack of so many points in a row")
    if figures:
        linkage = "ward" if method == "kmeans" else method
        figures.dendrogram(matrix, int(labels.max()) + 1, linkage).savefig(plot)


def _excerpts(loaded: "dict[str, Series]", length: int | None) -> "dict[str, Floats]":
    """Return each series, or each of its excerpts, with a missing value at each pause."""
    from streamsim_connectors.files import Series
    from streamsim_connectors.files.searched_series import SearchedSeries

    excerpts = {}
    for name, (values, times) in loaded.items():
        # A short remainder joins the last excerpt, or its few words would make a group of it.
        cuts = range(length, len(values) - (length - 1) // 2, length) if length else ()
        for span in itertools.starmap(slice, itertools.pairwise([0, *cuts, len(values)])):
            label = f"{name}[{span.start}:{span.stop}]" if length else name
            part = Series(values[span], None if times is None else times[span])
            excerpts[label] = SearchedSeries({label: part}, normalize=True).x[0]
    return excerpts


def _show(records: list[dict[str, Any]], as_table: bool) -> None:
    if not as_table:
        write_lines(map(json_line, records))
        return
    rows = [("group", "series", "nearest", "distance")] + [
        (
            str(record["group"] or "-"),
            printable(record["series"]),
            printable(record.get("nearest", "-")),
            f"{record['distance']:.3f}" if record["group"] else "-",
        )
        for record in records
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    write_lines("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
