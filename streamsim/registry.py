"""Classes by name: the built-in ones, and those that programs and installed packages add."""

import pkgutil
from functools import cached_property
from importlib.metadata import entry_points
from typing import Generic, TypeVar

from streamsim.errors import InputError

Entry = TypeVar("Entry")


class Registry(Generic[Entry]):
    """Imports a class only when its name is asked for.

    Args:
        label: What errors call the name, such as "kind".
        group: The entry-point group in which installed packages list theirs.
        built_in: Our own, each as "module:Class".
    """

    def __init__(self, label: str, group: str, **built_in: str) -> None:
        self._label, self._group, self._built_in = label, group, built_in
        self._loaded: dict[str, Entry] = {}

    def add(self, name: str, entry: Entry) -> None:
        if name in self._built_in:
            raise InputError(f"the {self._label} {name!r} is built in; choose another name")
        self._loaded[name] = entry

    def names(self) -> list[str]:
        return list(self._paths | dict.fromkeys(self._loaded))

    def __contains__(self, name: object) -> bool:
        return name in self._loaded or name in self._built_in or name in self._paths

    def __getitem__(self, name: object) -> Entry:
        if isinstance(name, str):
            if name in self._loaded:
                return self._loaded[name]
            if path := self._built_in.get(name) or self._paths.get(name):
                return self._loaded.setdefault(name, pkgutil.resolve_name(path))
        raise InputError(
            f"{self._label} must be one of {', '.join(self.names())}, not {name!r:.80}"
        )

    @cached_property
    def _paths(self) -> dict[str, str]:
        installed = {point.name: point.value for point in entry_points(group=self._group)}
        return self._built_in | installed | self._built_in
