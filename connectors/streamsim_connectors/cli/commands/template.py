"""`streamsim template`: cuts a template from a file."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from streamsim.errors import InputError
from streamsim_connectors.cli.input_options import ONLY, InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.runtime.text import counted
from streamsim_connectors.terminal.output import say, write_out

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions


@with_input_options
def template(
    file: InputFile,
    options: "ReadOptions",
    rows: str | None = option(
        "--rows", "START:END", "Positions in the series as events give them: from 0, END excluded."
    ),
    first: str | None = option("--from", "TIME", "The first time to include."),
    last: str | None = option("--to", "TIME", "The last time to include."),
    only: str | None = ONLY,
    output: Path | None = option("--output -o", "FILE", "Default: standard output."),
) -> None:
    """Cut a template from a file, by rows or by times."""
    from streamsim.atomic_files import write_atomically
    from streamsim.formats.tables.templates import template_csv
    from streamsim_connectors.files import PointSource
    from streamsim_connectors.files.cutting import cut_template

    if rows and (first or last):
        raise InputError("give either --rows or --from and --to, not both")
    if output and output.exists() and Path(file).exists() and output.samefile(file):
        raise InputError(f"--output would overwrite the input, {file}")
    start, end = _positions(rows or ":")
    with PointSource(file, options) as source:
        cut = cut_template(source, only, start, end, first, last)
    if output is None:
        write_out(template_csv(cut).decode())
    else:
        write_atomically(output, template_csv(cut))
        say(f"Wrote {counted(len(cut.values), 'point')} to {output}")


def _positions(rows: str) -> tuple[int, int | None]:
    found = re.fullmatch(r"(\d{0,18}):(\d{0,18})", re.sub(r"[,_ ]", "", rows))
    if not found or (found[2] and int(found[1] or 0) >= int(found[2])):
        raise InputError(f"--rows takes START:END with START first, as in 100:172, not {rows!r}")
    return int(found[1] or 0), int(found[2]) if found[2] else None
