"""`streamsim motifs`: finds the shapes that a file repeats."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamsim.errors import InputError
from streamsim_connectors.cli import search_options as shared
from streamsim_connectors.cli.input_options import ONLY, InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option, switch
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim.kernels.core.jit import Floats, Ints
    from streamsim.monitor.events import Event
    from streamsim_connectors.files.searched_series import SearchedSeries

_WINDOW_WITHOUT_A_PERIOD = 100


@with_input_options
def motifs(
    file: InputFile,
    options: "ReadOptions",
    window: int | None = option(
        "--window", "POINTS", "A motif's length. Default: the main period.", min=2
    ),
    top: int = option("--top -k", "K", "How many.", 3, min=0),
    occurrences: int = option("--occurrences", "N", "How often a motif must occur.", 2, min=2),
    discords: int = option(
        "--discords", "K", "Also list the windows least like any other.", 0, min=0
    ),
    min_correlation: float | None = shared.MIN_CORRELATION,
    max_distance: float | None = shared.MAX_DISTANCE,
    raw: bool = shared.RAW,
    only: str | None = ONLY,
    save: Path | None = option(
        "--save", "FOLDER", "Write templates: motif-1.csv, motif-2.csv, ..."
    ),
    force: bool = switch("--force", "Let --save replace files."),
    plot: Path | None = shared.PLOT_FILE,
    output_format: OutputFormat | None = OUTPUT_FORMAT,
) -> None:
    """List the shapes that a series repeats most closely."""
    from streamsim.search.stomp import StompMotif
    from streamsim_connectors.files.loading import choose_series, load_with_channels
    from streamsim_connectors.files.searched_series import SearchedSeries
    from streamsim_connectors.terminal.events import print_events

    limit_for = shared.squared_limit(min_correlation, max_distance, raw)
    figures = shared.plotting(plot) if plot else None
    if save and not force and (old := next(save.glob("motif-*.csv"), None)):
        raise InputError(f"{old} exists; save to another folder, or replace it with --force")
    with ProgressBar() as bar:
        bar.update("Reading")
        loaded, channels = load_with_channels(file, options)
        name = choose_series(file, list(loaded), only)
        history = SearchedSeries({name: loaded[name]}, not raw)
        x, window = history.x, window or _suggested(history)
        if (points := len(loaded[name].values)) < occurrences * window:
            raise InputError(
                f"{file} has {counted(points, 'point')}, too few for {occurrences} "
                f"windows of {window:,}; give a shorter --window"
            )

        def report(share: float) -> None:
            bar.update("Comparing windows", round(1000 * share), 1000)

        search = StompMotif(window, not raw, progress=report).fit(x)
        # Occurrences may not overlap, or a slow curve would count as a repeat of itself.
        terms: dict[str, Any] = {"exclusion_factor": 1 - 0.5 / window, "is_self_computation": True}
        limit = limit_for(len(x) * window)
        repeats = search.predict(x, top, occurrences - 1, limit, **terms) if top else ([], [])
        odd = search.predict(x, discords, inverse_distance=True, **terms) if discords else ([], [])
        events = _events(history, "motif", window, *repeats)
        events += [event for event in _events(history, "discord", window, *odd) if event.distance]
        print_events(events, bar.write, wants_table(output_format))
    found = f"{counted(len(repeats[0]), 'motif')} of {window:,} points"
    say(f"{found} in {counted(points, 'point')}{history.left_out()}")
    if save:
        shapes = [x[:, pairs[0, 0] :][:, :window].T for pairs in repeats[0]]
        _save(save, shapes, loaded[name].times, channels)
    if figures:
        search.progress = True
        profile = [squares**0.5 for squares in search.compute_matrix_profile(x, **terms)[0]]
        figures.matrix_profile(x, profile, repeats[0], odd[0], not raw).savefig(plot)


def _suggested(history: "SearchedSeries") -> int:
    from streamsim.search.window_length import suggest_length

    if period := suggest_length(history.x):
        say(f"Using --window {period}, the series' main period")
        return period
    window = max(min(_WINDOW_WITHOUT_A_PERIOD, history.x.shape[1] // 8), 4)
    say(f"Found no period, so using --window {window}; set it to the length of the shape you seek")
    return window


def _events(
    history: "SearchedSeries",
    kind: str,
    window: int,
    positions: "list[Ints]",
    distances: "list[Floats]",
) -> "list[Event]":
    """Describe each repeat of each motif, or each discord, with the window it is compared to."""
    events = []
    for rank, (pairs, squares) in enumerate(zip(positions, distances, strict=True), 1):
        for pair, square in zip(pairs, squares, strict=True):
            start, neighbor = pair[::-1] if kind == "motif" else pair
            events.append(history.event(kind, f"{kind}-{rank}", rank, start, window, square))
            events[-1].neighbor = history.span(neighbor, window)
    return events


def _save(
    folder: Path, shapes: "list[Floats]", times: "Floats | None", channels: tuple[str, ...]
) -> None:
    from streamsim.atomic_files import write_atomically
    from streamsim.formats.tables.templates import template_csv
    from streamsim.online.matching.sampled import Sampled
    from streamsim.times import spacing_of

    folder.mkdir(parents=True, exist_ok=True)
    for rank, shape in enumerate(shapes, 1):
        template = Sampled(shape, spacing_of(times), channels)
        write_atomically(folder / f"motif-{rank}.csv", template_csv(template))
    say(f"Wrote {counted(len(shapes), 'template')} to {folder}")
