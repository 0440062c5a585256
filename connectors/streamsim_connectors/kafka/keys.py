"""Notices keys that do not keep a series in one partition, such as a random key per record."""

from streamsim.formats.decoder import Run

REMEMBERED_SERIES = 10_000


class KeySample:
    """Looks at one record of each batch, which costs nothing and soon meets a series again."""

    def __init__(self) -> None:
        self._keys: dict[str, int] = {}
        self.stray: str | None = None  # the latest series seen under a second key

    def check(self, run: Run) -> None:
        name, key = run.names[-1], hash(run.records[-1].key)
        if len(self._keys) >= REMEMBERED_SERIES:
            self._keys.clear()
        if self._keys.get(name, key) != key:
            self.stray = name
        self._keys[name] = key
