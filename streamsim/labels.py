"""The one name of a labelled series, in Prometheus' notation: `load{host="a",job="node"}`."""

import re
from collections.abc import Mapping

TYPE_LABEL = "__type__"  # COUNTER or GAUGE, where the sender says which a series is
COUNTER, GAUGE = "counter", "gauge"

QUOTED = r'"(?:[^"\\]|\\.)*+"'
_LABEL = re.compile(rf"([A-Za-z_][A-Za-z0-9_]*+|{QUOTED})=({QUOTED}),?")
_QUOTED_NAME = re.compile(rf"({QUOTED}),?")
_ESCAPE = re.compile(r'\\([\\"n])')


def series_name(name: str, labels: Mapping[str, str]) -> str:
    """Return the name of the series with these labels. No other name and labels give the same.

    Args:
        name: The metric's name. With no labels, it is the series' name too.
        labels: In any order.

    Returns:
        The name in Prometheus' notation, with the keys sorted.

    Example:
        >>> series_name("load", {"job": "node", "host.name": "web-1"})
        'load{"host.name"="web-1",job="node"}'
    """
    parts = [
        f"{key if is_plain_key(key) else _quoted(key)}={_quoted(labels[key])}"
        for key in sorted(labels)
    ]
    if "{" in name or not name:
        return f"{{{','.join([_quoted(name), *parts])}}}"
    return f"{name}{{{','.join(parts)}}}" if parts else name


def parse_series(text: str) -> tuple[str, dict[str, str]]:
    """Return the name and labels that `series_name` made `text` of. Any other text has no labels.

    Args:
        text: A series' name.

    Returns:
        The metric's name, and the labels by key.

    Example:
        >>> parse_series('load{host="web-1"}'), parse_series("pump-7")
        (('load', {'host': 'web-1'}), ('pump-7', {}))
    """
    if not text.endswith("}"):
        return text, {}
    name = text.partition("{")[0]
    position, labels = len(name) + 1, {}
    if not name and (found := _QUOTED_NAME.match(text, position)):
        name, position = unquoted(found[1]), found.end()
    while found := _LABEL.match(text, position):
        labels[unquoted(found[1])], position = unquoted(found[2]), found.end()
    return (name, labels) if series_name(name, labels) == text else (text, {})


def add_labels(labels: dict[str, str], more: Mapping[str, str]) -> None:
    """Add `more`. One whose key is taken becomes `exported_KEY`, as in Prometheus."""
    for key in sorted(more, key=lambda key: (key in labels, key)):
        free = key
        while free in labels:
            free = f"exported_{free}"
        labels[free] = more[key]


def label_text(value: object) -> str:
    """Write a label's value, where a format allows numbers and flags too."""
    return str(value).lower() if isinstance(value, bool) else str(value)


def is_plain_key(key: str) -> bool:
    """Say whether every version of Prometheus and Alertmanager takes this as a label's name."""
    return key.isidentifier() and key.isascii()


def unquoted(text: str) -> str:
    """Take off the quotes and the escapes, if it has quotes."""
    if not text.startswith('"'):
        return text
    return _ESCAPE.sub(lambda found: found[1].replace("n", "\n"), text[1:-1])


def _quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
