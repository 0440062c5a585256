"""Standard records, and the parsing that every JSON format shares."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import Any

import msgspec

from streamsim.errors import InputError
from streamsim.formats.codec import Codec, RawRecord, Reading

MAX_NESTING = 64
SHALLOW_BYTES = 2 * MAX_NESTING  # valid JSON this short is within the limit

_STRING = rb'"(?:[^"\\]|\\.)*+"?'
_NOT_A_BRACKET = re.compile(_STRING + rb'|[^"\[\]{}]+', re.DOTALL)
_NOT_FINITE = re.compile(b"(" + _STRING + rb")|[-+]?(?:nan|inf(?:inity)?)", re.DOTALL | re.I)
parse_standard = msgspec.json.Decoder(Reading | list[Reading] | float | None, strict=False).decode


class JsonRecords(Codec):
    def decode(self, record: RawRecord) -> Reading | list[Reading]:
        found = parse_json(record.value, parse_standard)
        return Reading(value=found) if found is None or type(found) is float else found


def parse_json(raw: bytes, parse: Callable[[bytes], Any] = msgspec.json.decode) -> Any:
    if len(raw) > SHALLOW_BYTES:
        check_nesting(raw)
    try:
        try:
            return parse(raw)
        except msgspec.DecodeError:  # Python's `json` writes NaN and Infinity, which JSON lacks
            return parse(_NOT_FINITE.sub(lambda found: found[1] or b"null", raw))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(str(error)) from None


def check_nesting(raw: bytes) -> None:
    # The parser's own limit moves with the call stack, and a replay must decide the same way.
    # Deleting one byte value runs at memchr's speed; `count` is ten times slower.
    if len(raw) - len(raw.replace(b"[", b"").replace(b"{", b"")) > MAX_NESTING:
        steps = (1 if bracket in b"[{" else -1 for bracket in _NOT_A_BRACKET.sub(b"", raw))
        if any(depth > MAX_NESTING for depth in accumulate(steps)):
            raise InputError(f"the record nests more than {MAX_NESTING} levels deep")
