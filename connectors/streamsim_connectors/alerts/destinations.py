"""The `[[alert]]` tables of a rules file: where alerts go, and which events each takes."""

import base64
import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from yarl import URL

from streamsim import Event, InputError, Rule
from streamsim.labels import is_plain_key
from streamsim.names import Pattern
from streamsim.times import to_duration
from streamsim_connectors.alerts.secrets import Secrets

log = logging.getLogger(__name__)

MAX_DESTINATIONS = 100
KINDS = ("webhook", "slack", "alertmanager")
OWN_LABELS = ("alertname", "series", "kind")
MAKE_SECRET = "echo whsec_$(openssl rand -base64 32)"

_NAME = re.compile(r"[A-Za-z0-9._-]{1,64}")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_OWN_HEADERS = re.compile(r"(content|webhook)-.*|idempotency-key|transfer-encoding|connection")
_SHORTEST_KEY = 16
_BASE64_KEY = "whsec_"
_MIN_FIRING = 360.0  # Alertmanager looks at a group that has notified every 5 minutes, by default
_LONGEST_FIRING = 1e9  # seconds; an end must be a date
_DURATIONS = {
    "group_wait": 0.0,
    "group_interval": 0.0,
    "timeout": 0.01,
    "give_up_after": 0.0,
    "resolve_after": 1.0,
    "resend_interval": 0.1,
    "min_firing": 0.0,
    "max_firing": 1.0,
}


