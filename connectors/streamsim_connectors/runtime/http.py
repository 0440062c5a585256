"""Starts and stops an HTTP server, and has what our HTTP clients share."""

import base64
import ipaddress
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.request import getproxies, proxy_bypass

from aiohttp import web
from yarl import URL

from streamsim.errors import InputError

_SHORTEST_TOKEN = 16
_PROXY_HEADERS = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-IP")


def parse_listen(listen: str) -> tuple[str, int]:
    """Split "PORT" or "HOST:PORT". The host is loopback unless given."""
    found = re.fullmatch(r"(?:([!-~]*):)?(\d{1,5})", listen)
    if not found or int(found[2]) > 65535:
        raise InputError(f"cannot listen on {listen!r}: give PORT or HOST:PORT")
    return (found[1] or "").strip("[]") or "127.0.0.1", int(found[2])


def bind(host: str, port: int, option: str) -> socket.socket:
    """Return a listening socket. An error points to the `option` that gave the address."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        cause = os.strerror(code) if (code := error.errno or 0) > 0 else "no such address"
        raise OSError(f"cannot listen on {host}:{port}: {cause}; see {option}") from None


def token_for(host: str, variable: str, what: str) -> str:
    """Return the token in an environment variable. Only on loopback may there be none."""
    token = os.environ.get(variable, "").strip()
    if token and not (len(token) >= _SHORTEST_TOKEN and token.isascii()):
        raise InputError(f"{variable} needs at least {_SHORTEST_TOKEN} ASCII characters")
    if not token and not _is_loopback(host):
        raise InputError(f"other machines could reach {what} on {host}; set {variable}")
    return token


def _is_loopback(host: str | None) -> bool:
    """A name other than localhost never is: its owner can point it anywhere."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def is_local(request: web.Request) -> bool:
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


@asynccontextmanager
async def serving(app: web.Application, listener: socket.socket) -> AsyncIterator[None]:
    """Answer requests while the block runs."""
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        await web.SockSite(runner, listener).start()
        yield
    finally:
        await runner.cleanup()


def proxy_for(url: URL) -> str | None:
    """aiohttp's `trust_env` would find it too, but would also send the logins of `.netrc`."""
    return None if proxy_bypass(url.host or "") else getproxies().get(url.scheme)


def basic_login(user: str, password: str) -> str:
    """Return the value of an Authorization header."""
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
