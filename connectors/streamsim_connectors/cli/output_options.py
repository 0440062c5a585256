"""The option that chooses between output for people and for programs."""

import sys
from typing import Literal

from streamsim_connectors.cli.option_groups import option

OutputFormat = Literal["table", "json"]
OUTPUT_FORMAT = option("--format", "table|json", "Default: a table on a terminal, else JSON Lines.")
METRICS = option("--metrics", "[HOST:]PORT", "Serve /metrics and /health. HOST: 127.0.0.1.")


def wants_table(output_format: OutputFormat | None) -> bool:
    return sys.stdout.isatty() if output_format is None else output_format == "table"
