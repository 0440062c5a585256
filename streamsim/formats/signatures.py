"""Tells the formats apart by how their records start, without loading their libraries."""

import re

_START_BYTES = 4096
_VARINT = rb"[\x80-\xff]{0,4}[\x00-\x7f]"
_SIGNATURES = {
    name: re.compile(pattern, re.DOTALL)
    for name, pattern in {
        # A zero byte and a schema's id. Only the registry knows the type for sure.
        "json_schema": rb'\x00\x00...[\s\[]*+\{\s*+"',
        "protobuf": rb"\x00\x00...\x00[\x08-\x0a\x0d]",
        "avro": rb"\x00\x00....",
        "otlp_json": rb'\s*+\{\s*+"resourceMetrics"',
        "telegraf": rb'\s*+\{\s*+"(?:metrics"\s*+:\s*+\[\s*+\{\s*+")?fields"\s*+:\s*+\{',
        "json": rb'[\s\[]*+\{(?=.*?"series"\s*+:).*?"values?"\s*+:',
        # With a time of ten digits or more, since `Sample rate=120` may head a CSV file.
        "influx": rb'[^\s{\["\x00-\x1f](?:\\ |\S)*+ (?:\\ |[^\s=])++=[^\n]* \d{10,19}\s*?(?:\n|\Z)',
        "prometheus": _VARINT + rb"[^\n].{0,3}\n.{0,200}?\n\x08__name__\x12",
        "otlp": rb"\n" + _VARINT + rb"[\n\x12]",
    }.items()
}


def likely_format(raw: bytes) -> str | None:
    """Name the built-in format that a record looks like, if any."""
    start = raw[:_START_BYTES]
    return next((name for name, known in _SIGNATURES.items() if known.match(start)), None)