class _AlertTable(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    kind: str = ""
    name: str | None = None
    url: str | None = None
    url_env: str | None = None
    url_file: str | None = None
    secret: str | None = None
    secret_env: str | None = None
    secret_file: str | None = None
    token: str | None = None
    token_env: str | None = None
    token_file: str | None = None
    headers: dict[str, str] = {}
    headers_env: dict[str, str] = {}
    headers_file: dict[str, str] = {}
    rules: str | list[str] | None = None
    series: str | list[str] | None = None
    dashboard: str | None = None
    labels: dict[str, str] = {}
    group_wait: float | str = 2
    group_interval: float | str = 30
    timeout: float | str = 10
    give_up_after: float | str = "1d"
    resolve_after: float | str = "15m"
    resend_interval: float | str = 35  # just over Alertmanager's own default `group_wait`
    min_firing: float | str | None = None
    max_firing: float | str = "1d"


@dataclass(frozen=True, kw_only=True)
class Route:
    """Which events a receiver takes."""

    name: str
    rules: Pattern
    series: Pattern

    def takes_rule(self, name: str) -> bool:
        """A rule named `odd/again` goes wherever `odd` does."""
        while name and not self.rules.matches(name):
            name = name.rpartition("/")[0]
        return bool(name)

    def misses(self, rules: Sequence[Rule]) -> Iterator[str]:
        """Warn of likely typos in `rules` and `series`, since one silences the alert."""
        yield from (f"alert {self.name}: {doubt}" for doubt in self.series.doubts())
        names = {name for rule in rules for name in (rule.name, rule.name.partition("/")[0])}
        for pattern in sorted(self.rules.patterns):
            if names and not any(map(Pattern(pattern).matches, names)):
                yield f"alert {self.name} takes the rule {pattern!r}, but none has that name"

    def takes(self, event: Event) -> bool:
        return self.takes_series(event.rule, event.series)

    def takes_series(self, rule: str, series: str) -> bool:
        return self.takes_rule(rule) and self.series.matches(series)


@dataclass(frozen=True, kw_only=True)
class Destination(Route):
    """One receiver. Only `name` may be shown: the URL is as secret as the key."""

    kind: str
    url: URL = field(repr=False)
    key: bytes = field(repr=False)
    key_is_text: bool
    read_headers: Callable[[], dict[str, str]] = field(repr=False)  # anew, as tokens are renewed
    dashboard: URL | None
    labels: dict[str, str]
    group_wait: float
    group_interval: float
    timeout: float
    give_up_after: float
    resolve_after: float
    resend_interval: float
    min_firing: float
    max_firing: float


_Read = TypeVar("_Read", bound=Route)


def read_routes(tables: object) -> list[Route]:
    """Read who takes what from the `[[alert]]` tables, which needs none of their secrets."""
    return _read_each(tables, _route)


def read_destinations(
    tables: object, folder: Path = Path(), rules: Sequence[Rule] = (), *, secrets: bool = True
) -> list[Destination]:
    """Check the `[[alert]]` tables and fetch their secrets. Files are relative to `folder`.

    Without `secrets`, stand-ins take the place of those in files and in the environment.
    """
    destinations = _read_each(tables, lambda table: _destination(table, Secrets(folder, secrets)))
    for destination in destinations:
        for warning in destination.misses(rules):
            log.warning("%s", warning)
    return destinations


def _read_each(tables: object, read: Callable[[_AlertTable], _Read]) -> list[_Read]:
    if not isinstance(tables, list):
        raise InputError("each alert goes under [[alert]], with double brackets")
    if len(tables) > MAX_DESTINATIONS:
        raise InputError(f"there are {len(tables):,} alerts, and the limit is {MAX_DESTINATIONS}")
    routes: dict[str, _Read] = {}
    for number, table in enumerate(tables, 1):
        try:
            route = read(msgspec.convert(table, _AlertTable))
            if routes.setdefault(route.name, route) is not route:
                raise InputError(f"another is named {route.name!r}; give each its own `name`")
        except (InputError, msgspec.ValidationError) as error:
            # A bad value is quoted, and may be a URL typed under the wrong key.
            message = re.sub(r"\w+://[^'\s]+", "<a URL>", str(error))
            raise InputError(f"[[alert]] number {number}: {message}") from None
    return list(routes.values())


def _route(table: _AlertTable) -> Route:
    if table.kind not in KINDS:
        raise InputError(f"`kind` must be one of {', '.join(KINDS)}")
    name = table.name or table.kind
    if not _NAME.fullmatch(name):
        raise InputError("`name` must be 1 to 64 letters, digits, '.', '_' or '-'")
    if table.rules in ("", []):
        raise InputError("`rules` is empty; leave it out to take every rule")
    return Route(name=name, rules=Pattern(table.rules), series=Pattern(table.series))


def _destination(table: _AlertTable, secrets: Secrets) -> Destination:
    route = _route(table)
    if table.labels and table.kind != "alertmanager":
        raise InputError("`labels` are for Alertmanager")
    for label in table.labels:
        if label in OWN_LABELS or not is_plain_key(label):
            raise InputError(f"{label!r:.80} cannot be the name of a label")
    url = _http_url(secrets.read("url", table.url, table.url_env, table.url_file), "the URL")
    if table.kind == "alertmanager" and not url.path.endswith("/api/v2/alerts"):
        url = url / "api/v2/alerts"
    signed = any(places := (table.secret, table.secret_env, table.secret_file))
    if signed and table.kind != "webhook":
        raise InputError("only a webhook is signed; remove the secret")
    if not signed and table.kind == "webhook":
        raise InputError(
            "a webhook is always signed; give exactly one of `secret_env`, `secret_file` and "
            f"`secret`, with a key such as `{MAKE_SECRET}` prints"
        )
    secret = secrets.read("secret", *places) if signed else ""
    read_headers = partial(_headers, table, secrets)
    if "authorization" in read_headers() and url.user is not None:
        raise InputError("the URL has a login, so there can be no token or Authorization header")
    if table.min_firing is None:
        table.min_firing = min(_MIN_FIRING, to_duration(table.resolve_after, "resolve_after", 1.0))
    durations = {
        key: min(to_duration(getattr(table, key), key, least), _LONGEST_FIRING)
        for key, least in _DURATIONS.items()
    }
    return Destination(
        name=route.name,
        rules=route.rules,
        series=route.series,
        kind=table.kind,
        url=url,
        key=_key(secret) if signed else b"",
        read_headers=read_headers,
        key_is_text=signed and not secret.startswith(_BASE64_KEY),
        dashboard=_http_url(table.dashboard, "`dashboard`") if table.dashboard else None,
        labels=table.labels,
        **durations,
    )


def _headers(table: _AlertTable, secrets: Secrets) -> dict[str, str]:
    """Return the table's own headers, by their names in lower case. No error quotes a value."""
    tables = table.headers, table.headers_env, table.headers_file
    found = [
        (name.lower(), secrets.read("headers", *(each.get(name) for each in tables)))
        for name in table.headers | table.headers_env | table.headers_file
    ]
    if any(places := (table.token, table.token_env, table.token_file)):
        found.append(("authorization", f"Bearer {secrets.read('token', *places)}"))
    headers: dict[str, str] = {}
    for name, value in found:
        if not _HEADER_NAME.fullmatch(name):
            raise InputError('a header has an unusable name; write headers = { X-Team = "ops" }')
        if _OWN_HEADERS.fullmatch(name):
            raise InputError(f"the header {name} is set by streamsim")
        if name in headers:
            raise InputError(f"the header {name} is given twice")
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"the header {name} must be one line of ASCII")
        headers[name] = value
    return headers


def _http_url(text: str, label: str) -> URL:
    try:
        url = URL(text)
        if url.scheme in ("http", "https") and url.host and not re.search(r"\s", text):
            # Quoted afresh, %2F would become /, and a signed address would no longer verify.
            return URL(text, encoded=text.isascii() and text.isprintable())
    except ValueError:
        pass
    raise InputError(f"{label} must be one address that starts with http or https")


def _key(secret: str) -> bytes:
    key = secret.encode(errors="surrogateescape")  # the environment may hold any bytes
    if secret.startswith(_BASE64_KEY):
        try:
            key = base64.b64decode(secret.removeprefix(_BASE64_KEY) + "==")
        except ValueError:
            raise InputError("a secret that starts with whsec_ must go on in base64") from None
    if len(key) < _SHORTEST_KEY:
        raise InputError(
            f"the secret is under {_SHORTEST_KEY} bytes; make one with `{MAKE_SECRET}`"
        )
    return key
