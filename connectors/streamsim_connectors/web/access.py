"""Who may reach the live page: this machine, or whoever has the token."""

import hmac
import socket
from dataclasses import dataclass, field
from typing import Self

from aiohttp import web
from yarl import URL

from streamsim_connectors.runtime.http import bind, is_local, parse_listen, token_for

TOKEN_VARIABLE = "STREAMSIM_UI_TOKEN"
DEFAULT_PORT = 8765


@dataclass(frozen=True)
class Access:
    host: str
    port: int
    token: str = field(repr=False)

    @classmethod
    def checked(cls, listen: str | None) -> Self:
        host, port = parse_listen(listen or str(DEFAULT_PORT))
        return cls(host, port, token_for(host, TOKEN_VARIABLE, "the page"))

    def bind(self) -> tuple[socket.socket, str]:
        """Return a listening socket, and the page's address."""
        listener = bind(self.host, self.port, "--listen")
        port = listener.getsockname()[1]
        return listener, str(URL.build(scheme="http", host=self.host, port=port, path="/"))

    def check(self, request: web.Request) -> None:
        """Raise the refusal that a request has earned, if any."""
        headers = request.headers
        if not self.token and not is_local(request):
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
