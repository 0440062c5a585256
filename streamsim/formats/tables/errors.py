"""What reading a table can raise."""

from streamsim.errors import InputError

UNORDERED = "column {0} may be the time, but is not in order; pass --time {0} or --time none"
INTERLEAVED = (
    "the clock goes back, and sorting would interleave two runs over the same times; pass the "
    "clock's zone if daylight saving ends, as in --timezone Europe/Berlin, or --series if a column "
    "tells the runs apart, or --time none to take the rows as they come, or else --sort"
)


class TableError(InputError):
    """A table cannot be read. The message names the file, the line, the cause and the cure."""

    def __init__(self, source: str, line: int | None, cause: str, unit: str = "line") -> None:
        super().__init__(f"{source}, {unit} {line}: {cause}" if line else f"{source}: {cause}")


class BadLine(Exception):
    """A fault found where the file's name is not known. The reader makes it a TableError."""

    def __init__(self, line: int | None, cause: str) -> None:
        self.line, self.cause = line, cause


class BadCell(Exception):
    """A fault in one row of a column, found where its line is not known."""

    def __init__(self, row: int, cause: str) -> None:
        self.row, self.cause = row, cause


class Undecided(BadCell):
    """A cell has two readings, and nothing read so far tells which is meant."""


def quoted(text: object) -> str:
    """Quote a cell for a message, shortened if it is long."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")
