"""Times as people read them."""

from datetime import UTC, datetime

_DATES = (1e8, 1e11)  # seconds; smaller times count from a recording's start, not from 1970


def is_date(seconds: float) -> bool:
    """Say whether a time counts from 1970, by its size."""
    return _DATES[0] <= abs(seconds) < _DATES[1] and seconds >= -6e10


def format_time(seconds: float, style: str | None = None) -> str:
    """Return a date in UTC, or plain seconds for a time too small to be a date.

    A `style` of "dates" or "clock" says how such a time was written. A clock may run past 24:00.
    """
    if style == "clock" and 0 <= seconds < _DATES[0]:
        minutes, rest = divmod(round(seconds * 1000), 60_000)
        return f"{minutes // 60:02}:{minutes % 60:02}:{rest / 1000:06.3f}".removesuffix(".000")
    if not (is_date(seconds) or (style == "dates" and abs(seconds) < _DATES[0])):
        return f"{seconds:.3f}".removesuffix(".000")
    moment = datetime.fromtimestamp(round(seconds, 3), UTC).replace(tzinfo=None)
    return moment.isoformat(" ", "milliseconds" if moment.microsecond else "seconds") + "Z"


def format_duration(seconds: float) -> str:
    """Return a length of time in the largest unit that it has two of, as in `90 s` or `2.5 h`."""
    units = {"days": 86_400, "h": 3600, "min": 60}
    unit = next((unit for unit, size in units.items() if seconds >= 2 * size), "s")
    return f"{float(f'{seconds / units.get(unit, 1):.3g}'):,g} {unit}"
