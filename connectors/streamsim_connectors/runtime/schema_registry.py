"""Fetches the schemas that records name from a registry with Confluent's API."""

import time
from collections.abc import Iterable
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

import msgspec

from streamsim.formats.decoder import Decoder
from streamsim.formats.registry.framed import PASSWORD_VARIABLE, Framed, Schema, SchemaText
from streamsim_connectors.runtime.credentials import read_password, tls_context
from streamsim_connectors.runtime.http import basic_login

ANSWER_SECONDS = 10.0
UNKNOWN_SECONDS = 1.0  # for which an id that the registry lacks is not asked for again
MAX_SCHEMA_BYTES = 8 << 20  # with those that it refers to
MAX_REFERENCES = 200
_NOT_FOUND = (40401, 40402, 40403)  # a subject, a version, a schema


class _Reference(msgspec.Struct, frozen=True):
    name: str
    subject: str
    version: int


class _Registered(msgspec.Struct, rename="camel"):
    schema: str
    schema_type: str | None = None
    references: list[_Reference] | None = None


class _Refusal(msgspec.Struct):
    error_code: int


class _UnusableError(Exception):
    """The schema's fault, which no retry will mend."""


class SchemaRegistry:
    """The registry of a codec. A ConnectionError means that the records must wait."""

    def __init__(self, codec: Framed) -> None:
        self._codec, self._url = codec, codec.registry.rstrip("/")
        self._tls = tls_context(codec.ca_file, codec.cert_file, codec.key_file)
        self._login = None
        if codec.username:
            password = read_password(codec.username, PASSWORD_VARIABLE, codec.password_file)
            self._login = basic_login(codec.username, password)
        self._unknown: set[int] = set()
        self._forget_at = 0.0

    def wanted(self, records: Iterable[Any]) -> list[int]:
        """Return the ids to fetch before these records are decoded."""
        if time.monotonic() > self._forget_at:
            self._unknown, self._forget_at = set(), time.monotonic() + UNKNOWN_SECONDS
        return [each for each in self._codec.unknown_ids(records) if each not in self._unknown]

    def learn(self, records: Iterable[Any]) -> None:
        """Give the codec the schemas of these records. This blocks."""
        for number in self.wanted(records):
            if schema := self.fetch(number):
                self._codec.schemas[number] = schema

    def fetch(self, number: int) -> Schema | None:
        """Return None only if the registry itself says that it has no such schema. This blocks."""
        try:
            if (registered := self._get(f"schemas/ids/{number}?format=serialized")) is None:
                self._unknown.add(number)
                return None
            ordered = self._referred(registered, {})
        except _UnusableError as error:
            return Schema(fault=f"cannot be used: {error}")
        own = SchemaText(f"schema-{number}.proto", registered.schema)
        try:
            return self._codec.compile(registered.schema_type or "AVRO", [*ordered, own])
        except OSError as error:
            raise ConnectionError(f"cannot compile schema {number}: {error}") from None

    def _referred(self, registered: _Registered, sizes: dict[_Reference, int]) -> list[SchemaText]:
        """Return the schemas that one refers to, each after those that it refers to itself."""
        texts = []
        for each in registered.references or ():
            if each in sizes:
                continue
            path = f"subjects/{quote(each.subject, safe='')}/versions/{each.version}"
            if (found := self._get(f"{path}?deleted=true&format=serialized")) is None:
                raise _UnusableError(f"the registry lacks {each.name!r:.200}, which it refers to")
            sizes[each] = len(found.schema)
            if len(sizes) > MAX_REFERENCES or sum(sizes.values()) > MAX_SCHEMA_BYTES:
                raise _UnusableError("the schemas that it refers to are too many or too large")
            texts += [*self._referred(found, sizes), SchemaText(each.name, found.schema)]
        return texts

    def _get(self, path: str) -> _Registered | None:
        request = Request(f"{self._url}/{path}", headers={"Accept": "application/json"})
        if self._login:
            request.add_unredirected_header("Authorization", self._login)
        try:
            try:
                with urlopen(request, timeout=ANSWER_SECONDS, context=self._tls) as answer:
                    body = answer.read(MAX_SCHEMA_BYTES + 1)
            except HTTPError as refusal:
                with refusal:
                    if refusal.code == 404 and _says_not_found(refusal.read(1 << 16)):
                        return None
                login = refusal.code in (401, 403)
                advice = "`username` and the password" if login else "`registry`"
                cause = f"it answered {refusal.code}" + f"; check {advice}" * (refusal.code < 429)
            else:
                if len(body) > MAX_SCHEMA_BYTES:
                    raise _UnusableError(f"it is over {MAX_SCHEMA_BYTES >> 20} MiB")
                return msgspec.json.decode(body, type=_Registered)
        except (msgspec.DecodeError, ValueError, RecursionError):
            cause = "its answer is no schema; check `registry`"
        except (OSError, HTTPException) as error:
            cause = str(error.reason if isinstance(error, URLError) else error)
        raise ConnectionError(f"cannot use the schema registry at {self._url}: {cause}")


def _says_not_found(body: bytes) -> bool:
    """A proxy or a wrong path gives a 404 too, which must not cost any record."""
    try:
        return msgspec.json.decode(body, type=_Refusal).error_code in _NOT_FOUND
    except msgspec.DecodeError:
        return False


def registry_of(decoder: Decoder) -> SchemaRegistry | None:
    return SchemaRegistry(decoder.codec) if isinstance(decoder.codec, Framed) else None
