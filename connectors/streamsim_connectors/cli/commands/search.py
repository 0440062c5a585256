"""`streamsim search`: finds the closest matches of a template in a file."""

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
    from streamsim.formats.tables.templates import read_sampled
    from streamsim.validation import as_template
    from streamsim_connectors.files.fitting import resampling, spacing_for, spacings_in
    from streamsim_connectors.files.loading import choose_series, load_with_channels
    from streamsim_connectors.files.searched_series import SearchedSeries
    from streamsim_connectors.terminal.events import print_events

    given, label = read_sampled(template), str(template)
    limit_for = shared.squared_limit(min_correlation, max_distance, raw)
    k = top or (_DEFAULT_TOP if min_correlation is None and max_distance is None else None)
    figures = shared.plotting(plot) if plot else None
    with ProgressBar() as bar:
        bar.update("Reading")
        loaded, channels = load_with_channels(file, options)
        names = list(loaded) if only is None else [choose_series(file, list(loaded), only)]
        spacing = spacing_for(given, spacings_in({name: loaded[name] for name in names}), label)
        fitted = given.in_order_of(channels, label).at_spacing(spacing, label)
        query, length = as_template(fitted.values, label), len(fitted.values)
        longest = max(len(loaded[name].values) for name in names)
        if longest < length:
            raise InputError(f"{template} has {length:,} points, but {file} only {longest:,}")
        history = SearchedSeries({name: loaded.pop(name) for name in names}, not raw)
        bar.update("Searching")
        found, rule = _matches(history, query, k, limit_for(query.size)), rule_name_of(template)
        events = [
            history.event("match", rule, rank, start, length, square)
            for rank, (square, start) in enumerate(found, 1)
        ]
        print_events(events, bar.write, wants_table(output_format))
    summary = f"{counted(len(found), 'match', 'matches')} in {len(names):,} series"
    if short := int((history.lengths < length).sum()):
        summary += f", {short:,} of them shorter than the template"
    summary += history.left_out()
    if figures:
        best = history.owner(found[0][1] if found else 0)
        part = history.part(best)
        starts = [start - part.start for _, start in found if history.owner(start) == best]
        series = history.recording(best, channels)
        figures.best_matches(series, query.T, starts, not raw).savefig(plot)
        summary += f". Drew {names[best]} in {plot}"
    say(summary, *resampling(label, given, fitted))


def _matches(
    history: "SearchedSeries", query: "Floats", k: int | None, limit: float
) -> list[tuple[float, int]]:
    from streamsim.search.base import EVERY
    from streamsim.search.matches import nearest_windows

    x, length = history.x, query.shape[1]
    if len(x) != len(query):
        raise InputError(
            f"the template has {counted(len(query), 'channel')}, but {history.names[0]!r} has "
            f"{len(x)}; --channels and --value say which columns make up a series"
        )
    if x.shape[1] < length:
        return []
    return nearest_windows(x, query, k or EVERY, limit, history.normalize)
