"""Writes results to standard output, and remarks to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from streamsim_connectors.runtime.text import printable

CLOSED_PIPE = 141  # 128 + SIGPIPE, as shells report it


def write_out(text: str) -> None:
    """Exit quietly if the reader of our output has gone, as `head` does."""
    try:
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()
    except BrokenPipeError:
        # Python flushes stdout on exit, and would complain a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(CLOSED_PIPE)


def write_lines(lines: Iterable[str]) -> None:
    write_out("".join(f"{line}\n" for line in lines))


def json_line(record: dict[str, Any]) -> str:
    return json.dumps(record, separators=(",", ":"))


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr, flush=True)
