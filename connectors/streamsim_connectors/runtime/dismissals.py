"""Not this: what was added to a rule's `unless` on the page, kept apart from the rule itself.

So it can be undone, and the rule stays its file's, to be edited there.
"""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import msgspec

from streamsim import InputError, Rule
from streamsim.limits import MAX_COUNTER_EXAMPLES

log = logging.getLogger(__name__)

_BASIS = "kind", "template", "normalize", "transform", "channels"


class Dismissal(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    event: str  # the id of the event that was dismissed
    rule: str
    basis: str  # `basis_of` that rule
    series: str
    at: float  # by the machine's clock
    entry: Any  # of `unless`, as a rules file would have it


def basis_of(rule: Rule) -> str:
    """Sum up what a dismissal depends on. It outlasts other edits, such as of a threshold."""
    basis = list(map(rule.settings().get, _BASIS))
    return hashlib.sha256(msgspec.json.encode(basis)).hexdigest()[:16]


def unless_of(rule: Rule) -> list[Any]:
    entries: list[Any] = rule.settings().get("unless", [])
    return entries


def in_force(rules: Iterable[Rule], dismissals: Iterable[Dismissal]) -> dict[str, list[Dismissal]]:
    """Return those that apply to these rules, by the rule's name."""
    named, found = {rule.name: rule for rule in rules}, defaultdict(list)
    for dismissal in dismissals:
        found[dismissal.rule].append(dismissal)
    bases = {name: basis_of(named[name]) for name in found.keys() & named.keys()}
    return {name: [one for one in found[name] if one.basis == bases[name]] for name in bases}


def with_dismissals(rules: Iterable[Rule], dismissals: Iterable[Dismissal]) -> list[Rule]:
    applying = in_force(rules := list(rules), dismissals)
    return [
        _extended(rule, applying[rule.name]) if rule.name in applying else rule for rule in rules
    ]


def without_dismissals(rules: Iterable[Rule], dismissals: Iterable[Dismissal]) -> list[Rule]:
    applying, plain = in_force(rules := list(rules), dismissals), []
    for rule in rules:
        gone = [dismissal.entry for dismissal in applying.get(rule.name, ())]
        kept = [entry for entry in unless_of(rule) if entry not in gone] if gone else None
        plain.append(rule if kept is None else rule.replace(unless=kept))
    return plain


def _extended(rule: Rule, dismissals: list[Dismissal]) -> Rule:
    entries = unless_of(rule)
    own = len(entries)
    for dismissal in dismissals:
        if dismissal.entry not in entries and len(entries) < MAX_COUNTER_EXAMPLES:
            try:
                rule.replace(unless=[dismissal.entry])
            except InputError as error:  # one bad record must not stop the rule
                log.warning("rule %s cannot take a dismissal: %s", rule.name, error)
            else:
                entries.append(dismissal.entry)
    return rule.replace(unless=entries) if len(entries) > own else rule
