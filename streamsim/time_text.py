"""Times as people read them."""

from datetime import UTC, datetime

_DATES = (1e8, 1e11)  # seconds; smaller times count from a recording's start, not from 1970


def format_time(seconds: float) -> str:
    """Return a date in UTC, or plain seconds for a time too small to be a date."""
    if not _DATES[0] <= abs(seconds) < _DATES[1] or seconds < -6e10:
        return f"{seconds:.3f}".removesuffix(".000")
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + "Z"
