"""The request that tells a webhook or Slack about some events of one rule, and its words."""

import base64
import hashlib
import hmac
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from streamsim.monitor.events import Event
from streamsim.time_text import format_time
from streamsim_connectors.alerts.destinations import Destination
from streamsim_connectors.runtime.event_text import sentence
from streamsim_connectors.runtime.shapes import sketch, without_shapes
from streamsim_connectors.runtime.text import counted, printable

SHOWN = 10  # the events of a group that are drawn or listed
_LONGEST_NAME = 150  # room for labels, with ten lines still within Slack's limit
_BARS = "▁▂▃▄▅▆▇█"
_SKETCH_WIDTH = 24


Request = tuple[bytes, dict[str, str]]  # body and headers


def _short(name: str) -> str:
    """Names most often differ at their ends, so it is the middle that goes."""
    name, half = printable(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}…{name[-half:]}"


def is_end(event: Event) -> bool:
    """Whether it ends an incident. A message holds only such events, or none."""
    return event.kind == "resolved"


def headline(events: Sequence[Event]) -> str:
    rule, series = _short(events[0].rule), {event.series for event in events}
    where = _short(events[0].series) if len(series) == 1 else f"{len(series):,} series"
    if is_end(events[0]):
        return f"{rule}: {counted(len(events), 'incident')} ended in {where}"
    return f"{rule}: {counted(len(events), 'event')} in {where}"


def _when(event: Event) -> str:
    """When it went wrong, which is not where a novelty's window starts, or when it ended."""
    time, row = event.start_time, event.start
    if event.onset is not None and not is_end(event):
        time, row = event.onset_time, event.onset
    return f"row {row}" if time is None else format_time(time, event.time_style)


def description(event: Event) -> str:
    return f"{_short(event.series)}, {_when(event)}: {sentence(event)}"


def _sketch(event: Event) -> str:
    return "".join(_BARS[height] for height in sketch(event.values, _SKETCH_WIDTH, len(_BARS) - 1))


def link_to(destination: Destination, event_id: str) -> str | None:
    page = destination.dashboard
    return str(page.with_fragment(f"event={event_id}")) if page else None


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
            "status": "resolved" if is_end(events[0]) else "firing",
            "summary": headline(events),
            "descriptions": [description(event) for event in events[:SHOWN]],
            "count": len(events),
            "series_count": len({event.series for event in events}),
            "link": link_to(destination, events[0].id),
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

    lines = [f"{description(event)}  {_sketch(event)}".rstrip() for event in events[:SHOWN]]
    if len(events) > SHOWN:
        lines.append(f"and {len(events) - SHOWN:,} more")
    blocks = [plain("section", text, 3000) for text in (headline(events), "\n".join(lines))]
    if link := link_to(destination, events[0].id):
        text = f"<{_slack_escaped(link)}|See what happened>"
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": text}})
    message = {
        "text": _slack_escaped(headline(events)),
        "blocks": blocks,
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
    }
    return msgspec.json.encode(message), {}


class MessageKind(NamedTuple):
    write: Callable[[Destination, Sequence[Event]], Request]
    most_events: int
    spacing: float = 0.0  # seconds between messages


MESSAGE_KINDS = {
    "webhook": MessageKind(_webhook, 1000),
    "slack": MessageKind(_slack, 1_000_000, spacing=1.0),
}
