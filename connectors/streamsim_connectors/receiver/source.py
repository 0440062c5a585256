"""The points of HTTP requests. Each is answered once its points are safe, or with the cause."""

import asyncio
from collections.abc import Iterator
from itertools import compress
from typing import Self

import numpy as np
from yarl import URL

from streamsim.formats.chunk import Chunk
from streamsim.formats.decoder import Decoder, Rejected, Run
from streamsim.limits import MAX_BODY_BYTES, MAX_NAME_LENGTH
from streamsim_connectors.receiver.inbox import Inbox, Request
from streamsim_connectors.receiver.protocols import Refusal, remedy
from streamsim_connectors.receiver.server import TOKEN_VARIABLE, Server
from streamsim_connectors.runtime.background import Background
from streamsim_connectors.runtime.http import bind, parse_listen, serving, token_for
from streamsim_connectors.runtime.record_source import RecordSource
from streamsim_connectors.runtime.source import IDLE_SECONDS
from streamsim_connectors.runtime.text import counted


class Receiver(RecordSource):
    """A context manager, which serves on a thread of its own."""

    def __init__(self, listen: str) -> None:
        super().__init__(listen, None)
        self._host, self._port = parse_listen(listen)
        self._inbox = Inbox()
        token = token_for(self._host, TOKEN_VARIABLE, "--receive")
        self._server = Server(self._inbox, token, self._note_refusal)

    def __enter__(self) -> Self:
        listener = bind(self._host, self._port, "--receive")
        self.name = str(URL.build(scheme="http", host=self._host, port=listener.getsockname()[1]))

        async def serve() -> None:
            async with serving(self._server.app, listener):
                await asyncio.Event().wait()

        self._thread = Background(serve())
        return self

    def __exit__(self, *_: object) -> None:
        self._inbox.turn_away()
        self._thread.stop()

    def receive(self) -> list[Request]:
        self._thread.check()
        requests = self._inbox.take(IDLE_SECONDS)
        if requests and requests[0].form != self._decoder.form:
            self._decoder = Decoder(requests[0].form, max_bytes=MAX_BODY_BYTES)
            self._decoder.remedy = remedy
        return requests

    def settle(self) -> None:
        self._inbox.answer()

    def chunk_of(self, run: Run) -> Chunk:
        """Leave out series whose names are too long. A sender would not send the rest again."""
        chunk = run.chunk()
        if max(map(len, chunk.names)) <= MAX_NAME_LENGTH:
            return chunk
        for request, name in zip(run.records, run.names, strict=True):
            if len(name) > MAX_NAME_LENGTH and not request.refusal:
                cause = f"{name!r:.200} has over {MAX_NAME_LENGTH:,} characters with its labels"
                request.refusal = Refusal(400, f"{cause}; the other series were taken")
        fits = np.array([len(name) <= MAX_NAME_LENGTH for name in chunk.names])
        chunk, codes = chunk[fits[chunk.codes]], np.cumsum(fits, dtype=np.int32) - 1
        return Chunk(
            list(compress(chunk.names, fits)), codes[chunk.codes], chunk.values, chunk.times
        )

    def _reject(self, rejected: list[Rejected]) -> None:
        """The sender is told, so there is no dead letter."""
        for request, reason in rejected:
            request.refusal = Refusal(400, reason[:1000])

    def _note_refusal(self, path: str, refusal: Refusal) -> None:
        self.refusals += 1
        self.warn(f"answered {refusal.status}", f"{path:.80}: {refusal.cause}")

    def notes(self) -> Iterator[str]:
        if self.refusals:
            yield f"{counted(self.refusals, 'request')} refused"
