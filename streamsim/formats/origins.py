"""Notices when different labels give one series name, as `src=eu` and `dst=eu` can."""

from collections.abc import Sequence

import msgspec

from streamsim.errors import InputError
from streamsim.formats.codec import Reading

GENERATION_BYTES = 32 << 20
ENTRY_BYTES = 100  # besides the name


class LabelledReading(Reading, gc=False):
    """`origin` differs between readings that have one name but came from different labels.

    It is 0 where the name leaves nothing out.
    """

    origin: int = 0


class Origins(msgspec.Struct):
    """The origin that each name was first seen with.

    A name is forgotten once two generations of others have passed without it. That depends only
    on the order of the records, so a replay decides alike.
    """

    recent: dict[str, int] = {}
    older: dict[str, int] = {}
    recent_bytes: int = 0

    def check(self, readings: Sequence[Reading]) -> None:
        for reading in readings:
            if type(reading) is not LabelledReading or not reading.origin:
                continue
            name = str(reading.series)
            if (first := self.recent.get(name)) is None:
                first = self._remember(name, self.older.get(name, reading.origin))
            if first != reading.origin:
                raise InputError(
                    f"other labels already gave the series name {name!r:.200}, and the two would "
                    "be mixed: set `label_keys = true` under [kafka.format], or change the labels"
                )

    def _remember(self, name: str, origin: int) -> int:
        if self.recent_bytes > GENERATION_BYTES:
            self.older, self.recent, self.recent_bytes = self.recent, {}, 0
        self.recent[name] = origin
        self.recent_bytes += len(name) + ENTRY_BYTES
        return origin
