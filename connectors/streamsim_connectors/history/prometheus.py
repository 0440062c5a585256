"""Prometheus' HTTP API: one query at a time, with the failures that are worth another try."""

import gzip
import os
import time
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import msgspec
import yaml
from yarl import URL

from streamsim.errors import InputError
from streamsim_connectors.runtime.http import basic_login
from streamsim_connectors.runtime.text import printable

TOKEN_VARIABLE = "STREAMSIM_PROMETHEUS_TOKEN"
TENANT_VARIABLE = "STREAMSIM_PROMETHEUS_TENANT"
MAX_REPLY_BYTES = 128 << 20
REQUEST_SECONDS = 150.0  # by default, Prometheus itself gives up after two minutes
PAUSES = (0.5, 2.0, 8.0)  # before each further try


class TooMuchError(InputError):
    """The query may succeed over a shorter span."""


class _DeniedError(InputError):
    """The login does not reach this far."""


class Series(msgspec.Struct, gc=False):
    metric: dict[str, str]
    values: list[tuple[float, str]] = []
    histograms: list[msgspec.Raw] = []


class _Data(msgspec.Struct):
    result: list[Series] = []
    yaml: str = ""


class _Reply(msgspec.Struct):
    status: str
    data: _Data = msgspec.field(default_factory=_Data)
    warnings: list[str] = []


class _Refusal(msgspec.Struct):
    error: str = ""
    kind: str = msgspec.field(default="", name="errorType")


class Prometheus:
    """`name` is its address without a login, and may be shown."""

    def __init__(self, address: str) -> None:
        try:
            url = URL(address)
            self._url = url.with_user(None).with_query(None).with_fragment(None)
        except ValueError:
            raise InputError("give Prometheus' address as in http://localhost:9090") from None
        self.name, self.warnings = str(self._url), dict[str, None]()
        self.hides_labels = False  # it may have external labels, but would not say
        self._headers = {"X-Scope-OrgID": os.environ.get(TENANT_VARIABLE, "").strip()}
        if token := os.environ.get(TOKEN_VARIABLE, "").strip():
            self._headers["Authorization"] = f"Bearer {token}"
        elif url.user:
            self._headers["Authorization"] = basic_login(url.user, url.password or "")
        if not all(value.isascii() and value.isprintable() for value in self._headers.values()):
            raise InputError(f"{TOKEN_VARIABLE} and {TENANT_VARIABLE} must be one line of ASCII")

    def query(self, expression: str, milliseconds: int) -> list[Series]:
        """Evaluate an expression that gives a range of samples."""
        form = urlencode({"query": expression, "time": f"{milliseconds / 1000:.3f}"})
        return self._ask("query", form.encode()).result

    def external_labels(self) -> dict[str, str]:
        """Return those that remote write adds, and a query does not."""
        try:
            text = self._ask("status/config", None).yaml
        except _DeniedError:
            self.hides_labels = True
            return {}
        except InputError:
            return {}  # Thanos and Mimir have no such page, and hold the labels with the series
        config = yaml.load(text, yaml.BaseLoader) or {}  # which leaves every value as text
        return dict(config.get("global", {}).get("external_labels", {}))

    def _ask(self, path: str, form: bytes | None) -> _Data:
        request = Request(str(self._url / "api/v1" / path), form, {"Accept-Encoding": "gzip"})
        for name, value in self._headers.items():
            if value:
                request.add_unredirected_header(name, value)
        for pause in (*PAUSES, None):
            try:
                return self._read(request)
            except HTTPError as error:
                with error:
                    cause = self._passing_cause(error)
            except (OSError, HTTPException, EOFError) as error:
                cause = str(getattr(error, "reason", error))
            if pause:
                time.sleep(pause)
        raise ConnectionError(f"cannot query Prometheus at {self.name}: {cause}")

    def _read(self, request: Request) -> _Data:
        with urlopen(request, timeout=REQUEST_SECONDS) as response:
            body = _body(response)
        if len(body) > MAX_REPLY_BYTES:
            raise TooMuchError(f"its answer is over {MAX_REPLY_BYTES >> 20} MiB")
        try:
            reply = msgspec.json.decode(body, type=_Reply)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise InputError(f"{self.name} does not answer as Prometheus does") from None
        self.warnings |= dict.fromkeys(reply.warnings[:5])
        return reply.data

    def _passing_cause(self, answer: HTTPError) -> str:
        """Raise unless the same request may succeed later."""
        try:
            refusal = msgspec.json.decode(_body(answer), type=_Refusal)
        except (ValueError, OSError, HTTPException, EOFError, RecursionError):
            refusal = _Refusal()
        status = answer.code
        cause = f"HTTP {status} {printable(refusal.error[:500])}".strip()
        too_slow = refusal.kind == "timeout" or status == HTTPStatus.GATEWAY_TIMEOUT
        if too_slow or status == HTTPStatus.UNPROCESSABLE_ENTITY:
            raise TooMuchError(cause)
        if status >= 500 or status == HTTPStatus.TOO_MANY_REQUESTS:
            return cause
        said = f"Prometheus at {self.name} answered {cause}"
        if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
            raise _DeniedError(f"{said}; set {TOKEN_VARIABLE}, or put a login in the address")
        if status == HTTPStatus.NOT_FOUND:
            said += "; give the address without /graph or /api/v1"
        raise InputError(said)


def _body(response: HTTPResponse | HTTPError) -> bytes:
    packed = response.headers.get("Content-Encoding") == "gzip"
    return (gzip.GzipFile(fileobj=response) if packed else response).read(MAX_REPLY_BYTES + 1)
