"""The options that name a history: a file, or a query to Prometheus."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim_connectors.files.saved_monitor import StartingState
    from streamsim_connectors.history.query import Query
    from streamsim_connectors.history.reading import History


@dataclass
class QueryOptions:
    """The fields are command-line options."""

    query: list[str] | None = option("--query", "PROMQL", "What to ask Prometheus for. Repeatable.")
    since: str | None = option("--since", "WHEN", "A date, or how long ago. Default: 15d.")
    until: str | None = option("--until", "WHEN", "Likewise, the query's end. Default: now.")
    resolution: str | None = option("--resolution", "DURATION", "Evaluate the query this often.")

    def query_at(self, address: str | None) -> "Query | None":
        """Return None unless the address is a URL."""
        if not (address and address.startswith(("http://", "https://"))):
            for name in ("query", "since", "until", "resolution"):
                if getattr(self, name):
                    raise InputError(f"--{name} is for a history like http://localhost:9090")
            return None
        from streamsim_connectors.history.query import Query

        if not (self.query and all(map(str.strip, self.query))):
            raise InputError("""say which series to get, as in --query '{job="node"}'""")
        query = Query(address, self.query, self.since, self.until, self.resolution)
        query.span(), query.ranged("", 1)  # so that a mistake shows now
        return query


@dataclass
class LearnOptions(QueryOptions):
    learn: str | None = option(
        "--learn", "FILE|URL", "First learn from this file or Prometheus, without events."
    )

    def history(self, options: "ReadOptions") -> "History | None":
        """Nothing is read yet: a restart may not need it."""
        query = self.query_at(self.learn)
        if not self.learn:
            return None
        if self.learn == "-":
            raise InputError("--learn takes a file or a URL, not standard input")
        from streamsim_connectors.history.reading import History

        return History(query or self.learn, options)

    def beside(self, options: "ReadOptions") -> "tuple[History | None, ReadOptions]":
        """Return the history, and the options left for an input that is not a table."""
        if not self.learn or self.query:
            return self.history(options), options
        past = replace(options, format=None, likely_format=options.format)
        return self.history(past), type(options)(format=options.format)


def learn_first(history: "History", start: "StartingState", bar: ProgressBar, quiet: bool) -> None:
    """A state is saved only after this, so one that exists needs no history."""
    if start.resumed:
        summary = "The history was not read, since the state goes on from an earlier run"
    else:
        summary = history.teach(start.monitor, bar.update)
    say(*([] if quiet else [summary]), *history.notes)
