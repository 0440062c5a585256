"""Remembers the series names that encoded labels give, since making one costs more than a point."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from sys import getsizeof
from typing import Any

from streamsim.errors import InputError
from streamsim.limits import MAX_NAME_LENGTH

CACHE_BYTES = 64 << 20
MAX_NAME_CHARACTERS = 64 << 20  # of one record, which may give long labels to many points

_ENTRY_BYTES = 100  # the dict's own
_REFILL_AFTER = 8  # times its size, in names that found no room

Key = tuple[Any, ...]  # of bytes and text


class NameCache:
    """`make` yields a key's names, from the key alone. So the cache changes no result.

    When full it keeps what it has for a while: series come round in turn, so making room for each
    new name would lose every one just before it is needed.
    """

    def __init__(self, make: Callable[[Key], Iterable[str]]) -> None:
        self._make = make
        self._names: dict[Key, tuple[str, ...]] = {}
        self._offered_bytes = self._longest = 0

    def names(self, keys: Sequence[Key]) -> list[str]:
        """Return the names of each key in turn."""
        try:
            names = list(chain.from_iterable(map(self._names.__getitem__, keys)))
            if len(names) * self._longest <= MAX_NAME_CHARACTERS:
                return names
        except KeyError:
            pass
        found: dict[Key, list[str]] = {key: [] for key in keys}
        characters = 0
        for key, own in found.items():
            for name in (known := self._names.get(key)) or self._make(key):
                own.append(name)
                if (characters := characters + len(name)) > MAX_NAME_CHARACTERS:
                    raise InputError(
                        f"the series' names have over {MAX_NAME_CHARACTERS:,} characters"
                    )
            if known is None and max(map(len, own), default=0) <= MAX_NAME_LENGTH:
                self._offer(key, tuple(own))
        return list(chain.from_iterable(map(found.__getitem__, keys)))

    def _offer(self, key: Key, names: tuple[str, ...]) -> None:
        self._offered_bytes += _ENTRY_BYTES + sum(map(getsizeof, (key, names, *key, *names)))
        if self._offered_bytes <= CACHE_BYTES:
            self._names[key] = names
            self._longest = max([self._longest, *map(len, names)])
        elif self._offered_bytes > _REFILL_AFTER * CACHE_BYTES:
            self._names, self._offered_bytes, self._longest = {}, 0, 0
