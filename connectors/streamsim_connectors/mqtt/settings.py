"""Where an MQTT broker is, how to sign in, and what to subscribe to."""

import hashlib
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from streamsim.errors import InputError

PASSWORD_VARIABLE = "STREAMSIM_MQTT_PASSWORD"
VERSIONS = ("5", "3.1.1")

# No URL parser will do, since `#` is part of the topic.
_ADDRESS = re.compile(
    r"mqtt(?P<tls>s?)://(?:(?P<user>[^/]*)@)?(?P<host>\[[0-9A-Fa-f:]+\]|[\w.-]+)"
    r"(?::(?P<port>\d{1,5}))?(?:/(?P<topic>.*))?"
)
_FILTER = re.compile(r"((\+|[^/+#\0]*)/)*(\+|#|[^/+#\0]*)")
_EXAMPLE = "mqtt://HOST/plant/# or mqtts://USER@HOST:PORT/plant/+/flow"


@dataclass(frozen=True)
class MqttSettings:
    host: str
    port: int
    topics: tuple[str, ...]
    tls: bool = False
    username: str | None = None
    ca_file: Path | None = None
    cert_file: Path | None = None
    key_file: Path | None = None
    version: str = "5"

    def __post_init__(self) -> None:
        if not self.topics:
            raise InputError(f"name a topic to subscribe to, as in {_EXAMPLE}")
        for topic in self.topics:
            if not (0 < len(topic) <= 4096 and topic.isprintable() and _FILTER.fullmatch(topic)):
                raise InputError(
                    f"{topic!r:.80} is no MQTT topic filter: + stands for one whole level, "
                    "and # for all the rest"
                )
        if not 0 < self.port < 1 << 16:
            raise InputError(f"{self.port} cannot be a port")
        if self.version not in VERSIONS:
            raise InputError(f"--mqtt-version takes 5 or 3.1.1, not {self.version!r:.80}")
        if not self.tls and (self.ca_file or self.cert_file or self.key_file):
            raise InputError("certificates are for TLS: write mqtts:// in place of mqtt://")
        if self.key_file and not self.cert_file:
            raise InputError("--mqtt-key-file needs --mqtt-cert-file")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"mqtt{'s' * self.tls}://{host}:{self.port}/{', '.join(self.topics)}"

    def client_id_for(self, owner: str) -> str:
        """Return an id that is the same on every run. Any broker must take its 23 characters."""
        facts = ascii((owner, self.username, sorted(self.topics)))
        return f"streamsim{hashlib.sha256(facts.encode()).hexdigest()[:14]}"

    def password(self) -> str | None:
        return os.environ.get(PASSWORD_VARIABLE)


def parse_address(address: str, more_topics: Sequence[str] = (), **rest: object) -> MqttSettings:
    """Read `mqtt://[USER@]HOST[:PORT]/TOPIC`. `rest` are the other fields of the settings."""
    if not (parts := _ADDRESS.fullmatch(address)):
        # Not quoted: it may hold a password.
        raise InputError(f"an MQTT address looks like {_EXAMPLE}")
    if ":" in (user := parts["user"] or ""):
        raise InputError(f"an MQTT address takes no password: set {PASSWORD_VARIABLE}")
    return MqttSettings(
        parts["host"].strip("[]"),
        int(parts["port"] or (8883 if parts["tls"] else 1883)),
        (*filter(None, [parts["topic"]]), *more_topics),
        bool(parts["tls"]),
        unquote(user) or None,
        **rest,  # type: ignore[arg-type]
    )
