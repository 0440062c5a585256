"""Checks each request, and reads its body within the limits."""

import asyncio
import hmac
import time
from collections.abc import Callable
from functools import partial

from aiohttp import web

from streamsim.limits import MAX_BODY_BYTES
from streamsim_connectors.receiver.inbox import Inbox, Request
from streamsim_connectors.receiver.protocols import PROTOCOLS, Protocol, Refusal
from streamsim_connectors.runtime.http import is_local

TOKEN_VARIABLE = "STREAMSIM_RECEIVE_TOKEN"
HELD_BYTES = 4 * MAX_BODY_BYTES  # of all the bodies that await an answer
BODY_SECONDS = 30.0

_ADVICE = {503: {"Retry-After": "1"}, 401: {"WWW-Authenticate": "Bearer"}}


class Server:
    """`refused` is told of each request that fails, with its path."""

    def __init__(self, inbox: Inbox, token: str, refused: Callable[[str, Refusal], None]) -> None:
        self._inbox, self._token, self._refused = inbox, token.encode(), refused
        self._held_bytes = 0
        self.app = web.Application()
        for protocol in PROTOCOLS:
            self.app.router.add_post(protocol.path, partial(self._answer, protocol))
        self.app.router.add_route("*", "/{other:.*}", self._answer_lost)

    async def _answer_lost(self, request: web.Request) -> web.Response:
        refusal = Refusal(404, f"POST to one of {', '.join(each.path for each in PROTOCOLS)}")
        self._refused(request.path, refusal)
        return Protocol().failure(request, refusal)

    async def _answer(self, protocol: Protocol, request: web.Request) -> web.Response:
        pieces: list[bytes] = []
        try:
            self._check_sender(request)
            form = protocol.format_of(request)
            if (
                request.headers.get("Content-Encoding", "identity").lower()
                not in protocol.encodings
            ):
                raise Refusal(415, f"Content-Encoding must be {' or '.join(protocol.encodings)}")
            await self._read(request, pieces)
            pieces[:] = [body := b"".join(pieces)]
            if body:
                await self._inbox.deliver(Request(protocol.path, form, body, 1000 * time.time()))
            return protocol.success(request)
        except Refusal as refusal:
            self._refused(protocol.path, refusal)
            response = protocol.failure(request, refusal)
            response.headers.update(_ADVICE.get(refusal.status, {}))
            return response
        finally:
            self._held_bytes -= sum(map(len, pieces))

    def _check_sender(self, request: web.Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            is_right = hmac.compare_digest(given.strip().encode(errors="replace"), self._token)
            if not (is_right and scheme.lower() in ("bearer", "token")):
                raise Refusal(401, f"send `Authorization: Bearer` and the {TOKEN_VARIABLE}")
        elif not is_local(request):  # through a proxy, or from a page in a browser
            raise Refusal(403, f"send straight to localhost, or set {TOKEN_VARIABLE}")

    async def _read(self, request: web.Request, pieces: list[bytes]) -> None:
        size = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for piece in request.content.iter_any():
                    pieces.append(piece)
                    self._held_bytes += len(piece)
                    if (size := size + len(piece)) > MAX_BODY_BYTES:
                        limit = f"{MAX_BODY_BYTES >> 20} MiB"
                        raise Refusal(413, f"the body is over {limit} unpacked; send less at once")
                    if self._held_bytes > HELD_BYTES:
                        raise Refusal(503, "too much is waiting; send it again")
        except TimeoutError:
            raise Refusal(503, f"the body took over {BODY_SECONDS:g} s; send it again") from None
        except (web.RequestPayloadError, ConnectionError):
            raise Refusal(400, "the body is cut short, or is not in its Content-Encoding") from None
