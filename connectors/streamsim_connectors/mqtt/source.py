"""Subscribes to an MQTT broker, and acknowledges each message once its points are safe."""

import secrets
import ssl
import threading
import time
from dataclasses import dataclass
from typing import Any, Self

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from streamsim.errors import InputError
from streamsim.formats.codec import FormatSpec
from streamsim_connectors.mqtt.settings import PASSWORD_VARIABLE, MqttSettings
from streamsim_connectors.runtime.credentials import tls_context
from streamsim_connectors.runtime.record_source import RecordSource
from streamsim_connectors.runtime.source import IDLE_SECONDS

CONNECT_SECONDS = 30.0
KEEPALIVE_SECONDS = 30
LONGEST_RETRY_SECONDS = 5
LINGER_SECONDS = 0.005  # a batch costs as much as hundreds of messages
SESSION_SECONDS = 7 * 86400
TRIAL_SESSION_SECONDS = 600  # of a client id that no later run will have
UNACKNOWLEDGED = 10_000  # messages that the broker may have sent
WAITING_BYTES = 32 << 20
MESSAGE_BYTES = 300  # besides its topic and payload


@dataclass(slots=True)
class Message:
    """As a Kafka record. The key is the topic, which thus names a series that has no other name."""

    topic: str
    key: bytes
    value: bytes
    timestamp: float  # of its arrival, in milliseconds
    offset: int  # its packet id, or 0 if it needs no acknowledgement
    connection: int
    is_repeat: bool = False
    partition: int = 0
    headers: tuple[()] = ()


