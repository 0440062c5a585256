"""Who may reach the live page: this machine, or whoever has the token."""

import hmac
import ipaddress
import os
import socket
from dataclasses import dataclass, field
from typing import Self

from aiohttp import web
from yarl import URL

from streamsim.errors import InputError
from streamsim_connectors.runtime.http import bind, parse_listen

TOKEN_VARIABLE = "STREAMSIM_UI_TOKEN"
DEFAULT_PORT = 8765
_SHORTEST_TOKEN = 16
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def _is_loopback(host: str | None) -> bool:
    """A name other than localhost never is: its owner can point it anywhere."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str = field(repr=False)

    @classmethod
    def checked(cls, listen: str | None) -> Self:
        host, port = parse_listen(listen or str(DEFAULT_PORT))
        token = os.environ.get(TOKEN_VARIABLE, "").strip()
        if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
            raise InputError(f"{TOKEN_VARIABLE} needs at least {_SHORTEST_TOKEN} ASCII characters")
        if not token and not _is_loopback(host):
            raise InputError(f"other machines could reach the page on {host}; set {TOKEN_VARIABLE}")
        return cls(host, port, token)

    def bind(self) -> tuple[socket.socket, str]:
        """Return a listening socket, and the page's address."""
        listener = bind(self.host, self.port, "--listen")
        port = listener.getsockname()[1]
        return listener, str(URL.build(scheme="http", host=self.host, port=port, path="/"))

    def check(self, request: web.Request) -> None:
        """Raise the refusal that a request has earned, if any."""
        headers = request.headers
        if not self.token and not _is_local(request):
            raise web.HTTPForbidden(text=f"Use localhost, or set {TOKEN_VARIABLE}.")
        if request.path == "/":  # holds no data
            return
        # The token is in a header and never a cookie, so no other site's request carries it.
        given = headers.get("Authorization", "").encode(errors="replace")
        if self.token and not hmac.compare_digest(given, f"Bearer {self.token}".encode()):
            raise web.HTTPUnauthorized(
                text="This page needs its token.", headers={"WWW-Authenticate": "Bearer"}
            )
        if site := headers.get("Sec-Fetch-Site"):
            foreign = site not in ("same-origin", "none")
        else:
            origin = headers.get("Origin")
            foreign = origin is not None and origin.partition("://")[2] != headers.get("Host")
        if foreign:
            raise web.HTTPForbidden(text="Requests from other sites are refused.")
        if request.method == "POST" and request.content_type != "application/json":
            raise web.HTTPUnsupportedMediaType(text="Send application/json.")


def _is_local(request: web.Request) -> bool:
    """A reverse proxy may put its upstream's address in Host, so look for other signs of one."""
    headers = request.headers
    addresses = f"//{headers.get('Host', '')}", headers.get("Origin", "//localhost")
    forwarded = any(name in headers for name in _PROXY_HEADERS)
    return not forwarded and all(_is_loopback(_parsed(address).host) for address in addresses)


def _parsed(address: str) -> URL:
    try:
        return URL(address)
    except ValueError:
        return URL()
