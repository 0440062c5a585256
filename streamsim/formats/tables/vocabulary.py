"""The names that people give to columns."""

import re
import unicodedata


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


TIME = _words(
    "time timestamp datetime date ts t ds epoch unixtime elapsed seconds sec secs utc millis "
    "timestamps times zeit zeitstempel datum uhrzeit temps heure fecha hora tid tijd"
)
VALUE = _words("value values val")
SERIES = _words(
    "series sensor name id device host hostname instance metric measurement variable key tag "
    "channel signal symbol ticker machine station site location node meter patient bed entity"
)
NOTES = _words(
    "note notes comment comments remark remarks description unit units status quality label "
    "labels flag annotation"
)
ROW_NUMBERS = _words("index idx row sample samples frame no nr unnamed record")
LABELS = _words("anomaly anomalous changepoint outlier class target attack groundtruth")
WEEKDAYS = _words("mon tue wed thu fri sat sun")
_AFFIXES = _words("id name no nr number unique")


def words_of(name: str) -> list[str]:
    """Split a header into lower-case words, without a unit in brackets."""
    name = re.sub(r"[(\[].*", "", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", name).lower())


def is_one_of(name: str, known: frozenset[str]) -> bool:
    return "".join(words_of(name)) in known


def hints_at_time(name: str) -> bool:
    """True for `event_time`, but also for `response_time`: the cells must decide."""
    return not TIME.isdisjoint(words_of(name))


def names_label(name: str) -> bool:
    """True for `is_anomaly`, but also for `target`: the cells must decide."""
    return "".join(words_of(name)).removeprefix("is").removesuffix("label") in LABELS


def names_series(name: str) -> bool:
    words = words_of(name.rstrip(".").rpartition(".")[2])  # the innermost JSON key
    joined = "".join(words)
    if joined in SERIES or any(joined.removesuffix(affix) in SERIES for affix in _AFFIXES):
        return True
    return len(words) > 1 and words[-1] == "id"


def is_familiar(name: str) -> bool:
    return is_one_of(name, TIME | VALUE) or names_series(name)
