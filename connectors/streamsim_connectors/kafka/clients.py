"""Opens aiokafka's clients, and closes them even when the broker has gone."""

import asyncio
import logging
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import collect_hosts, create_conn
from aiokafka.protocol.metadata import MetadataRequest

from streamsim.errors import InputError
from streamsim_connectors.kafka.oauth import Tokens
from streamsim_connectors.kafka.refusals import explain_refusals
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.runtime.background import first_error
from streamsim_connectors.runtime.credentials import tls_context

# aiokafka retries most things for ever, so each step gets this many seconds.
DEADLINE = 30.0
CONNECT_SECONDS = 5.0
CLOSE_SECONDS = 2.0
RETRY_SECONDS = 2.0
BATCH_BYTES = 256 << 10
REQUEST_BYTES = 64 << 20  # it is for the broker to refuse a record, and to say why

# Worth a retry with new clients. aiokafka asserts when a failed producer is used again.
TRANSIENT = (errors.KafkaError, OSError, AssertionError)
DENIED = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.ClusterAuthorizationFailedError,
)

# At debug level aiokafka logs each request, including the one that carries the password.
logging.getLogger("aiokafka.conn").addFilter(
    lambda record: "SaslAuthenticate" not in record.getMessage()
)


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """Return the keyword arguments that every aiokafka client takes, but for the address."""
    protocol = "SSL" if settings.tls else "PLAINTEXT"
    options: dict[str, Any] = {"client_id": "streamsim", "security_protocol": protocol}
    if settings.tls:
        options["ssl_context"] = tls_context(
            settings.ca_file, settings.cert_file, settings.key_file
        )
    sasl = {"security_protocol": f"SASL_{protocol}", "sasl_mechanism": settings.mechanism}
    if settings.mechanism == "OAUTHBEARER":
        options |= sasl | {"sasl_oauth_token_provider": Tokens(settings)}
    elif settings.username:
        options |= sasl | {
            "sasl_plain_username": settings.username,
            "sasl_plain_password": settings.read_password(),
        }
    return options


async def check_connection(settings: KafkaSettings) -> None:
    """Raise a ConnectionError that names the cause unless a broker lets us in."""
    options = client_options(settings)

    async def refusal(host: str, port: int) -> str | None:
        # The clients only log why they could not connect; a bare connection raises it.
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                with closing(await create_conn(host, port, **options)) as connection:
                    # aiokafka overlooks the refusal of a token. The next answer is then empty.
                    if not (await connection.send(MetadataRequest([]))).brokers:
                        raise ConnectionResetError
        except UnicodeError:
            raise InputError(f"bootstrap: {host!r:.80} cannot be a host's name") from None
        except (*TRANSIENT, OverflowError) as error:
            return f"{host}:{port}: {_cause(error, settings)}"
        return None

    hosts = collect_hosts(settings.addresses, randomize=False)
    refusals = await asyncio.gather(*(refusal(host, port) for host, port, _ in hosts))
    if all(refusals):
        raise ConnectionError(f"cannot connect to Kafka at {refusals[0]}")


def _cause(error: Exception, settings: KafkaSettings) -> str:
    if isinstance(error, errors.SaslAuthenticationFailed):
        return f"it refused the {settings.mechanism} password of {settings.username!r}"
    if isinstance(error, errors.UnsupportedSaslMechanismError):
        return f"it does not offer {settings.mechanism}; set `mechanism`"
    if isinstance(error, errors.IllegalSaslStateError):
        return "it takes no password on this port; remove `username`"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message}); check `ca_file`"
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS:g} s"
    if isinstance(error, ConnectionRefusedError):
        return "nothing is listening there"
    if isinstance(error, errors.KafkaError | ssl.SSLError | ConnectionError):
        tls = str(settings.tls).lower()
        if settings.mechanism == "OAUTHBEARER":
            return f"it refused the token or hung up; check that, the port and `tls` (now {tls})"
        return f"it hung up; check the port, `tls` (now {tls}), `username` and `cert_file`"
    return str(error)


