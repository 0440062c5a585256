"""Times as people read them."""

from datetime import UTC, datetime

_DATES = (1e8, 1e11)  # seconds; smaller times count from a recording's start, not from 1970


def is_date(seconds: float) -> bool:
    """Say whether a time counts from 1970, by its size."""
    return _DATES[0] <= abs(seconds) < _DATES[1] and seconds >= -6e10


def format_time(seconds: float) -> str:
    """Return a date in UTC, or plain seconds for a time too small to be a date."""
    if not is_date(seconds):
        return f"{seconds:.3f}".removesuffix(".000")
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + "Z"


def format_duration(seconds: float) -> str:
    """Return a length of time in the largest unit that it has two of, as in `90 s` or `2.5 h`."""
    units = {"days": 86_400, "h": 3600, "min": 60}
    unit = next((unit for unit, size in units.items() if seconds >= 2 * size), "s")
    return f"{float(f'{seconds / units.get(unit, 1):.3g}'):,g} {unit}"
