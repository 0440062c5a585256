"""`streamsim motifs`: finds the shapes that a file repeats."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamsim.errors import InputError
from streamsim_connectors.cli import search_options as shared
from streamsim_connectors.cli.input_options import ONLY, InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option, switch
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.runtime.text import counted, printable
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim.kernels.core.jit import Floats
    from streamsim.search.results import Shape
    from streamsim.search.searched import Searched
    from streamsim_connectors.files.searched_series import SearchedSeries

_WINDOW_WITHOUT_A_PERIOD = 100
_DEFAULT_TOP = 3
_REPEATS_IN_A_TABLE = 5  # of a motif whose number of occurrences was not asked for


@with_input_options
def motifs(
    file: InputFile,
    options: "ReadOptions",
    window: str | None = option(
        "--window", "LENGTH", "Points, a duration, or a range: 50:200. Default: find it."
    ),
    top: int | None = option("--top -k", "K", "How many motifs. Default: 3.", min=0),
    occurrences: str | None = option(
        "--occurrences",
        "N|all",
        "How often a motif occurs. Default: 2 with one --window, else all.",
    ),
    subset: str | None = option("--subset", "N|auto", "In how many channels a pair must agree."),
    discords: int = option(
        "--discords", "K", "Also list the windows least like any other.", 0, min=0
    ),
    chains: int = option("--chains", "K", "List shapes that drift.", 0, min=0),
    snippets: int = option("--snippets", "K", "List the shapes that sum up the series.", 0, min=0),
    consensus: bool = switch("--consensus", "List the shape that all the file's series share."),
    min_correlation: float | None = shared.MIN_CORRELATION,
    max_distance: float | None = shared.MAX_DISTANCE,
    raw: bool = shared.RAW,
    only: str | None = ONLY,
    save: Path | None = option(
        "--save", "FOLDER", "Write templates: motif-1.csv, discord-1.csv, ..."
    ),
    force: bool = switch("--force", "Let --save replace files."),
    plot: Path | None = shared.PLOT_FILE,
    output_format: OutputFormat | None = OUTPUT_FORMAT,
) -> None:
    """List the shapes that a series repeats."""
    from streamsim import search
    from streamsim.frames.recording import Recording
    from streamsim.search.searched import Searched
    from streamsim.times import spacing_of
    from streamsim_connectors.files.loading import choose_series, load_with_channels
    from streamsim_connectors.files.searched_series import SearchedSeries
    from streamsim_connectors.files.shape_events import events_of
    from streamsim_connectors.terminal.events import print_events

    shared.squared_limit(min_correlation, max_distance, raw)
    figures = shared.plotting(plot) if plot else None
    if consensus and any((top, occurrences, subset, discords, chains, snippets, only)):
        raise InputError("--consensus compares all the series, and goes with no other search")
    if top is None:
        top = 0 if chains or snippets or consensus else _DEFAULT_TOP
        if not top and {occurrences, subset, min_correlation, max_distance} != {None}:
            raise InputError(
                "--occurrences, --subset, --min-correlation and --max-distance apply only to "
                "motifs, and none are asked for"
            )
    wanted = {"motif": top, "discord": discords, "chain": chains, "snippet": snippets}
    wanted = {kind: k for kind, k in (wanted | {"consensus": consensus}).items() if k}
    if save and not force:
        _refuse_to_replace(save, list(wanted))
    with ProgressBar() as bar:
        bar.update("Reading")
        loaded, channels = load_with_channels(file, options)
        names = list(loaded) if consensus else [choose_series(file, list(loaded), only)]
        history = SearchedSeries({name: loaded[name] for name in names}, not raw)
        fleet = {
            name: replace(
                Searched.of(Recording(history.x[:, history.part(at)].T, None, channels)),
                spacing=spacing_of(loaded[name].times),
            )
            for at, name in enumerate(names)
        }
        series, points = fleet[names[0]], sum(len(loaded[name].values) for name in names)
        lengths = _lengths(window, series.spacing)
        often = _number(occurrences)
        if chains or snippets or consensus or subset or raw or isinstance(often, int):
            lengths = _suggested(history) if lengths is None else lengths
        if isinstance(lengths, tuple) and (chains or snippets or consensus or subset):
            raise InputError("--chains, --snippets, --consensus and --subset take one --window")
        if top and isinstance(lengths, int):
            _check_room(file, points, often if isinstance(often, int) else 2, lengths)

        def report(share: float) -> None:
            bar.update("Comparing windows", round(1000 * share), 1000)

        terms: dict[str, Any] = {"window": lengths, "normalize": not raw, "progress": report}
        limits: dict[str, Any] = {"min_correlation": min_correlation, "max_distance": max_distance}
        finders: dict[str, Any] = {
            "motif": partial(
                search.find_motifs, occurrences=often, subset=_number(subset), **limits
            ),
            "discord": search.find_discords,
            "chain": search.find_chains,
            "snippet": search.find_snippets,
            "consensus": lambda _, k, **terms: [search.find_consensus(fleet, **terms)],
        }
        found = {kind: finders[kind](series, k=k, **terms) for kind, k in wanted.items()}
        as_table = wants_table(output_format)
        is_open = often == "all" or (often is None and not isinstance(lengths, int))
        most = _REPEATS_IN_A_TABLE if as_table and is_open else None
        print_events(events_of(found, history, most), bar.write, as_table)
    summary = _summary(found, is_open, bool(subset))
    say(f"{summary} in {counted(points, 'point')}{history.left_out()}")
    if save:
        _save(save, found)
    if not figures:
        return
    dated = {name: history.recording(at, channels) for at, name in enumerate(names)}
    if consensus:
        figures.consensus(dated, found["consensus"][0], not raw).savefig(plot)
    elif isinstance(lengths, int) and not (subset or chains or snippets):
        profile = _profile(series, lengths, not raw)
        marked = found.get("motif", ()), found.get("discord", ())
        figures.matrix_profile(dated[names[0]], profile, *marked, not raw).savefig(plot)
    else:
        shapes = [one for each in found.values() for one in each]
        figures.shapes(dated[names[0]], shapes, not raw).savefig(plot)


def _profile(series: "Searched", window: int, normalize: bool) -> "Floats":
    """Return the distances that the discords were chosen from, as a rule with no further pass."""
    from streamsim.search.passes import passes

    with passes(normalize, -1, True) as run:
        return run.join(series.x, window, memo=series.memo).nearest()[0] ** 0.5


def _number(text: str | None) -> Any:
    """Return digits as a number. The search checks anything else."""
    return int(text) if text and text.isdecimal() and len(text) < 20 else text


def _lengths(window: str | None, spacing: float | None) -> Any:
    from streamsim.times import points_in

    if window is None:
        return None
    ends = [points_in(_number(end.strip()), spacing, "--window") for end in window.split(":", 1)]
    return ends[0] if len(ends) == 1 else tuple(ends)


def _check_room(file: object, points: int, occurrences: int, window: int) -> None:
    if points < occurrences * window:
        raise InputError(
            f"{file} has {counted(points, 'point')}, too few for {occurrences} "
            f"windows of {window:,}; give a shorter --window"
        )


def _suggested(history: "SearchedSeries") -> int:
    from streamsim.search.window_length import suggest_length

    if period := suggest_length(history.x[:, history.part(0)]):
        say(f"Using --window {period}, the series' main period")
        return period
    window = max(min(_WINDOW_WITHOUT_A_PERIOD, int(history.lengths.min()) // 8), 4)
    say(f"Found no period, so using --window {window}; set it to the length of the shape you seek")
    return window


def _summary(found: "dict[str, list[Any]]", with_counts: bool, with_channels: bool) -> str:
    def describe(kind: str, shape: Any) -> str:
        words = f"{shape.window:,} points"
        if kind == "motif" and with_counts:
            words += f" {len(shape.starts):,} times"
        if kind == "motif" and with_channels:
            words += " in " + printable(" + ".join(map(str, shape.channels)))
        return words

    parts = []
    for kind, shapes in found.items():
        each = [describe(kind, shape) for shape in shapes]
        listed = ", ".join(each[:1] if len(set(each)) == 1 else each)
        parts.append(counted(len(shapes), kind) + (f" ({listed})" if listed else ""))
    return " and ".join(parts) or "0 motifs"


def _refuse_to_replace(folder: Path, kinds: list[str]) -> None:
    for old in (path for kind in kinds for path in folder.glob(f"{kind}-*.csv")):
        raise InputError(f"{old} exists; save to another folder, or replace it with --force")


def _save(folder: Path, found: "dict[str, list[Shape]]") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for kind, shapes in found.items():
        for rank, shape in enumerate(shapes, 1):
            shape.save(folder / f"{kind}-{rank}.csv")
    say(f"Wrote {counted(sum(map(len, found.values())), 'template')} to {folder}")
