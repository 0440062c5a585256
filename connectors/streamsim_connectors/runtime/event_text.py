"""The words that describe an event, in the table, in alerts and on the page."""

from datetime import UTC, datetime

from streamsim.monitor.events import Event
from streamsim_connectors.runtime.text import printable

_DATES = (1e8, 1e11)  # seconds; smaller times count from a recording's start, not from 1970


def describe_finding(event: Event) -> str:
    """Say what was found and how well it fits, as in `match, correlation 0.981`."""
    parts = [event.kind if event.rank is None else f"{event.kind} no. {event.rank}"]
    if event.neighbor and event.kind == "motif":
        parts[0] += f" of {event.neighbor.start}:{event.neighbor.end}"
    if event.score is not None:
        parts.append(f"score {event.score:.3g}")
    elif event.correlation is not None:
        parts.append(f"correlation {event.correlation:.3f}")
    elif event.distance is not None:
        parts.append(f"distance {event.distance:.4g}")
    return ", ".join(parts + [printable(event.change or "")] * bool(event.change))


def format_time(seconds: float) -> str:
    """Return a date in UTC, or plain seconds for a time too small to be a date."""
    if not _DATES[0] <= abs(seconds) < _DATES[1] or seconds < -6e10:
        return f"{seconds:.3f}".removesuffix(".000")
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + "Z"
