"""`streamsim search`: finds the closest matches of a template in a file."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from streamsim.errors import InputError
from streamsim_connectors.cli import search_options as shared
from streamsim_connectors.cli.input_options import ONLY, InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.cli.rule_options import rule_name_of
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim.kernels.core.jit import Floats
    from streamsim_connectors.files.searched_series import SearchedSeries

_DEFAULT_TOP = 10


@with_input_options
def search(
    file: InputFile,
    options: "ReadOptions",
    template: Path = option("--template", "FILE", "The shape to look for.", ...),
    top: int | None = option("--top -k", "K", "Default: 10, or all that pass a threshold.", min=1),
    min_correlation: float | None = shared.MIN_CORRELATION,
    max_distance: float | None = shared.MAX_DISTANCE,
    raw: bool = shared.RAW,
    only: str | None = ONLY,
    plot: Path | None = shared.PLOT_FILE,
    output_format: OutputFormat | None = OUTPUT_FORMAT,
) -> None:
    """List the closest matches of a template in a file, best first."""
    from streamsim.formats.tables import read_template
    from streamsim.validation import as_template
    from streamsim_connectors.files.loading import choose_series, load_series
    from streamsim_connectors.files.searched_series import SearchedSeries, left_out
    from streamsim_connectors.terminal.events import print_events

    query = as_template(read_template(template), str(template))
    limit = shared.squared_limit(min_correlation, max_distance, raw)(query.size)
    k = top or (_DEFAULT_TOP if min_correlation is None and max_distance is None else None)
    figures, length = shared.plotting(plot) if plot else None, query.shape[1]
    with ProgressBar() as bar:
        bar.update("Reading")
        loaded = load_series(file, options)
        names = list(loaded) if only is None else [choose_series(file, list(loaded), only)]
        longest = max(len(loaded[name].values) for name in names)
        if longest < length:
            raise InputError(f"{template} has {length:,} points, but {file} only {longest:,}")
        histories = [SearchedSeries(name, loaded.pop(name), not raw) for name in names]
        found = []
        for done, history in enumerate(histories):
            bar.update("Searching", done, len(histories))
            found += [(*match, history) for match in _matches(history, query, k, limit)]
        found = sorted(found, key=lambda match: match[0])[:k]
        rule = rule_name_of(template)
        events = [
            history.event("match", rule, rank, start, length, square)
            for rank, (square, start, history) in enumerate(found, 1)
        ]
        print_events(events, bar.write, wants_table(output_format))
    summary = f"{counted(len(found), 'match', 'matches')} in {len(names):,} series"
    if short := sum(history.x.shape[1] < length for history in histories):
        summary += f", {short:,} of them shorter than the template"
    summary += left_out(histories)
    if figures:
        best = found[0][2] if found else histories[0]
        starts = [start for _, start, history in found if history is best]
        figures.best_matches(best.x, query, starts, not raw).savefig(plot)
        summary += f". Drew {best.name} in {plot}"
    say(summary)


def _matches(
    history: "SearchedSeries", query: "Floats", k: int | None, limit: float
) -> list[tuple[float, int]]:
    import numpy as np

    from streamsim.search.mass import MassSNN

    x, length = history.x, query.shape[1]
    if len(x) != len(query):
        raise InputError(
            f"the template has {counted(len(query), 'channel')}, but {history.name!r} has "
            f"{len(x)}; --channels and --value say which columns make up a series"
        )
    if x.shape[1] < length:
        return []
    starts, squares = MassSNN(length, history.normalize).fit(x).predict(query, k or math.inf, limit)
    # A constant window has no shape, so it matches a constant template and nothing else does.
    shaped = np.ptp(query, axis=1).any()
    return [
        (square, start)
        for square, start in zip(squares.tolist(), starts.tolist(), strict=True)
        if not history.normalize
        or (np.ptp(x[:, start : start + length], axis=1).any() if shaped else square == 0)
    ]
