"""Versions for the parts of a snapshot, and the steps that bring old ones up to date.

A class with stored state lists its steps in `migrations`, oldest first, and its version is one more
than their number. A step takes what the version before it dumped and the object that will load it.
"""

from collections.abc import Callable
from typing import Any, ClassVar

from streamsim.errors import InputError

Migrations = tuple[Callable[[Any, Any], Any], ...]


class Versioned:
    """Something that a snapshot holds."""

    migrations: ClassVar[Migrations] = ()


def versioned(owner: Versioned, state: Any) -> dict[str, Any]:
    return {"version": len(owner.migrations) + 1, "state": state}


def migrated(owner: Versioned | type[Versioned], stored: dict[str, Any]) -> Any:
    """Return the state that `versioned` wrapped, as this release would have dumped it."""
    version, state = stored["version"], stored.pop("state")
    if version > len(owner.migrations) + 1:
        raise InputError("this snapshot is from a newer release; upgrade streamsim to read it")
    for step in owner.migrations[version - 1 :]:
        state = step(state, owner)
    return state
