"""What the page's handlers share: reading a request, and answering it."""

from typing import TypeVar

import msgspec
from aiohttp import web

from streamsim import InputError
from streamsim_connectors.web.event_store import EventStore, Stored

_Body = TypeVar("_Body")


def parsed(text: bytes, form: type[_Body], strict: bool = True) -> _Body:
    try:
        return msgspec.json.decode(text, type=form, strict=strict)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(str(error)) from None


def as_json(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")


def stored_event(store: EventStore, identity: str) -> Stored:
    if (stored := store.find(identity)) is None:
        raise web.HTTPNotFound(text="This event is not among those that are kept.")
    return stored
