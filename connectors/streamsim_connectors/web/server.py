"""The live page's server. Browsers poll it, so it queues nothing for one that has stalled."""

import asyncio
import gzip
import hashlib
import time
import uuid
from typing import Annotated, Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from streamsim import InputError
from streamsim_connectors.kafka.control import ListedRule
from streamsim_connectors.web import not_this
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.backend import PageBackend
from streamsim_connectors.web.bodies import as_json, parsed, stored_event
from streamsim_connectors.web.event_store import Cursor, EventFilter, Stored
from streamsim_connectors.web.page import render
from streamsim_connectors.web.rates import RATE_STEP
from streamsim_connectors.web.rows import channel_names, described, listing, sketch_of
from streamsim_connectors.web.rule_changes import RuleChanges
from streamsim_connectors.web.rule_from_event import can_watch_for

MAX_ROWS = 500
MAX_REQUEST_BYTES = 2 << 20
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


class _Site:
    def __init__(self, backend: PageBackend) -> None:
        self._backend, self._recent = backend, backend.recent
        self._page = render("live")
        self._packed_page = gzip.compress(self._page, 5)
        self._run = uuid.uuid4().hex  # versions start again with the server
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
        poll = parsed(msgspec.json.encode(dict(request.query)), _Poll, strict=False)
        backend, recent = self._backend, self._recent
        version, rules = self._rule_list()
        events, now = f"{self._run}-{recent.version}-{version}", time.time()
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
        return as_json(answer)

    def _list(self, poll: _Poll) -> dict[str, Any]:
        after = parsed(poll.page.encode(), Cursor) if poll.page else None
        listed = self._recent.page(poll, after, poll.limit + 1)
        rows, has_more = listed[: poll.limit], len(listed) > poll.limit
        return {
            "rows": [self._row(each.first, each.series) for each in rows],
            "older": msgspec.json.encode(rows[-1].cursor).decode() if has_more else None,
            "open": self._recent.open_incidents(),
            "listed": self._recent.count_listed(),
        }

    def _row(self, stored: Stored, together: int) -> dict[str, Any]:
        incident = self._recent.incident(stored.event)
        dismissal = self._backend.dismissal(stored.event)
        return {
            "incident": [described(each.event, shapes=False) for each in incident],
            "event": described(stored.event, shapes=False),
            "sketch": sketch_of(stored.event, stored.samples),
            "group": stored.group,
            "together": together,
            "received": stored.received,
            "dismissed": dismissal and not_this.effect(dismissal),
        }

    def _rule_list(self) -> tuple[str, bytes]:
        if self._listed[0] is not (rules := self._backend.rules):
            encoded = msgspec.json.encode([_listing(each, self._backend) for each in rules])
            self._listed = rules, hashlib.sha256(encoded).hexdigest()[:16], encoded
        return self._listed[1:]

    async def event(self, request: web.Request) -> web.Response:
        stored = stored_event(self._recent, request.query.get("id", ""))
        event, rules = stored.event, self._backend.by_name()
        rule = rules[event.rule].rule if event.rule in rules else None
        story = self._row(stored, self._recent.series_in(stored.group)) | {
            "event": described(event),
            "template": self._recent.template(stored),
            "channel_names": channel_names(rule, self._backend.channel_names()),
            "can_watch_for": can_watch_for(event),
            "can_dismiss": event.kind in not_this.KINDS and event.rule in rules,
        }
        return as_json(story)

    async def samples(self, request: web.Request) -> web.Response:
        stored = stored_event(self._recent, request.query.get("id", ""))
        samples = await self._backend.samples(stored)
        drawn = samples and await asyncio.to_thread(samples.drawn, stored.event)
        return as_json(drawn and {"x": drawn.x.tolist(), "channels": drawn.values.T.tolist()})

    async def receivers(self, request: web.Request) -> web.Response:
        rule, series = request.query.get("rule", "").strip(), request.query.get("series")
        return as_json(self._backend.receivers(rule, series))


def _listing(listed: ListedRule, backend: PageBackend) -> dict[str, Any]:
    facts = listing(listed.rule) if listed.rule else listed._asdict()
    dismissed = [
        {"id": one.event, "series": one.series, "at": one.at, "effect": not_this.effect(one)}
        for one in backend.dismissals.get(listed.name, ())
    ]
    return facts | {
        "added": listed.origin != "file",
        "alerts": backend.receivers(listed.name),
        "dismissed": dismissed,
    }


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
            *RuleChanges(backend).routes(),
        ]
    )
    return app
