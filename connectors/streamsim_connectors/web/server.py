"""The live page's server. Browsers poll it, so it queues nothing for one that has stalled."""

import asyncio
import gzip
import hashlib
import time
import uuid
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streamsim import InputError, Rule
from streamsim_connectors.files.added_rules import rules_toml
from streamsim_connectors.kafka.control import ListedRule
from streamsim_connectors.runtime.shapes import without_shapes
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.backend import PageBackend
from streamsim_connectors.web.event_store import Cursor, EventFilter, Stored
from streamsim_connectors.web.page import render
from streamsim_connectors.web.rates import RATE_STEP
from streamsim_connectors.web.rows import channel_names, described, listing, sketch_of
from streamsim_connectors.web.rule_from_event import Choice, Drafts, NewRule, can_watch_for
from streamsim_connectors.web.watched import Watched

MAX_ROWS = 500
MAX_REQUEST_BYTES = 2 << 20
_REMEMBERED = 16  # open forms
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Poll(EventFilter):
    page: str = ""  # the `older` of the page before
    limit: Annotated[int, msgspec.Meta(ge=1, le=MAX_ROWS)] = 100
    events: str = ""  # the versions that the page has
    rules: str = ""


class _Named(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class _Ticket(msgspec.Struct, forbid_unknown_fields=True):
    ticket: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


_Body = TypeVar("_Body")


def _remember(latest: dict[str, _Body], key: str, value: _Body) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > _REMEMBERED:
        del latest[next(iter(latest))]


def _parsed(text: bytes, form: type[_Body], strict: bool = True) -> _Body:
    try:
        return msgspec.json.decode(text, type=form, strict=strict)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(str(error)) from None


def _json(content: object) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), content_type="application/json")


