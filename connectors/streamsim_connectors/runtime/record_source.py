"""A source whose points come in records from a broker, which a codec reads."""

import logging
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from streamsim.errors import InputError
from streamsim.formats.chunk import NO_POINTS, Chunk
from streamsim.formats.codec import FormatSpec
from streamsim.formats.decoder import Decoder, Rejected, Run
from streamsim.formats.field_paths import resolve_format
from streamsim_connectors.runtime.logs import Throttle
from streamsim_connectors.runtime.schema_registry import registry_of
from streamsim_connectors.runtime.source import IDLE_SECONDS, SeenNames, Source
from streamsim_connectors.runtime.text import counted, printable

log = logging.getLogger(__name__)


class RecordSource(Source):
    """Takes records in batches. One that is bad is set aside in `rejected`, and the rest go on."""

    networked = True

    def __init__(self, name: str, form: FormatSpec) -> None:
        self.name = name
        self._decoder = Decoder(resolve_format(form))
        self._registry = registry_of(self._decoder)
        self._undecoded: list[Any] = []  # they wait for the registry
        self._runs: deque[Run] = deque()  # what is left of the batch
        self.is_settled = True  # no batch is in hand
        self._registry_problem: str | None = None
        self.broker_problem: str | None = None
        self._seen, self._channels = SeenNames(), len(self.channel_names) or 1
        self._throttle = Throttle()
        self.rejected: list[Rejected] = []

    @abstractmethod
    def receive(self) -> list[Any]:
        """Return records with the attributes of Kafka's, or none after `IDLE_SECONDS`."""

    @abstractmethod
    def settle(self) -> None:
        """All that was received is safe."""

    def chunk_of(self, run: Run) -> Chunk:
        return run.chunk()

    def __iter__(self) -> Iterator[Chunk]:
        while True:
            if self.is_settled:
                self._undecoded, self.is_settled = self.receive(), False
            if self._undecoded:
                self._decode()
            yield self.chunk_of(self._runs[0]) if self._runs else NO_POINTS

    def acknowledge(self) -> None:
        self.rejected = []
        if self._runs:
            run = self._runs.popleft()
            self._seen.add(run.names)
            self._channels = run.channels
        if not (self._runs or self._undecoded):
            self.settle()
            self.is_settled = True

    def refuse(self, error: InputError) -> None:
        """Halve the run until the culprit stands alone."""
        suspects = list({id(record): record for record in self._runs.popleft().records}.values())
        if len(suspects) == 1:
            self._reject([Rejected(suspects[0], str(error))])
            return
        middle = len(suspects) // 2
        for half in (suspects[middle:], suspects[:middle]):
            self._runs.extendleft(reversed(self._decoder.decode(half, check_origins=False)[0]))

    def _decode(self) -> None:
        try:
            if self._registry:
                self._registry.learn(self._undecoded)
        except ConnectionError as error:
            self._registry_problem = str(error)
            self.warn("records wait", str(error))
            time.sleep(IDLE_SECONDS)
            return
        runs, rejected = self._decoder.decode(self._undecoded)
        self._undecoded, self._registry_problem = [], None
        self._runs += runs
        self._reject(rejected)

    def _reject(self, rejected: list[Rejected]) -> None:
        self.rejected += rejected
        self.refusals += len(rejected)
        for record, reason in rejected[:1]:
            self.warn("refused a record", f"{record.topic:.200}: {reason:.1000}")

    def warn(self, what: str, why: str) -> None:
        """Log each kind of trouble at most once in a while."""
        if self._throttle.allows(what):
            log.warning("%s: %s", what, printable(why))

    @property
    def problem(self) -> str | None:
        return self.broker_problem or self._registry_problem

    @property
    def names(self) -> list[str]:
        return list(self._seen)

    def channels(self) -> int:
        return self._channels

    @property
    def channel_names(self) -> Sequence[str]:
        return self._decoder.channel_names

    def notes(self) -> Iterator[str]:
        if self.refusals:
            yield f"{counted(self.refusals, 'record')} refused"
