"""The kinds of rule, and rules from plain settings, as files, snapshots and records hold them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from streamsim.errors import InputError
from streamsim.monitor.migrations import migrated, versioned
from streamsim.monitor.rules.base import Rule
from streamsim.registry import Registry

KINDS: Registry[type[Rule]] = Registry(
    "kind",
    "streamsim.rules",
    match="streamsim:MatchRule",
    nearest="streamsim:NearestRule",
    motif="streamsim:MotifRule",
    novelty="streamsim:NoveltyRule",
    silence="streamsim:SilenceRule",
    regime="streamsim:RegimeRule",
)

RuleClass = TypeVar("RuleClass", bound=type[Rule])


def register_rule(rule_class: RuleClass) -> RuleClass:
    """Make a subclass of `Rule` known by its `kind`, to monitors, rules files and snapshots.

    Args:
        rule_class: The class. Use this function as its decorator.

    Returns:
        The same class.

    Example:
        `examples/plugins/stuck.py` registers the kind "stuck" when it is imported.

        >>> import examples.plugins.stuck
        >>> rule_from_dict({"name": "frozen", "kind": "stuck", "repeats": 5}).repeats
        5
    """
    KINDS.add(rule_class.kind, rule_class)
    return rule_class


def rule_from_dict(settings: Mapping[str, Any], step: float | None = None) -> Rule:
    """Build a rule from a table of settings. A template must be inline: no file is read.

    Lengths that are durations become points of `step` seconds.
    """
    if not isinstance(settings, Mapping):
        raise InputError(f"a rule must be a table of settings, not {settings!r:.80}")
    arguments = dict(settings)
    label = f"rule {arguments['name']!r:.80}" if "name" in arguments else "a rule"
    keys = f"but its keys are {', '.join(map(str, settings)):.200}"
    if not (kind := arguments.pop("kind", None)):
        raise InputError(f"{label} needs a kind, one of {', '.join(KINDS.names())}, {keys}")
    try:
        rule_class: Callable[..., Rule] = KINDS[kind]
        parameters = inspect.signature(rule_class).parameters
        named = {key: each for key, each in parameters.items() if each.kind != each.VAR_KEYWORD}
        if len(named) == len(parameters) and (unknown := arguments.keys() - named.keys()):
            raise InputError(f"unknown option {min(unknown)!r:.80}")
        for key, each in named.items():
            if each.default is each.empty and key not in arguments:
                raise InputError(f"needs a {key}, {keys}")
        return rule_class(**arguments).at_step(step)
    except (TypeError, ValueError, OverflowError) as error:  # from another package's kind, too
        raise InputError(f"{label}: {error}") from error


def dump_rule(rule: Rule) -> dict[str, Any]:
    """Return a rule with its defaults spelt out, so that no later release can change it."""
    state = {"settings": rule.settings(), "defaulted": rule.defaulted}
    return {"kind": rule.kind, **versioned(rule, state)}


def load_rule(stored: dict[str, Any]) -> Rule:
    """Rebuild what `dump_rule` gave. A default that has changed since becomes explicit."""
    if (kind := stored["kind"]) not in KINDS:
        raise InputError(f"a stored rule is of the kind {kind!r:.80}: load the plugin for that")
    state = migrated(KINDS[kind], dict(stored))
    settings = state["settings"]
    rule = rule_from_dict({k: v for k, v in settings.items() if k not in state["defaulted"]})
    return rule if settings.items() <= rule.settings().items() else rule_from_dict(settings)
