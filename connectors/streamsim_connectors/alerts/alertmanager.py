"""Keeps alerts firing in Alertmanager, which holds them in memory only and expects repeats."""

import asyncio
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
from msgspec.structs import replace

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.alert_labels import alert_labels
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.alerts.firing import AlertKey, FiringAlert, FiringStore
from streamsim_connectors.alerts.messages import description, headline, is_end, link_to
from streamsim_connectors.alerts.posting import TOO_LARGE, Failure, Poster, pauses

MOST_ALERTS = 1000  # in one request
_POLL_SECONDS = 0.1
_CLOCK_SKEW = 5.0  # an end is sent again until it lies this far in the past
_BACKLOG_SECONDS = 3.0  # after a start, for ends that are waiting to arrive first


def _key_of(event: Event) -> AlertKey:
    """Alertmanager notifies only of new labels, so an incident's later pages need their own."""
    escalation = "" if event.stage in (None, "opened") else f"{event.stage}-{event.id}"
    return event.rule, event.series, event.kind, escalation


class Alertmanager:
    """One alert for each rule, series and kind, so that Alertmanager can route and silence by them.

    Alertmanager is promised at most `resolve_after` at a time, so an alert ends if we vanish.
    With `resumable`, a later process will get the ends of the incidents that this one opens.
    """

    def __init__(
        self, destination: Destination, poster: Poster, store: FiringStore, resumable: bool
    ) -> None:
        self._destination, self._poster = destination, poster
        self._store, self._resumable = store, resumable
        self._interval = min(destination.resend_interval, destination.resolve_after / 3)
        self._alerts: dict[AlertKey, FiringAlert] = {}
        self._lock = asyncio.Lock()  # or a repeat could overtake an end
        self._next_resend = 0.0
        self.failure: Failure | None = None  # of the last repeat
        self.leaving = False  # set it to have all sent once more, before the process ends
        self.left = False

    def __len__(self) -> int:
        return len(self._alerts)

    def seconds_to_confirm(self) -> float:
        """How long until Alertmanager has had the newest alert for long enough to tell someone."""
        starts = [alert.starts for alert in list(self._alerts.values()) if not alert.confirmed]
        return max(starts, default=0.0) + self._interval - time.time()

    async def send(self, events: Sequence[Event]) -> Failure | None:
        """Post one message's events, and remember their alerts if it is accepted."""
        async with self._lock:
            await self._load()
            now = time.time()
            ends = is_end(events[0])
            alerts = list(self._ended(events, now) if ends else self._fired(events, now))
            failure = await self._post(alerts, now) if alerts else None
            if ends or not failure:  # an incident is over, whether or not Alertmanager heard
                await self._remember(alerts, [], now)
            return failure

    def _fired(self, events: Sequence[Event], now: float) -> Iterator[FiringAlert]:
        by_key: dict[AlertKey, list[Event]] = {}
        for event in events:
            by_key.setdefault(_key_of(event), []).append(event)
        for key, own in by_key.items():
            last = own[-1]
            alert = self._alerts.get(key)
            if alert is None or alert.ends <= now:
                alert = FiringAlert(*key, annotations={}, starts=now, ends=now)
            annotations = {
                "summary": headline(own),
                "description": description(last),
                "count": str(len(own)),
                "event_id": last.id,
            }
            alert = replace(
                alert,
                annotations=annotations,
                ends=max(alert.ends, now + self._destination.resolve_after),
                partition=self._store.partition_of(last.series),
            )
            # A dead letter that is sent again must not displace the incident that is now open.
            if last.incident and (self._resumable or not alert.resumable):
                latest = now + self._destination.max_firing
                alert = replace(
                    alert, incident=last.incident, resumable=self._resumable, ends=latest
                )
            yield alert

    def _ended(self, events: Sequence[Event], now: float) -> Iterator[FiringAlert]:
        by_incident = {(each.rule, each.series, each.incident): each for each in events}
        for alert in self._alerts.values():
            end = by_incident.get((alert.rule, alert.series, alert.incident))
            if end and alert.incident:
                # Alertmanager tells nobody of an alert that ends before its group is due.
                ends = max(min(now, alert.ends), alert.starts + self._destination.min_firing)
                annotations = alert.annotations | {"resolution": description(end)}
                yield replace(alert, annotations=annotations, ends=ends)

    async def keep_firing(self) -> None:
        """Send every alert again at intervals, until cancelled."""
        waits = pauses()
        while True:
            leaving = self.leaving
            last_call = leaving and not self.left and not self.failure
            async with self._lock:
                # While the store is out of reach, Alertmanager must still hear of what we know.
                with suppress(OSError):
                    await self._load()
                if last_call or time.monotonic() >= self._next_resend:
                    self.failure = await self._resend(leaving)
                    wait = self._interval
                    if self.failure:
                        wait = max(self.failure.retry_after, min(next(waits), wait))
                        self._poster.report(self.failure, f"sending again in {wait:.1f} s")
                    else:
                        self.left, waits = leaving, pauses()
                    self._next_resend = time.monotonic() + wait
            await asyncio.sleep(_POLL_SECONDS)

    async def _resend(self, leaving: bool) -> Failure | None:
        now = time.time()
        self._alerts = {key: a for key, a in self._alerts.items() if self._store.owns(a)}
        alerts = [self._revived(alert, now) for alert in self._alerts.values()]
        if leaving:
            alerts = [self._without_us(alert, now) for alert in alerts]
        # Others run out by themselves, but an incident may have been promised more than it got.
        due = [alert for alert in alerts if alert.incident or alert.ends > now]
        if failure := await self._post_all(due, now, leaving):
            return failure
        changed, ended = [], []
        for alert in alerts:
            if alert.ends <= now - (_CLOCK_SKEW if alert.incident else 0):
                ended.append(alert)
                continue
            if not alert.confirmed and (leaving or now >= alert.starts + self._interval):
                alert = replace(alert, confirmed=True)
            if alert != self._alerts[alert.key] or (alert.incident and not alert.resumable):
                changed.append(alert)
        with suppress(OSError):  # the worst that comes of it is a repeat after a restart
            await self._remember(changed, ended, now)
        return None

    def _revived(self, alert: FiringAlert, now: float) -> FiringAlert:
        """Renew an alert that ran out during an outage, and may have reached nobody."""
        missed_its_repeat = not alert.confirmed and alert.ends - alert.starts > 2.5 * self._interval
        if missed_its_repeat and alert.ends <= now < alert.starts + self._destination.give_up_after:
            return replace(alert, ends=now + self._destination.resolve_after)
        return alert

    def _without_us(self, alert: FiringAlert, now: float) -> FiringAlert:
        """What is left of an alert once this process, and any hope of its end, has gone."""
        if alert.resumable or not alert.incident or alert.ends <= now:
            return alert
        return replace(alert, incident=None, ends=self._promised(alert, now))

    def _promised(self, alert: FiringAlert, now: float) -> float:
        return min(alert.ends, now + self._destination.resolve_after)

    async def _load(self) -> None:
        if (stored := await self._store.load()) is None:
            return
        self._alerts, now = {}, time.time()
        for alert in stored:
            if not self._destination.takes_series(alert.rule, alert.series):
                alert = replace(alert, ends=min(alert.ends, now))  # its end would not come here
            self._alerts[alert.key] = alert
        wait = min(self._interval, self._destination.group_wait + _BACKLOG_SECONDS)
        self._next_resend = time.monotonic() + wait

    async def _remember(
        self, alerts: Sequence[FiringAlert], ended: Sequence[FiringAlert], now: float
    ) -> None:
        self._alerts |= {alert.key: alert for alert in alerts}
        for alert in ended:
            del self._alerts[alert.key]
        if alerts or ended:
            await self._store.save([self._without_us(alert, now) for alert in alerts], ended)

    async def _post_all(
        self, alerts: Sequence[FiringAlert], now: float, leaving: bool, most: int = MOST_ALERTS
    ) -> Failure | None:
        for begin in range(0, len(alerts), most):
            some = alerts[begin : begin + most]
            failure = await self._post(some, now, leaving)
            if failure and failure.status == TOO_LARGE and len(some) > 1:
                return await self._post_all(alerts[begin:], now, leaving, len(some) // 2)
            if failure:
                return failure
        return None

    async def _post(
        self, alerts: Sequence[FiringAlert], now: float, leaving: bool = False
    ) -> Failure | None:
        entries = []
        for alert in alerts:
            incident = {"incident": alert.incident} if alert.incident else {}
            link = link_to(self._destination, alert.annotations["event_id"])
            # The next run may be hours away, and nothing renews the promise before it.
            ends = alert.ends if leaving else self._promised(alert, now)
            entries.append(
                {
                    "labels": alert_labels(alert, self._destination.labels),
                    "annotations": alert.annotations | incident,
                    "startsAt": datetime.fromtimestamp(min(alert.starts, ends), UTC),
                    "endsAt": datetime.fromtimestamp(ends, UTC),
                    **({"generatorURL": link} if link else {}),
                }
            )
        return await self._poster.post(msgspec.json.encode(entries), {})
