"""`streamsim symbols`: spells each series of a file as an ABBA string or as SAX words."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from streamsim.errors import InputError
from streamsim_connectors.cli import search_options as shared
from streamsim_connectors.cli.input_options import ONLY, InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.cli.output_options import OUTPUT_FORMAT, OutputFormat, wants_table
from streamsim_connectors.runtime.text import counted, printable
from streamsim_connectors.terminal.output import json_line, say, write_lines

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim.kernels.core.jit import Floats
    from streamsim.online.transcript import Transcript


Scheme = Literal["fabba", "abba", "sax"]
_OPTIONS_OF = {
    "fabba": ("tol", "alpha"),
    "abba": ("tol",),
    "sax": ("window", "word_length", "alphabet"),
}


@with_input_options
def symbols(
    file: InputFile,
    options: "ReadOptions",
    method: Scheme = option("--method", None, "How to make symbols.", "fabba"),
    tol: float | None = option(
        "--tol", "SHARE", "The pieces' error, as a share of the variance. Default: 0.1."
    ),
    alpha: float | None = option(
        "--alpha", "A", "How unlike one symbol's pieces may be. Default: 0.5."
    ),
    window: int | None = shared.WINDOW,
    word_length: int | None = shared.WORD_LENGTH,
    alphabet: int | None = shared.ALPHABET,
    only: str | None = ONLY,
    plot: Path | None = shared.PLOT_FILE,
    output_format: OutputFormat | None = OUTPUT_FORMAT,
) -> None:
    """Spell each series as symbols, and say how much that saves and loses."""
    from streamsim.frames.recording import Recording
    from streamsim_connectors.files.loading import choose_series, load_series

    words = {"window": window, "word_length": word_length, "alphabet": alphabet}
    given = {k: v for k, v in {"tol": tol, "alpha": alpha, **words}.items() if v is not None}
    for key in sorted(given.keys() - _OPTIONS_OF[method]):
        fitting = next(scheme for scheme, keys in _OPTIONS_OF.items() if key in keys)
        raise InputError(f"--{key.replace('_', '-')} goes with --method {fitting}, not {method}")
    if options.channels:
        raise InputError("symbols takes series of one channel; leave --channels out")
    figures = shared.plotting(plot) if plot else None
    loaded = load_series(file, options)
    names = [choose_series(file, list(loaded), only)] if only or plot else list(loaded)
    records, failures = [], []
    for name in names:
        try:
            transcript = _transcribe(loaded[name].values.reshape(-1), method, given)
        except InputError as error:
            failures.append(f"{file}, series {name!r:.80}: {error}")
        else:
            records.append({"series": name, "method": method, **transcript.summary()})
    if not records:
        raise InputError(failures[0])
    for failure in failures:
        say(f"Left out {failure}")
    if wants_table(output_format):
        write_lines(line for record in records for line in _described(record))
    else:
        write_lines(map(json_line, records))
    if figures:
        figures.reconstruction(transcript, Recording(*loaded[name])).savefig(plot)


def _transcribe(x: "Floats", method: Scheme, given: dict[str, Any]) -> "Transcript":
    from streamsim.online.abba.batch import ABBA, FABBA
    from streamsim.online.sax.spelling import Spelling
    from streamsim.online.transcript import abba_transcript, sax_transcript

    if method == "sax":
        settings = shared.spelling_settings(len(x), *map(given.get, _OPTIONS_OF[method]))
        return sax_transcript(x, Spelling(*settings))
    model = (FABBA if method == "fabba" else ABBA)(**given)
    return abba_transcript(x, model, model.fit_transform(x))


def _described(record: dict[str, Any]) -> Iterator[str]:
    yield printable(record["series"])
    yield record["symbols"]
    missing = f" ({record['missing']:,} missing)" * (record["missing"] > 0)
    inner = len(record.get("anchors", ())) - 2
    anchors = f", and {counted(inner, 'anchor')}" * (inner > 0)
    yield (
        f"{counted(record['points'], 'point')}{missing} as {counted(record['count'], 'symbol')}, "
        f"{record['distinct']:,} different{anchors}: "
        f"compression ratio {record['compression_ratio']:.1f}"
    )
    pieces = f"; of the pieces alone, {record['piece_rmse']:.3g}" if "piece_rmse" in record else ""
    yield (
        f"Reconstruction error (RMS) {record['rmse']:.3g}{pieces}; "
        f"the series' standard deviation is {record['std']:.3g}"
    )
