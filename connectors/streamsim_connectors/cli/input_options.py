"""The options that say how to read a table, shared by every command that reads one."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from streamsim_connectors.cli.option_groups import option, switch, with_options

if TYPE_CHECKING:
    from streamsim.formats.codec import FormatSpec
    from streamsim.formats.tables import ReadOptions

InputFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="CSV, JSON Lines, Parquet or Arrow. Use - for standard input."
    ),
]
ONLY = option("--only", "SERIES", "The series to use, if the file has several.")


def format_named(name: str | None) -> "FormatSpec":
    """Return what `--input-format` stands for: itself, or the format in a rules file."""
    if not (name and name.endswith(".toml")):
        return name
    from streamsim_connectors.kafka.settings import load_settings

    return load_settings(Path(name)).format or "json"


def _read_options(
    input_format: str | None = option(
        "--input-format", "NAME", "table, json, influx and so on, or a .toml file's format."
    ),
    time_column: list[str] | None = option(
        "--time", "COLUMN", "The time column, by name or number, or 'none'."
    ),
    series_column: list[str] | None = option(
        "--series", "COLUMN", "The column that names each row's series, or 'none'."
    ),
    value_column: list[str] | None = option(
        "--value", "COLUMNS", "The columns of values, as in x,y,z."
    ),
    channels: bool = switch("--channels", "Read the value columns as channels of one series."),
    time_format: str | None = option("--time-format", "FORMAT", "A strptime format for the times."),
    time_unit: str | None = option(
        "--time-unit", "UNIT", "Of numeric times: d, h, min, s, ms, us, ns or excel."
    ),
    timezone: str | None = option(
        "--timezone", "ZONE", "The zone of times without one. Default: UTC."
    ),
    day_first: bool | None = typer.Option(
        None, "--day-first/--month-first", help="How to read a date like 01/02/2024."
    ),
    decimal: str | None = option("--decimal", "MARK", "The decimal mark: '.' or ','."),
    delimiter: str | None = option("--delimiter", "CHAR", "The character between cells, or 'tab'."),
    header_line: int | None = option(
        "--header-line", "N", "The line of the header, or 0 for none."
    ),
    skip_rows: int | None = option("--skip-rows", "N", "Pass over the first N lines."),
    rate: float | None = option("--rate", "HZ", "Rows per second, for a table without times."),
    sort: bool = switch("--sort", "Sort by time even if that interleaves two runs of rows."),
    encoding: str = option("--encoding", "NAME", "The text encoding. Default: UTF-8.", "utf-8"),
) -> "ReadOptions":
    from streamsim.formats.tables import ReadOptions

    return ReadOptions(
        format=format_named(input_format),
        time=tuple(time_column or ()),
        series=tuple(series_column or ()),
        values=tuple(value_column or ()),
        channels=channels,
        time_format=time_format,
        time_unit=time_unit,
        timezone=timezone,
        day_first=day_first,
        decimal=decimal,
        delimiter="\t" if delimiter in ("tab", "\\t") else delimiter,
        header_line=header_line,
        skip_rows=skip_rows,
        rate=rate,
        sort=sort,
        encoding=encoding,
    )


# Gives a command the input options, which it receives as one ReadOptions named `options`.
with_input_options = with_options("options", _read_options)
