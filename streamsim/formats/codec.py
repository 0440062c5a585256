"""What a format must do, and the formats by name."""

from typing import Any, Protocol

import msgspec
from msgspec import UNSET, UnsetType

from streamsim.errors import InputError
from streamsim.registry import Registry

Time = float | str | None
Value = float | list[float | None] | None
FormatSpec = str | dict[str, Any] | None  # a name, or a table of settings; None is "json"


class RawRecord(Protocol):
    """A Kafka record, or a line of a file or a pipe."""

    value: bytes
    key: bytes | None


class Reading(msgspec.Struct, gc=False):
    """Points of one series. The fields are those of a standard record, and default alike."""

    series: str | int | None = None
    time: Time | UnsetType = UNSET
    value: Value | UnsetType = UNSET
    values: list[Value] | None = None
    times: list[Time] | None = None
    interval: float | None = None
    timestamp: Time | UnsetType = UNSET
    labels: Any = None  # a dict; anything else is ignored, as other fields are


class Codec(msgspec.Struct, forbid_unknown_fields=True):
    """A format. The fields of a subclass are its settings under `[kafka.format]`."""

    def channel_names(self) -> tuple[str, ...]:
        """Return what the format calls the channels of its points, if it names them."""
        return ()

    def decode(self, record: RawRecord) -> Reading | list[Reading]:
        """Read a record, or raise InputError. A replay needs the same result every time."""
        raise NotImplementedError


FORMATS: Registry[type[Codec]] = Registry(
    "format",
    "streamsim.formats",
    json="streamsim.formats.json_records:JsonRecords",
    paths="streamsim.formats.field_paths:FieldPaths",
    telegraf="streamsim.formats.field_paths:Telegraf",
)
register_format = FORMATS.add


def make_codec(form: FormatSpec) -> Codec:
    settings = {"name": "paths"} | form if isinstance(form, dict) else {"name": form or "json"}
    try:
        kind = FORMATS[settings.pop("name")]
        return msgspec.convert(settings, kind, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"format: {error}") from None
