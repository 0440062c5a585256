"""Starts and stops an HTTP server, and has what our HTTP clients share."""

import base64
import os
import re
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from urllib.request import getproxies, proxy_bypass

from aiohttp import web
from yarl import URL

from streamsim.errors import InputError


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
