"""Tokens for SASL OAUTHBEARER: from a file that something else renews, or from a provider."""

import re
import time
from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote_plus

import aiohttp
import msgspec
from aiokafka.abc import AbstractTokenProvider
from yarl import URL

from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.http import basic_login, proxy_for

REQUEST_SECONDS = 4.0  # within the time that a first connection is given
REUSE = 0.5  # of a token's life: a broker may end a connection when its token expires

_TOKEN = re.compile(r"[!-~]+")

# Clients come and go, and each opens several connections. By request: a token, and its last use.
_issued: dict[tuple[str, ...], tuple[str, float]] = {}


class TokenError(OSError):
    """No token could be had. The clients try again after an OSError."""


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = 60.0


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """aiokafka asks for a token whenever it connects. No error quotes a token or a reply."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        if settings.token_url:  # so that a missing one is found before any connection
            settings.read_password()
        else:
            self._read()

    def extensions(self) -> dict[str, str]:
        return self._settings.extensions

    async def token(self) -> str:
        settings = self._settings
        if not settings.token_url:
            return self._read()
        request = settings.token_url, settings.username or "", settings.read_password()
        token, until = _issued.get(key := (*request, settings.scope), ("", 0.0))
        if (now := time.monotonic()) >= until:
            grant = await _fetch(*request, settings.scope)
            token = _checked(grant.access_token, "the reply from `token_url`")
            _issued[key] = token, now + REUSE * grant.expires_in
        return token

    def _read(self) -> str:
        try:
            text = Path(self._settings.token_file or "").read_text("utf-8-sig", "replace")
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", "no such file")
            raise TokenError(f"cannot read `token_file`: {cause}") from None
        return _checked(text.strip(), "`token_file`")


def _checked(token: str, origin: str) -> str:
    if not _TOKEN.fullmatch(token):
        raise TokenError(f"{origin} must hold one token, in ASCII and without spaces")
    return token


async def _fetch(url: str, client: str, secret: str, scope: str) -> _Grant:
    """Make the client credentials grant of RFC 6749."""
    try:
        async with aiohttp.request(
            "POST",
            url,
            data={"grant_type": "client_credentials"} | ({"scope": scope} if scope else {}),
            headers={"Authorization": basic_login(quote_plus(client), quote_plus(secret))},
            allow_redirects=False,
            proxy=proxy_for(URL(url)),
            timeout=aiohttp.ClientTimeout(total=REQUEST_SECONDS),
        ) as response:
            status, body = response.status, await response.read()
    except (aiohttp.ClientError, OSError, ValueError) as error:
        raise TokenError(f"cannot reach `token_url` ({type(error).__name__})") from None
    if status != HTTPStatus.OK:
        advice = "; check `username`, the password and `scope`" * (status < 500)
        raise TokenError(f"`token_url` answered HTTP {status}{advice}")
    try:
        return msgspec.json.decode(body, type=_Grant, strict=False)
    except (msgspec.DecodeError, UnicodeError):
        raise TokenError("the reply from `token_url` has no `access_token`") from None
