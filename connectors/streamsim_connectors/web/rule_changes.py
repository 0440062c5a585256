"""The requests by which the live page adds, amends and removes rules."""

import asyncio
from typing import Annotated, TypeVar

import msgspec
from aiohttp import web

from streamsim import InputError, Rule
from streamsim_connectors.files.added_rules import rules_toml
from streamsim_connectors.web import not_this
from streamsim_connectors.web.backend import PageBackend
from streamsim_connectors.web.bodies import as_json, parsed, stored_event
from streamsim_connectors.web.event_store import Stored
from streamsim_connectors.web.rows import template_of
from streamsim_connectors.web.rule_from_event import Choice, Drafts, NewRule, can_watch_for
from streamsim_connectors.web.watched import Watched, watched_alike

_REMEMBERED = 8  # open forms


class _Identified(msgspec.Struct, forbid_unknown_fields=True):
    id: str  # an event's


class _Named(msgspec.Struct, forbid_unknown_fields=True):
    name: str


class _Ticket(msgspec.Struct, forbid_unknown_fields=True):
    ticket: Annotated[str, msgspec.Meta(min_length=1, max_length=64)]


_Value = TypeVar("_Value")


def _remember(latest: dict[str, _Value], key: str, value: _Value) -> None:
    latest.pop(key, None)
    latest[key] = value
    if len(latest) > _REMEMBERED:
        del latest[next(iter(latest))]


class RuleChanges:
    def __init__(self, backend: PageBackend) -> None:
        self._backend, self._recent = backend, backend.recent
        self._changing = asyncio.Lock()
        self._drafts: dict[str, Drafts] = {}  # by the event's id, for the latest forms
        self._tickets: dict[str, Rule | None] = {}  # what each added, or None if it was cancelled

    def routes(self) -> list[web.RouteDef]:
        posts = (
            self.form,
            self.draft,
            self.add,
            self.cancel,
            self.remove,
            self.dismiss,
            self.undismiss,
        )
        routes = [web.post(f"/api/rules/{handler.__name__}", handler) for handler in posts]
        return [web.get("/api/rule", self.export), *routes]

    def _added(self, name: str) -> Rule:
        listed = self._backend.by_name().get(name)
        if listed is None or listed.rule is None or listed.origin == "file":
            raise web.HTTPNotFound(text="No rule of that name was added while running.")
        return listed.rule

    async def export(self, request: web.Request) -> web.Response:
        name = request.query.get("name", "")
        listed = self._backend.by_name().get(name) if self._backend.dismissals.get(name) else None
        rule = listed.rule if listed and listed.rule else self._added(name)
        return as_json({"toml": rules_toml([rule], self._backend.settings)})

    async def _watched(self, stored: Stored) -> Watched:
        backend = self._backend
        try:
            points = await backend.history(stored)
        except OSError:  # the event's own values must do
            points = None
        watched = await asyncio.to_thread(Watched.of, stored.event, points, backend.settings)
        if watched is None or not can_watch_for(stored.event):
            raise InputError("This event has no values to go by.")
        return watched

    async def _new_drafts(self, identity: str) -> Drafts:
        stored = stored_event(self._recent, identity)
        event, watched, backend = stored.event, await self._watched(stored), self._backend

        def make() -> Drafts:
            others = backend.other_series(event) if watched.is_whole else []
            alike = [watched_alike(event, each, backend.settings) for each in others]
            return Drafts(event, watched, alike)

        _remember(self._drafts, identity, drafts := await asyncio.to_thread(make))
        return drafts

    async def form(self, request: web.Request) -> web.Response:
        drafts = await self._new_drafts(parsed(await request.read(), _Identified).id)
        return as_json(drafts.form({*self._backend.by_name(), *self._recent.rule_names()}))

    async def draft(self, request: web.Request) -> web.Response:
        choice = parsed(await request.read(), Choice)
        drafts = self._drafts.get(choice.id) or await self._new_drafts(choice.id)
        return as_json(await asyncio.to_thread(drafts.draft, choice))

    async def add(self, request: web.Request) -> web.Response:
        new = parsed(await request.read(), NewRule)
        rule = new.rule()
        async with self._changing:
            if new.ticket and new.ticket in self._tickets:
                raise web.HTTPConflict(text="That was cancelled, or is done already.")
            if rule.name in self._backend.by_name():
                raise web.HTTPConflict(text="There is a rule of that name already.")
            await self._backend.add(rule)
            _remember(self._tickets, new.ticket, rule)
        return as_json({"name": rule.name})

    async def cancel(self, request: web.Request) -> web.Response:
        """Undo an `add`, whether that is done, under way or yet to arrive."""
        ticket = parsed(await request.read(), _Ticket).ticket
        async with self._changing:
            if (rule := self._tickets.get(ticket)) and rule.name in self._backend.by_name():
                await self._backend.remove(rule.name)
            _remember(self._tickets, ticket, None)
        return as_json({})

    async def remove(self, request: web.Request) -> web.Response:
        name = parsed(await request.read(), _Named).name
        async with self._changing:
            await self._backend.remove(self._added(name).name)
        return as_json({"name": name})

    def _rule_of(self, stored: Stored) -> Rule:
        """Return the rule that raised an event, if it is still in force."""
        if (listed := self._backend.by_name().get(stored.event.rule)) is None:
            raise InputError("The rule that raised this event is no longer in force.")
        if (rule := listed.rule) is None:
            raise InputError("For that, start the dashboard with the workers' rules file.")
        then, now = bytes(self._recent.template(stored)), msgspec.json.encode(template_of(rule))
        if then not in (b"null", now) or rule.transform != stored.event.transform:
            raise InputError("The rule has been changed since it raised this event.")
        return rule

    async def dismiss(self, request: web.Request) -> web.Response:
        stored = stored_event(self._recent, parsed(await request.read(), _Identified).id)
        event, watched = stored.event, await self._watched(stored)
        incident = [each.event for each in self._recent.incident(event)]
        later = [each for each in incident if each.end > event.end]
        async with self._changing:
            rule, names = self._rule_of(stored), self._backend.channel_names()
            dismissal = await asyncio.to_thread(
                not_this.dismissal_of, rule, [event, *later], watched, names
            )
            reach = await asyncio.to_thread(not_this.reach, rule, dismissal, event, self._recent)
            await self._backend.dismiss(dismissal)
        return as_json({"reach": reach})

    async def undismiss(self, request: web.Request) -> web.Response:
        identity = parsed(await request.read(), _Identified).id
        async with self._changing:
            await self._backend.undismiss(identity)
        return as_json({})
