"""One request to a receiver, and what its failure means."""

import asyncio
import logging
import random
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from email.utils import parsedate_to_datetime
from http import HTTPStatus
from typing import NamedTuple

import aiohttp

from streamsim.errors import InputError
from streamsim_connectors.alerts.destinations import MAKE_SECRET, Destination
from streamsim_connectors.runtime.http import proxy_for

log = logging.getLogger(__name__)

FIRST_PAUSE, LONGEST_PAUSE = 0.5, 60.0
LONGEST_RETRY_AFTER = 3600.0
TOO_LARGE = HTTPStatus.REQUEST_ENTITY_TOO_LARGE
_ABOUT_THE_MESSAGE = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.CONFLICT,
    TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
_UNVERIFIED = (HTTPStatus.BAD_REQUEST, HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class Failure(NamedTuple):
    """`reason` is in our own words: a library's or the receiver's could hold the URL."""

    reason: str
    status: int = 0
    retry_after: float = 0.0

    @property
    def permanent(self) -> bool:
        return self.status in _ABOUT_THE_MESSAGE

    @property
    def needs_operator(self) -> bool:
        """Whether it will last until someone mends an address, a key or a permission."""
        return 0 < self.status < 500 and not self.permanent and self.status not in _PASSING


def retry_after(header: str) -> float:
    """Read seconds or an HTTP date. Anything else is 0."""
    seconds = 0.0
    with suppress(ValueError, OverflowError):
        seconds = (
            float(header)
            if header.isdecimal()
            else parsedate_to_datetime(header).timestamp() - time.time()
        )
    return min(max(seconds, 0.0), LONGEST_RETRY_AFTER)


def pauses() -> Iterator[float]:
    pause = FIRST_PAUSE
    while True:
        yield pause * random.uniform(0.5, 1)
        pause = min(2 * pause, LONGEST_PAUSE)


class Poster:
    """Posts to one receiver, `spacing` seconds apart. `tally` counts the requests that fail."""

    def __init__(self, destination: Destination, tally: Counter[str], spacing: float) -> None:
        self._destination, self._tally, self._spacing = destination, tally, spacing
        self.failure: Failure | None = None  # of the last request
        self.failing_since = 0.0  # by the monotonic clock
        self._session: aiohttp.ClientSession | None = None
        self._next_request = 0.0

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()

    async def post(self, body: bytes, headers: dict[str, str]) -> Failure | None:
        await asyncio.sleep(self._next_request - time.monotonic())
        url, timeout, failure = self._destination.url, self._destination.timeout, None
        self._session = self._session or aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(total=timeout),
            headers={"Content-Type": "application/json", "User-Agent": "streamsim"},
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        try:
            headers = headers | self._destination.read_headers()
            async with self._session.post(
                url, data=body, headers=headers, allow_redirects=False, proxy=proxy_for(url)
            ) as response:
                if not 200 <= (status := response.status) < 300:
                    wait = retry_after(response.headers.get("Retry-After", ""))
                    failure = Failure(f"the receiver answered HTTP {status}", status, wait)
        except InputError as error:
            failure = Failure(str(error))
        except TimeoutError:
            failure = Failure(f"no answer in {timeout:g} s")
        except aiohttp.ClientSSLError:
            failure = Failure("the receiver's TLS or its certificate was not accepted")
        except aiohttp.ClientProxyConnectionError:
            failure = Failure("cannot connect to the proxy")
        except aiohttp.ClientConnectorError:
            failure = Failure("cannot connect to the receiver")
        except (aiohttp.ClientError, OSError, ValueError) as error:
            failure = Failure(f"the request failed ({type(error).__name__})")
        self._next_request = time.monotonic() + self._spacing
        self._tally["failed_requests"] += failure is not None
        if not self.failure:
            self.failing_since = time.monotonic()
        self.failure = failure
        return failure

    def report(self, failure: Failure, next_step: str) -> None:
        """Log a failure that will be retried, as an error unless it may pass by itself."""
        if failure.needs_operator:
            remedy = "NO ALERTS ARRIVE until you mend its address, its key or its permissions"
            self._log(logging.ERROR, failure, f"{remedy}; {next_step}")
        else:
            self._log(logging.WARNING, failure, next_step)

    def report_loss(self, failure: Failure, events: int) -> None:
        self._log(logging.ERROR, failure, f"dead letters: {events}; see `streamsim resend alerts`")

    def _log(self, level: int, failure: Failure, outcome: str) -> None:
        if failure.status in _UNVERIFIED and self._destination.key_is_text:
            outcome += f". A Standard Webhooks library needs a secret from `{MAKE_SECRET}`"
        log.log(level, "alert %s: %s; %s", self._destination.name, failure.reason, outcome)