class _Site:
    def __init__(self, backend: PageBackend) -> None:
        self._backend, self._recent = backend, backend.recent
        self._page = render("live")
        self._packed_page = gzip.compress(self._page, 5)
        self._run = uuid.uuid4().hex  # versions start again with the server
        self._changing = asyncio.Lock()
        self._drafts: dict[str, Drafts] = {}  # by the event's id, for the latest forms
        self._tickets: dict[str, Rule | None] = {}  # what each added, or None if it was cancelled
        self._listed: tuple[list[ListedRule] | None, str, bytes] = (None, "", b"")

    async def page(self, request: web.Request) -> web.Response:
        packed = "gzip" in request.headers.get("Accept-Encoding", "")
        return web.Response(
            body=self._packed_page if packed else self._page,
            headers={"Content-Encoding": "gzip"} if packed else {},
            content_type="text/html",
            charset="utf-8",
        )

    async def feed(self, request: web.Request) -> web.Response:
        poll = _parsed(msgspec.json.encode(dict(request.query)), _Poll, strict=False)
        backend, recent = self._backend, self._recent
        version, rules = self._rule_list()
        events, now = f"{self._run}-{recent.version}", time.time()
        backend.asked_at = now
        answer = backend.status(now) | {
            "now": now,
            "total": recent.total,
            "kept": recent.kept,
            "seen_rules": recent.rule_names(),
            "kinds": list(recent.kinds),
            "rates": recent.rates(),
            "rate_step": RATE_STEP,
            "events_version": events,
            "events": None if poll.events == events else self._list(poll),
            "rules_version": version,
            "rules": None if poll.rules == version else msgspec.Raw(rules),
        }
        backend.has_told_end = backend.ending is not None
        return _json(answer)

    def _list(self, poll: _Poll) -> dict[str, Any]:
        after = _parsed(poll.page.encode(), Cursor) if poll.page else None
        listed = self._recent.page(poll, after, poll.limit + 1)
        rows, has_more = listed[: poll.limit], len(listed) > poll.limit
        return {
            "rows": [self._row(each.first, each.series) for each in rows],
            "older": msgspec.json.encode(rows[-1].cursor).decode() if has_more else None,
            "open": self._recent.open_incidents(),
        }

    def _row(self, stored: Stored, together: int) -> dict[str, Any]:
        incident = self._recent.incident(stored.event)
        return {
            "incident": [described(without_shapes(each.event)) for each in incident],
            "event": described(without_shapes(stored.event)),
            "sketch": sketch_of(stored.event, stored.samples),
            "group": stored.group,
            "together": together,
            "received": stored.received,
        }

    def _rule_list(self) -> tuple[str, bytes]:
        if self._listed[0] is not (rules := self._backend.rules):
            encoded = msgspec.json.encode([_listing(each, self._backend) for each in rules])
            self._listed = rules, hashlib.sha256(encoded).hexdigest()[:16], encoded
        return self._listed[1:]

    def _by_name(self) -> dict[str, ListedRule]:
        return {listed.name: listed for listed in self._backend.rules}

    def _stored(self, identity: str) -> Stored:
        if (stored := self._recent.find(identity)) is None:
            raise web.HTTPNotFound(text="This event is not among those that are kept.")
        return stored

    async def event(self, request: web.Request) -> web.Response:
        stored = self._stored(request.query.get("id", ""))
        event, rules = stored.event, self._by_name()
        rule = rules[event.rule].rule if event.rule in rules else None
        story = self._row(stored, self._recent.series_in(stored.group)) | {
            "event": described(event),
            "template": self._recent.template(stored),
            "channel_names": channel_names(rule, self._backend.channel_names()),
            "can_watch_for": can_watch_for(event),
        }
        return _json(story)

    async def samples(self, request: web.Request) -> web.Response:
        stored = self._stored(request.query.get("id", ""))
        samples = await self._backend.samples(stored)
        drawn = samples and await asyncio.to_thread(samples.drawn, stored.event)
        return _json(drawn and {"x": drawn.x.tolist(), "channels": drawn.values.T.tolist()})

    async def receivers(self, request: web.Request) -> web.Response:
        rule, series = request.query.get("rule", "").strip(), request.query.get("series")
        return _json(self._backend.receivers(rule, series))

    def _added(self, name: str) -> Rule:
        listed = self._by_name().get(name)
        if listed is None or listed.rule is None or listed.origin == "file":
            raise web.HTTPNotFound(text="No rule of that name was added while running.")
        return listed.rule

    async def export(self, request: web.Request) -> web.Response:
        rule = self._added(request.query.get("name", ""))
        return _json({"toml": rules_toml([rule], self._backend.settings)})

    async def _new_drafts(self, identity: str) -> Drafts:
        stored, backend = self._stored(identity), self._backend
        try:
            points = await backend.history(stored)
        except OSError:  # the form says that it has only the event's own values
            points = None
        watched = await asyncio.to_thread(Watched.of, stored.event, points, backend.settings)
        if watched is None or not can_watch_for(stored.event):
            raise InputError("This event has no values to make a rule from.")
        drafts = await asyncio.to_thread(Drafts, stored.event, watched)
        _remember(self._drafts, identity, drafts)
        return drafts

    async def form(self, request: web.Request) -> web.Response:
        drafts = await self._new_drafts(_parsed(await request.read(), Choice).id)
        return _json(drafts.form({*self._by_name(), *self._recent.rule_names()}))

    async def draft(self, request: web.Request) -> web.Response:
        choice = _parsed(await request.read(), Choice)
        drafts = self._drafts.get(choice.id) or await self._new_drafts(choice.id)
        return _json(await asyncio.to_thread(drafts.draft, choice))

    async def add(self, request: web.Request) -> web.Response:
        new = _parsed(await request.read(), NewRule)
        rule = new.rule()
        async with self._changing:
            if new.ticket and new.ticket in self._tickets:
                raise web.HTTPConflict(text="That was cancelled, or is done already.")
            if rule.name in self._by_name():
                raise web.HTTPConflict(text="There is a rule of that name already.")
            await self._backend.add(rule)
            _remember(self._tickets, new.ticket, rule)
        return _json({"name": rule.name})

    async def cancel(self, request: web.Request) -> web.Response:
        """Undo an `add`, whether that is done, under way or yet to arrive."""
        ticket = _parsed(await request.read(), _Ticket).ticket
        async with self._changing:
            if (rule := self._tickets.get(ticket)) and rule.name in self._by_name():
                await self._backend.remove(rule.name)
            _remember(self._tickets, ticket, None)
        return _json({})

    async def remove(self, request: web.Request) -> web.Response:
        name = _parsed(await request.read(), _Named).name
        async with self._changing:
            await self._backend.remove(self._added(name).name)
        return _json({"name": name})


def _listing(listed: ListedRule, backend: PageBackend) -> dict[str, Any]:
    facts = listing(listed.rule) if listed.rule else listed._asdict()
    return facts | {"added": listed.origin != "file", "alerts": backend.receivers(listed.name)}


def page_app(backend: PageBackend, access: Access) -> web.Application:
    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        access.check(request)
        try:
            return await handler(request)
        except InputError as error:
            raise web.HTTPBadRequest(text=str(error)) from None
        except OSError as error:
            raise web.HTTPServiceUnavailable(text=str(error)) from None

    async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS)

    site = _Site(backend)
    app = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
    app.on_response_prepare.append(add_headers)
    app.add_routes(
        [
            web.get("/", site.page),
            web.get("/api/feed", site.feed),
            web.get("/api/event", site.event),
            web.get("/api/samples", site.samples),
            web.get("/api/receivers", site.receivers),
            web.get("/api/rule", site.export),
            web.post("/api/rules/form", site.form),
            web.post("/api/rules/draft", site.draft),
            web.post("/api/rules/add", site.add),
            web.post("/api/rules/cancel", site.cancel),
            web.post("/api/rules/remove", site.remove),
        ]
    )
    return app
