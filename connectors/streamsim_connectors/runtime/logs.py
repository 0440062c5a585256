"""Logs as one JSON object a line, with warnings that do not flood them."""

import json
import logging
import time
from datetime import UTC, datetime

WARNING_GAP_SECONDS = 10.0

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Throttle:
    """Lets each kind of warning through at most once in `WARNING_GAP_SECONDS`."""

    def __init__(self) -> None:
        self._quiet_until: dict[str, float] = {}

    def allows(self, kind: str) -> bool:
        if (now := time.monotonic()) < self._quiet_until.get(kind, 0):
            return False
        self._quiet_until[kind] = now + WARNING_GAP_SECONDS
        return True


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
        }
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


def log_to_stderr(*, structured: bool, verbose: bool = False) -> None:
    """Set up logging for a command. The client library speaks only when `verbose`."""
    handler = logging.StreamHandler()
    handler.setFormatter(
        JsonFormatter() if structured else logging.Formatter("streamsim: %(message)s")
    )
    logging.basicConfig(handlers=[handler], level=logging.INFO if structured else logging.WARNING)
    # It logs every retry, and leaves tasks behind when a broker vanishes; we report the outcome.
    for name in ("aiokafka", "asyncio"):
        logging.getLogger(name).setLevel(logging.INFO if verbose else logging.CRITICAL)
