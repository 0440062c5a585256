"""Rules from plain settings, as files, snapshots and control records hold them."""

import importlib
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from streamsim.errors import InputError
from streamsim.monitor.rules.base import Rule

__all__ = ["Rule", "rule_from_dict"]

# Each kind's class, among the package's exports.
_KINDS = {
    "match": "MatchRule",
    "nearest": "NearestRule",
    "motif": "MotifRule",
    "novelty": "NoveltyRule",
}


def rule_from_dict(settings: Mapping[str, Any]) -> Rule:
    """Build a rule from a table of settings. A template must be inline: no file is read."""
    if not isinstance(settings, Mapping):
        raise InputError(f"a rule must be a table of settings, not {settings!r:.80}")
    arguments = dict(settings)
    label = f"rule {arguments['name']!r:.80}" if "name" in arguments else "a rule"
    kind = arguments.pop("kind", None)
    if not isinstance(kind, str) or kind not in _KINDS:
        given = (
            f"not {kind!r:.80}"
            if kind
            else f"but its keys are {', '.join(map(str, settings)):.200}"
        )
        raise InputError(f"{label} needs a kind, one of {', '.join(_KINDS)}, {given}")
    rule_class: Callable[..., Rule] = getattr(importlib.import_module("streamsim"), _KINDS[kind])
    signature = inspect.signature(rule_class)
    try:
        signature.bind_partial(**arguments)
        needed = [
            key
            for key, p in signature.parameters.items()
            if p.default is p.empty and p.kind != p.VAR_KEYWORD
        ]
        for key in [key for key in needed if key not in arguments]:
            raise InputError(
                f"needs a {key}, but its keys are {', '.join(map(str, settings)):.200}"
            )
        return rule_class(**arguments)
    except (TypeError, ValueError) as error:
        message = str(error).replace("got an unexpected keyword argument", "unknown option")
        raise InputError(f"{label}: {message}") from None