class MqttSource(RecordSource):
    """A context manager. With a `client_id`, the broker keeps messages from one run to the next."""

    def __init__(
        self, settings: MqttSettings, form: FormatSpec = None, client_id: str | None = None
    ) -> None:
        super().__init__(str(settings), form)
        self._settings, self._lasting = settings, client_id is not None
        self._changed = threading.Condition()  # guards all that the client's thread touches
        self._waiting: list[Message] = []
        self._waiting_bytes = 0
        self._taken: list[Message] = []
        self._owed: dict[int, int] = {}  # by packet id, the hash of each unacknowledged message
        self._connection = 0  # changes whenever one ends
        self._subscribed = self._closing = False
        self._fatal: str | None = None
        five = settings.version == "5"
        self._client = client = paho.Client(
            CallbackAPIVersion.VERSION2,
            client_id or settings.client_id_for(secrets.token_hex()),
            clean_session=None if five else not self._lasting,
            protocol=paho.MQTTv5 if five else paho.MQTTv311,
            manual_ack=True,
        )
        if settings.username:
            client.username_pw_set(settings.username, settings.password())
        if settings.tls:
            client.tls_set_context(
                tls_context(settings.ca_file, settings.cert_file, settings.key_file)
            )
        client.reconnect_delay_set(1, LONGEST_RETRY_SECONDS)
        client.on_connect, client.on_subscribe = self._on_connect, self._on_subscribe
        client.on_message, client.on_disconnect = self._on_message, self._on_disconnect

    def __enter__(self) -> Self:
        """Raise a ConnectionError that names the cause, unless the broker takes the topics."""
        self._connect()
        self._client.loop_start()
        try:
            with self._changed:
                # A backlog can come before the answer to the subscription, and fill the room.
                if not self._changed.wait_for(
                    lambda: self._subscribed or self._fatal or self._is_full, CONNECT_SECONDS
                ):
                    self._fatal = f"no answer in {CONNECT_SECONDS:g} s"
                self._check()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify_all()
        farewell = None
        if self._settings.version == "5" and not self._lasting:
            farewell = Properties(PacketTypes.DISCONNECT)  # type: ignore[no-untyped-call]
            farewell.SessionExpiryInterval = 0
        self._client.disconnect(properties=farewell)
        self._client.loop_stop()

    def _connect(self) -> None:
        settings, session = self._settings, dict[str, Any]()
        if settings.version == "5":
            asked = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
            asked.SessionExpiryInterval = (
                SESSION_SECONDS if self._lasting else TRIAL_SESSION_SECONDS
            )
            asked.ReceiveMaximum = UNACKNOWLEDGED
            session = {"clean_start": False, "properties": asked}
        try:
            self._client.connect(settings.host, settings.port, KEEPALIVE_SECONDS, **session)
        except ssl.SSLCertVerificationError as error:
            cause = f"its certificate is not trusted ({error.verify_message})"
            self._fatal = f"{cause}; see --mqtt-ca-file"
        except ConnectionRefusedError:
            self._fatal = "nothing is listening there"
        except UnicodeError:
            raise InputError(f"{settings.host!r:.80} cannot be a host's name") from None
        except OSError as error:
            self._fatal = str(error)
        self._check()

    def _check(self) -> None:
        if self._fatal:
            raise ConnectionError(f"cannot subscribe to {self.name}: {self._fatal}")

    @property
    def _is_full(self) -> bool:
        return self._waiting_bytes >= WAITING_BYTES

    def receive(self) -> list[Message]:
        time.sleep(LINGER_SECONDS)
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._fatal, IDLE_SECONDS)
            self._check()
            self._taken, self._waiting, self._waiting_bytes = self._waiting, [], 0
            self._changed.notify_all()
        return [message for message in self._taken if message.value and not message.is_repeat]

    def settle(self) -> None:
        with self._changed:
            for message in self._taken:
                # On another connection, its packet id may stand for another message.
                if message.offset and message.connection == self._connection:
                    self._owed.pop(message.offset, None)
                    self._client.ack(message.offset, 1)
        self._taken = []

    def _on_message(self, _: paho.Client, __: object, given: paho.MQTTMessage) -> None:
        topic, payload, number = given.topic, bytes(given.payload), given.mid if given.qos else 0
        # The broker replays a topic's retained message on each subscription, however old it is.
        value = b"" if given.retain else payload
        now = 1000 * time.time()
        message = Message(topic, topic.encode(), value, now, number, self._connection)
        with self._changed:
            while self._is_full and not self._closing:
                self._changed.wait()
            if number:
                digest = hash((topic, payload))
                message.is_repeat = given.dup and self._owed.get(number) == digest
                self._owed[number] = digest
            self._waiting.append(message)
            self._waiting_bytes += MESSAGE_BYTES + 2 * len(topic) + len(value)
            self._changed.notify_all()

    def _on_connect(
        self, client: paho.Client, _: object, flags: paho.ConnectFlags, reason: ReasonCode, __: Any
    ) -> None:
        if reason.is_failure:
            advice = f"check the user's name, {PASSWORD_VARIABLE} and --mqtt-version"
            self._trouble(f"it refused the connection ({reason}); {advice}")
            return
        if not flags.session_present:
            with self._changed:
                self._owed.clear()
            if self._subscribed:
                self.warn("the MQTT broker has lost the session", "what it held for us is gone")
        client.subscribe([(topic, 1) for topic in self._settings.topics])

    def _on_subscribe(
        self, _: paho.Client, __: object, ___: int, reasons: list[ReasonCode], ____: Any
    ) -> None:
        with self._changed:
            for topic, reason in zip(self._settings.topics, reasons, strict=False):
                if reason.is_failure:
                    self._fatal = f"it refused the topic {topic} ({reason})"
                elif reason.value == 0:
                    self.warn("the MQTT broker grants only QoS 0", "an outage will lose points")
            self._subscribed, self.broker_problem = True, None
            self._changed.notify_all()

    def _on_disconnect(
        self, _: paho.Client, __: object, flags: paho.DisconnectFlags, reason: ReasonCode, ___: Any
    ) -> None:
        with self._changed:
            self._connection += 1
        said = f" ({reason})" if flags.is_disconnect_packet_from_server else ""
        if self._subscribed:
            self._trouble(f"it hung up{said}; it is down, or another client has our client id")
        else:
            advice = "check the port, mqtt:// or mqtts://, --mqtt-cert-file and --mqtt-version"
            self._trouble(f"it hung up{said}; {advice}")

    def _trouble(self, cause: str) -> None:
        """At first it is more likely a mistake than an outage."""
        with self._changed:
            if not self._subscribed:
                self._fatal = self._fatal or cause
                self._changed.notify_all()
            elif not self._closing:
                self.broker_problem = f"no connection to the MQTT broker: {cause}"
                self.warn("reconnecting to the MQTT broker", cause)
