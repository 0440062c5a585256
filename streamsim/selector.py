"""Picks series by their labels, as in `node_*{job="node", instance=~"web-.*"}`."""

import fnmatch
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

import re2

from streamsim.errors import InputError
from streamsim.labels import QUOTED, unquoted

_WORD = r"""[^\s"'=!~,{}]++"""
_CONDITION = re.compile(
    rf"\s*+({QUOTED}|{_WORD})\s*+(=~|!~|!=|=)\s*+({QUOTED}|'[^']*+'|{_WORD})\s*+(?:,\s*+|(?=}}))"
)


class _Condition(NamedTuple):
    key: str
    fits: Callable[[str], object]
    wanted: bool


class Selector(NamedTuple):
    """A shell-style pattern of the metric's name, and conditions on labels that must all hold."""

    name: re.Pattern[str]
    conditions: list[_Condition]

    def matches(self, name: str, labels: Mapping[str, str]) -> bool:
        """As in Prometheus, an absent label counts as empty, and `__name__` is the name."""
        return self.name.match(name) is not None and all(
            bool(fits(name if key == "__name__" else labels.get(key, ""))) == wanted
            for key, fits, wanted in self.conditions
        )


def parse_selector(text: str) -> Selector | None:
    """Return None for a pattern that has no conditions in braces."""
    name = text.partition("{")[0]
    position, parts = len(name) + 1, []
    while found := _CONDITION.match(text, position):
        parts.append(found.groups())
        position = found.end()
    if not parts or text[position:] != "}":
        return None
    name_pattern = re.compile(fnmatch.translate(name.strip() or "*"))
    return Selector(name_pattern, [_condition(*part) for part in parts])


def _condition(key: str, operator: str, value: str) -> _Condition:
    value = value[1:-1] if value.startswith("'") else unquoted(value)
    fits = _expression(value) if "~" in operator else value.__eq__
    return _Condition(unquoted(key), fits, "!" not in operator)


def _expression(text: str) -> Callable[[str], object]:
    """RE2 is Prometheus' dialect, and no label that a sender chooses can make it slow."""
    options = re2.Options()
    options.log_errors, options.dot_nl = False, True
    try:
        fits: Callable[[str], object] = re2.compile(text, options).fullmatch
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise InputError(f"{text!r:.80} is not a regular expression: {cause:.80}") from None
    return fits
