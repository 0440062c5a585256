"""The request that tells each kind of receiver about some events of one rule."""

import base64
import hashlib
import hmac
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import msgspec

from streamsim.monitor.events import Event
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.runtime.event_text import describe_finding, format_time
from streamsim_connectors.runtime.shapes import sketch, without_shapes
from streamsim_connectors.runtime.text import counted, printable

SHOWN = 10  # the events of a group that are drawn or listed
_LONGEST_NAME = 80
_BARS = "▁▂▃▄▅▆▇█"
_SKETCH_WIDTH = 24


Request = tuple[bytes, dict[str, str]]  # body and headers


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 1] + "…"


def headline(events: Sequence[Event]) -> str:
    rule, series = _short(events[0].rule), {event.series for event in events}
    where = _short(events[0].series) if len(series) == 1 else f"{len(series):,} series"
    return f"{rule}: {counted(len(events), 'event')} in {where}"


def _when(event: Event) -> str:
    """Both ends, since a novelty happens at the end of its window, which may be hours long."""
    if event.start_time is None or event.end_time is None:
        return f"rows {event.start}:{event.end}"
    start, end = format_time(event.start_time), format_time(event.end_time)
    day = start.partition(" ")[0]
    return start if start == end else f"{start} to {end.removeprefix(f'{day} ')}"


def _description(event: Event) -> str:
    return f"{_short(event.series)}, {_when(event)}: {describe_finding(event)}"


def _sketch(event: Event) -> str:
    return "".join(_BARS[height] for height in sketch(event.values, _SKETCH_WIDTH, len(_BARS) - 1))


def _link(destination: Destination, event: Event) -> str | None:
    page = destination.dashboard
    return str(page.with_fragment(f"event={event.id}")) if page else None


def _webhook(destination: Destination, events: Sequence[Event]) -> Request:
    """Signed as the Standard Webhooks specification says, so that its libraries can verify it."""
    identity = events[0].id
    if len(events) > 1 or not (identity.isascii() and identity.isalnum()):
        ids = msgspec.json.encode(sorted(event.id for event in events))
        identity = "group-" + hashlib.blake2b(ids, digest_size=12).hexdigest()
    body = msgspec.json.encode(
        {
            "id": identity,
            "rule": events[0].rule,
            "summary": headline(events),
            "count": len(events),
            "series_count": len({event.series for event in events}),
            "link": _link(destination, events[0]),
            "events": [*events[:SHOWN], *map(without_shapes, events[SHOWN:])],
        }
    )
    now = str(int(time.time()))
    signature = hmac.digest(destination.key, f"{identity}.{now}.".encode() + body, "sha256")
    return body, {
        "Idempotency-Key": identity,
        "webhook-id": identity,
        "webhook-timestamp": now,
        "webhook-signature": "v1," + base64.b64encode(signature).decode(),
    }


def _slack_escaped(text: str) -> str:
    return text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def _slack(destination: Destination, events: Sequence[Event]) -> Request:
    def plain(kind: str, text: str, longest: int) -> dict[str, Any]:
        content = {"type": "plain_text", "text": _slack_escaped(text)[:longest], "emoji": False}
        return {"type": kind, "text": content}

    lines = [f"{_description(event)}  {_sketch(event)}".rstrip() for event in events[:SHOWN]]
    if len(events) > SHOWN:
        lines.append(f"and {len(events) - SHOWN:,} more")
    blocks = [plain("section", text, 3000) for text in (headline(events), "\n".join(lines))]
    if link := _link(destination, events[0]):
        text = f"<{_slack_escaped(link)}|See the shape>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": text}})
    message = {
        "text": _slack_escaped(headline(events)),
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    return msgspec.json.encode(message), {}


def _alertmanager(destination: Destination, events: Sequence[Event]) -> Request:
    """One alert for each series, so that Alertmanager can route and silence by it."""
    by_series: dict[str, list[Event]] = {}
    for event in events:
        by_series.setdefault(event.series, []).append(event)
    # The events' own times may lie in the past, where an alert would be born resolved.
    now = datetime.now(UTC)
    alerts = []
    for own in by_series.values():
        last = own[-1]
        labels = {"alertname": last.rule, "series": last.series, "kind": last.kind}
        alerts.append(
            {
                "labels": destination.labels | {k: printable(v) for k, v in labels.items()},
                "annotations": {
                    "summary": headline(own),
                    "description": _description(last),
                    "count": str(len(own)),
                    "event_id": last.id,
                },
                "startsAt": now,
                "endsAt": now + timedelta(seconds=destination.resolve_after),
                **({"generatorURL": link} if (link := _link(destination, last)) else {}),
            }
        )
    return msgspec.json.encode(alerts), {}


class ReceiverKind(NamedTuple):
    write: Callable[[Destination, Sequence[Event]], Request]
    most_events: int
    spacing: float = 0.0  # seconds between messages


RECEIVER_KINDS = {
    "webhook": ReceiverKind(_webhook, 1000),
    "slack": ReceiverKind(_slack, 1_000_000, spacing=1.0),
    "alertmanager": ReceiverKind(_alertmanager, 1000),
}