def describe(error: BaseException) -> str:
    if isinstance(error, DENIED):
        return f"Kafka denied access; grant the ACLs in docs/guides/kafka-operations.md: {error}"
    if isinstance(error, errors.KafkaConnectionError):
        return "cannot reach Kafka"
    if isinstance(error, TimeoutError):
        return "Kafka did not answer in time"
    return str(error) or type(error).__name__


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn aiokafka's errors into ConnectionError, which callers can catch without importing it."""
    try:
        yield
    except (errors.KafkaError, TimeoutError) as error:
        raise ConnectionError(describe(error)) from error


async def keep_running(
    job: Callable[[], Awaitable[None]],
    failed: Callable[[str], float | None],
    fatal: tuple[type[Exception], ...] = DENIED,
) -> None:
    """Run a job until it returns, starting it afresh after each error that may pass.

    `failed` is told the reason, and returns the seconds to wait, or None to give up.
    """
    while True:
        try:
            return await job()
        except* TRANSIENT as group:
            error = first_error(group)
        if isinstance(error, fatal) or isinstance(error.__cause__, fatal):
            raise ConnectionError(describe(error)) from None
        pause = failed(describe(error))
        del error  # its traceback holds the job's state
        if pause is None:
            return None
        await asyncio.sleep(pause)


@asynccontextmanager
async def open_admin(settings: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    """Open an admin client for a few requests; the block as a whole has a deadline."""
    admin = AIOKafkaAdminClient(bootstrap_servers=settings.addresses, **client_options(settings))
    try:
        async with asyncio.timeout(DEADLINE):
            await admin.start()
            yield admin
    finally:
        await _attempt(admin.close())


@asynccontextmanager
async def open_producer(settings: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaProducer]:
    """Open an idempotent producer. Leaving the block drops sends that were not awaited."""
    defaults = {
        "enable_idempotence": True,
        "max_batch_size": BATCH_BYTES,
        "max_request_size": REQUEST_BYTES,
        "retry_backoff_ms": 20,
    }
    options = client_options(settings) | defaults | options
    producer = AIOKafkaProducer(bootstrap_servers=settings.addresses, **options)
    explain_refusals(producer)
    try:
        async with asyncio.timeout(DEADLINE):
            await producer.start()
        yield producer
    finally:
        # `stop` alone would wait for ever on a batch that it cannot deliver.
        sender = producer._sender.sender_task
        while sender is not None and not sender.done():
            sender.cancel()
            await asyncio.wait([sender], timeout=0.1)
        producer._message_accumulator.fail_all(errors.ProducerClosed())
        await _attempt(producer.stop())


@asynccontextmanager
async def open_consumer(settings: KafkaSettings, **options: Any) -> AsyncIterator[AIOKafkaConsumer]:
    """Open a consumer that sees committed records only and commits nothing by itself.

    Args:
        settings: The cluster, and how to sign in.
        **options: More arguments for `AIOKafkaConsumer`, such as `group_id`.

    Yields:
        The consumer, started. It is stopped when the `async with` block ends.

    Example:
        >>> async def topics():
        ...     async with open_consumer(settings) as consumer:
        ...         return await consumer.topics()
        >>> settings.input in asyncio.run(topics())
        True
    """
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "earliest",
    }
    options = client_options(settings) | defaults | options
    consumer = AIOKafkaConsumer(bootstrap_servers=settings.addresses, **options)
    try:
        async with asyncio.timeout(DEADLINE):
            await consumer.start()
        yield consumer
    finally:
        await _attempt(consumer.stop())
        await _attempt(consumer._client.close())  # `stop` skips this if a fetch was retrying


async def _attempt(shutdown: Coroutine[Any, Any, None]) -> None:
    task = asyncio.create_task(shutdown)
    await asyncio.wait([task], timeout=CLOSE_SECONDS)
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
