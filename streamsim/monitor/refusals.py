"""Remembers refused names in a fixed space, to tell a sensor that keeps sending from a flood."""

import zlib
from array import array
from typing import Any

import numpy as np

from streamsim.online.arrays import load_into

_PLACES = 1 << 14
_LEVELS = 4
_RARER_BITS = 3  # each level takes an eighth of the names, and so keeps them 8 times as long
_MIXER = 0x9E3779B97F4A7C15


class Refusals:
    """A name that keeps returning is soon recognised, among millions that come only once."""

    def __init__(self) -> None:
        self.count = 0
        self.latest: str | None = None
        self._table = array("q")  # pairs of a name's hash and when it was last refused

    def last(self, name: str) -> int | None:
        """Return when a name was last refused, if that is remembered."""
        key, places = self._find(name)
        table = self._table
        return next((table[at + 1] for at in places if table[at] == key), None) if table else None

    def add(self, name: str, now: int) -> None:
        table = self._table = self._table or _empty_table()
        key, places = self._find(name)
        self.count, self.latest = self.count + 1, name
        chance = zlib.crc32((self.count * _MIXER).to_bytes(16, "little"))
        for level, at in enumerate(places):
            if table[at] in (key, 0) or not chance % (1 << _RARER_BITS * level):
                table[at], table[at + 1] = key, now

    @staticmethod
    def _find(name: str) -> tuple[int, range]:
        key = zlib.crc32(name.encode()) + 1
        first = key % _PLACES * 2 * _LEVELS
        return key, range(first, first + 2 * _LEVELS, 2)

    def dump(self) -> dict[str, Any]:
        return {"count": self.count, "table": np.array(self._table, np.int64)}

    def load(self, stored: dict[str, Any]) -> None:
        self.count = stored["count"]
        if self.count:
            self._table = _empty_table()
            load_into(np.frombuffer(self._table, np.int64), stored["table"])


def _empty_table() -> "array[int]":
    return array("q", [0]) * (2 * _LEVELS * _PLACES)
