"""Where Kafka is, how to sign in, and which topics to use."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from streamsim.errors import InputError
from streamsim.formats.codec import FormatSpec, make_codec
from streamsim_connectors.runtime.credentials import read_password

ENVIRONMENT_PREFIX = "STREAMSIM_KAFKA_"
PASSWORD_VARIABLE = f"{ENVIRONMENT_PREFIX}PASSWORD"

_FILE_KEYS = ("password_file", "ca_file", "cert_file", "key_file", "token_file")
_TOPIC_NAME = re.compile(r"[A-Za-z0-9._-]{1,249}")
_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:]+\]|[\w.-]+)(:\d{1,5})?")
_TOKEN_URL = re.compile(r"https://\S+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/\S*)?")


class KafkaSettings(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The `[kafka]` table. It holds no secret: the password is read when a client connects.

    Topics other than `input` are named after the group unless given.

    Args:
        bootstrap: The brokers, as HOST:PORT, joined by commas.
        group: Workers of one group share the partitions.
        input: The topic of points.
        output: The topic of events.
        control: The topic of rule changes.
        state: The topic of snapshots.
        dead_letters: The topic of refused records.
        homes: The topic that says which partition each series lives in.
        format: A format's name, or a table of its settings. By default, standard records.
        tls: Whether to encrypt. By default, only if there is a login or a certificate.
        ca_file: The authorities to trust, as PEM. By default, the system's.
        cert_file: A client certificate, as PEM.
        key_file: Its unencrypted key.
        username: The SASL user, or an OAuth client's id.
        password_file: Holds the password, unless `STREAMSIM_KAFKA_PASSWORD` does.
        mechanism: The SASL mechanism.
        token_file: Holds an OAuth token that something else renews.
        token_url: Where to get OAuth tokens instead.
        scope: The scope to ask for there.
        extensions: SASL extensions to send with the token.
        metrics: The PORT or HOST:PORT for `/metrics` and `/health`.
        idle_flush: Seconds of silence before a held match is reported; 0 is never.
        snapshot_interval: Seconds of matching between snapshots.
        session_timeout: Seconds before a dead worker's partitions move.
        reset_state: Go on with empty state where the stored state is unusable.

    Example:
        >>> KafkaSettings(bootstrap="kafka-1:9092", group="plant", input="points").output
        'plant-events'
    """

    bootstrap: str = "localhost:9092"
    group: str = "streamsim"
    input: str = ""
    output: str = ""
    control: str = ""
    state: str = ""
    dead_letters: str = ""
    homes: str = ""
    format: FormatSpec = None

    tls: bool | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    username: str | None = None
    password_file: str | None = None
    mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    token_file: str | None = None
    token_url: str | None = None
    scope: str = ""
    extensions: dict[str, str] = {}

    metrics: str | int | None = None
    idle_flush: Annotated[float, msgspec.Meta(ge=0)] = 60.0
    snapshot_interval: Annotated[float, msgspec.Meta(gt=0)] = 10.0
    session_timeout: Annotated[float, msgspec.Meta(ge=1, le=1800)] = 10.0
    reset_state: bool = False

    def __post_init__(self) -> None:
        self.output = self.output or f"{self.group}-events"
        self.control = self.control or f"{self.group}-control"
        self.state = self.state or f"{self.group}-state"
        self.dead_letters = self.dead_letters or f"{self.group}-dead-letters"
        self.homes = self.homes or f"{self.group}-homes"
        topics = [self.output, self.control, self.state, self.dead_letters, self.homes]
        topics += [self.input] if self.input else []
        for name in (self.group, *topics):
            if topics.count(check_topic_name(name)) > 1:
                raise InputError(f"topic {name!r} is given two jobs; each needs its own topic")
        if not all(_ADDRESS.fullmatch(address) for address in self.addresses):
            # Not quoted: a URL may hold a password.
            raise InputError("bootstrap must be HOST:PORT, or several of them joined by commas")
        if self.format:
            make_codec(self.format)
        self._check_oauth()
        if self.tls is None:
            self.tls = bool(self.username or self.token_file or self.ca_file or self.cert_file)

    def _check_oauth(self) -> None:
        if self.mechanism != "OAUTHBEARER":
            if self.token_file or self.token_url or self.scope or self.extensions:
                raise InputError('tokens, `scope` and `extensions` need mechanism = "OAUTHBEARER"')
        elif bool(self.token_file) == bool(self.token_url):
            raise InputError("OAUTHBEARER needs exactly one of `token_file` and `token_url`")
        elif self.token_url and not _TOKEN_URL.fullmatch(self.token_url):
            raise InputError("`token_url` must start with https://, or be on this machine")
        elif self.token_url and not self.username:
            raise InputError("`token_url` needs the client's id as `username`")
        for key, value in self.extensions.items():
            if not (re.fullmatch("[A-Za-z]+", key) and re.fullmatch("[ -~]+", value)):
                raise InputError("an extension's name must be letters, and its value ASCII text")

    @property
    def addresses(self) -> list[str]:
        """Each broker of `bootstrap`."""
        return [address.strip() for address in self.bootstrap.split(",")]

    def input_topic(self) -> str:
        """Return `input`, or raise InputError if it is not set."""
        if not self.input:
            raise InputError("name the topic of points with --input, or `input` under [kafka]")
        return self.input

    def read_password(self) -> str:
        """Return the password, from the environment or else from `password_file`."""
        return read_password(self.username, PASSWORD_VARIABLE, self.password_file)


def check_topic_name(name: str) -> str:
    if not _TOPIC_NAME.fullmatch(name):
        raise InputError(f"{name!r} must be 1 to 249 letters, digits, '.', '_' or '-'")
    return name


def _with_files_in(folder: Path, table: dict[str, Any]) -> dict[str, Any]:
    files = (key for key in _FILE_KEYS if isinstance(table.get(key), str))
    return table | {key: str(folder / os.path.expanduser(table[key])) for key in files}


def merge_settings(table: object = None, folder: Path = Path(), **given: object) -> KafkaSettings:
    """Combine a `[kafka]` table, the environment and arguments; each overrides the one before.

    Files that the table names are relative to `folder`. An argument of None is left out.
    """
    if not isinstance(table, Mapping | None):
        raise InputError("`kafka` must be a table: write [kafka]")
    merged: dict[str, Any] = dict(table or {})
    if "password" in merged:
        raise InputError(f"[kafka] takes no password: set {PASSWORD_VARIABLE} or `password_file`")
    merged = _with_files_in(folder, merged)
    if isinstance(form := merged.get("format"), dict) and "registry" in form:
        merged["format"] = _with_files_in(folder, form)
    for key in KafkaSettings.__struct_fields__:
        if value := os.environ.get(ENVIRONMENT_PREFIX + key.upper()):
            merged[key] = value
    merged |= {key: value for key, value in given.items() if value is not None}
    try:
        return msgspec.convert(merged, KafkaSettings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Kafka settings: {error}") from None


def load_settings(rules_file: Path | None = None, **given: object) -> KafkaSettings:
    """Read the settings as the commands do: from a rules file, and then the environment.

    Args:
        rules_file: A file with a `[kafka]` table.
        **given: Settings that override both.

    Returns:
        The settings, checked.

    Example:
        >>> load_settings(Path("examples/kafka.toml"), group="night-ward").input
        'ecg'
    """
    if rules_file is None:
        return merge_settings(None, Path(), **given)
    from streamsim.monitor.config import load_config

    table = load_config(rules_file).connectors.get("kafka")
    return merge_settings(table, rules_file.parent, **given)
