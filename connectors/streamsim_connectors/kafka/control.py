"""Rules that change while the service runs, through the control topic."""

import asyncio
import hashlib
import logging
import re
import time
import uuid
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

import msgspec
from aiokafka import ConsumerRecord

from streamsim import InputError, MatchRule, Rule
from streamsim.formats.json_records import check_nesting
from streamsim.limits import MAX_RULES
from streamsim.monitor.rules.registry import rule_from_dict
from streamsim.monitor.series_index import SeriesIndex
from streamsim_connectors.kafka.clients import (
    check_connection,
    open_admin,
    plain_errors,
)
from streamsim_connectors.kafka.reader import Reader, open_reader
from streamsim_connectors.kafka.settings import KafkaSettings
from streamsim_connectors.kafka.size_limits import SizeLimits, one_chunk, write_in_pieces
from streamsim_connectors.kafka.topics import KEEP_FOR_EVER, Topic, ensure_topics, partition_counts
from streamsim_connectors.runtime.dismissals import Dismissal

log = logging.getLogger(__name__)

REFUSAL_SECONDS = 2.0  # in which running workers try a new rule
KEPT_VERSIONS = 4  # of a rule, to go back to if later ones are refused
MAX_COMMAND_BYTES = 4 << 20
MAX_UNFINISHED = 16
# The key of a command's pieces ends in their total size. Most commands are one piece.
_PIECES_KEY = re.compile(rb"command-[0-9a-f]{32}-(\d{1,7})")


class RuleSummary(msgspec.Struct, frozen=True):
    name: str
    kind: str
    series: list[str]
    digest: str


class Add(msgspec.Struct, tag_field="op", tag="add", forbid_unknown_fields=True):
    """Add a rule, or replace the one of its name. Its template is inline: it can name no file."""

    rule: dict[str, Any]


class Remove(msgspec.Struct, tag_field="op", tag="remove", forbid_unknown_fields=True):
    name: str


class FileLoaded(msgspec.Struct, tag_field="op", tag="file", forbid_unknown_fields=True):
    """A worker started with these rules in its file, and they differ from the last such notice."""

    rules: list[RuleSummary]


class Claim(msgspec.Struct, tag_field="op", tag="claim", forbid_unknown_fields=True):
    """A worker of this group is about to serve this input. A group's first claim stands."""

    group: str
    input: str


class Refusal(msgspec.Struct, tag_field="op", tag="refuse", forbid_unknown_fields=True):
    """A worker has no room for a published rule, which goes back to what it was before."""

    name: str
    digest: str
    reason: str


class Dismiss(msgspec.Struct, tag_field="op", tag="dismiss", forbid_unknown_fields=True):
    """Extend the `unless` of a rule, which may be the file's."""

    dismissal: Dismissal


class Undismiss(msgspec.Struct, tag_field="op", tag="undismiss", forbid_unknown_fields=True):
    event: str


Command = Add | Remove | FileLoaded | Claim | Refusal | Dismiss | Undismiss


class ListedRule(NamedTuple):
    """A rule in force. `rule` is None for those of the workers' file, which are not published."""

    name: str
    kind: str
    series: list[str]
    origin: Literal["file", "control"]
    rule: Rule | None

    @classmethod
    def of(cls, rule: Rule, origin: Literal["file", "control"]) -> Self:
        return cls(rule.name, rule.kind, sorted(rule.pattern.patterns), origin, rule)


def summarize(rule: Rule) -> RuleSummary:
    digest = hashlib.sha256(msgspec.json.encode(rule.to_dict(), order="sorted")).hexdigest()
    return RuleSummary(rule.name, rule.kind, sorted(rule.pattern.patterns), digest[:16])


def summarize_file_rule(rule: Rule) -> RuleSummary:
    """A file's rule does not count as edited for what is now read from its template's file."""
    is_match = isinstance(rule, MatchRule)
    return summarize(rule.replace(spacing=None, channel_names=None) if is_match else rule)


class ControlLog:
    """What the control topic says so far. For each name, the latest change wins."""

    def __init__(self) -> None:
        self.offset = 0
        self.written_at = 0.0  # of the record read last
        self.file: dict[str, RuleSummary] = {}
        self.added: dict[str, Rule] = {}
        self._earlier: dict[str, list[Rule]] = {}  # what each of `added` replaced, oldest first
        self.refusals: dict[str, Refusal] = {}  # until the name is added again
        self.removed: set[str] = set()
        self.dismissals: dict[str, Dismissal] = {}  # by the event's id
        self.inputs: dict[str, str] = {}  # by group
        self._unfinished: dict[bytes, bytes] = {}

    def over(self, file_rules: Iterable[Rule]) -> tuple[Rule, ...]:
        """Return the rules in force for a worker whose file holds `file_rules`.

        They are yet to be fitted to its grid, and then given their `dismissals`.
        """
        kept = {rule.name: rule for rule in file_rules if rule.name not in self.removed}
        return tuple((kept | self.added).values())

    def listed(self) -> list[ListedRule]:
        rules = {
            name: ListedRule(name, summary.kind, summary.series, "file", None)
            for name, summary in self.file.items()
            if name not in self.removed
        }
        rules |= {name: ListedRule.of(rule, "control") for name, rule in self.added.items()}
        return list(rules.values())

    async def catch_up(self, reader: Reader) -> list[tuple[int, str]]:
        """Read to the end of the topic. Return the offset and the fault of each bad record."""
        faults = []
        async for records in reader.read_to(await reader.end()):
            for record in records:
                self.written_at = record.timestamp / 1000
                try:
                    if (raw := self._join(record)) is not None:
                        self.apply(_parse(raw))
                except Exception as error:  # whatever a record does, it must not stop every worker
                    if not isinstance(error, InputError):
                        log.exception("a control record met a fault in streamsim")
                    faults.append((record.offset, str(error)[:500]))
            self.offset = reader.position
        return faults

    def _join(self, record: ConsumerRecord) -> bytes | None:
        """Return the command that a record completes, if any."""
        raw: bytes = self._unfinished.pop(record.key, b"") + (record.value or b"")
        pieces = _PIECES_KEY.fullmatch(record.key or b"")
        if not pieces or len(raw) >= int(pieces[1]):
            return raw
        self._unfinished[record.key] = raw
        if len(self._unfinished) > MAX_UNFINISHED:  # their writers died
            del self._unfinished[next(iter(self._unfinished))]
        return None

    def _check_room(self, name: str) -> None:
        known = name in self.added or name in self.file
        if not known and len(self.added) + len(self.file) >= MAX_RULES:
            raise InputError(f"there are {MAX_RULES:,} rules already, which is the limit")

    def _withdraw(self, refusal: Refusal) -> None:
        if (name := refusal.name) not in self.added:
            return
        versions = [*self._earlier[name], self.added[name]]
        if kept := [rule for rule in versions if summarize(rule).digest != refusal.digest]:
            *self._earlier[name], self.added[name] = kept
        else:
            del self._earlier[name], self.added[name]
        if self.added.get(name) is not versions[-1]:
            self.refusals[name] = refusal

    def apply(self, command: Command) -> None:
        if isinstance(command, Add):
            rule = rule_from_dict(command.rule)
            rule.runner([rule], SeriesIndex())  # some faults show only when a rule is started
            self._check_room(rule.name)
            old = self.added.get(rule.name)
            earlier = [*self._earlier[rule.name], old] if old else []
            self._earlier[rule.name] = earlier[-KEPT_VERSIONS:]
            self.added[rule.name] = rule
            self.refusals.pop(rule.name, None)
        elif isinstance(command, Refusal):
            self._withdraw(command)
        elif isinstance(command, Remove):
            self.added.pop(command.name, None)
            self._earlier.pop(command.name, None)
            self.removed.add(command.name)
            self.dismissals = {k: v for k, v in self.dismissals.items() if v.rule != command.name}
        elif isinstance(command, Dismiss):
            self.dismissals[command.dismissal.event] = command.dismissal
        elif isinstance(command, Undismiss):
            self.dismissals.pop(command.event, None)
        elif isinstance(command, Claim):
            self.inputs.setdefault(command.group, command.input)
        else:
            for summary in command.rules:
                if self.file.get(summary.name) != summary:
                    self.added.pop(summary.name, None)
                    self.removed.discard(summary.name)
            self.file = {summary.name: summary for summary in command.rules}


def _parse(raw: bytes) -> Command:
    _check_size(raw)
    check_nesting(raw)
    try:
        command: Command = msgspec.json.decode(raw, type=Command)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise InputError(str(error)) from None
    return command


def _check_size(raw: bytes) -> None:
    if len(raw) > MAX_COMMAND_BYTES:
        raise InputError(f"the rule has {len(raw):,} bytes; the limit is {MAX_COMMAND_BYTES:,}")


def control_topic(settings: KafkaSettings) -> Topic:
    roomy = {"max.message.bytes": str(2 * MAX_COMMAND_BYTES)}
    return Topic(settings.control, required=KEEP_FOR_EVER, preferred=roomy)


async def publish(settings: KafkaSettings, *commands: Command) -> int:
    """Append commands to the control topic, and return the offset after them."""
    values = [msgspec.json.encode(command) for command in commands]
    for value in values:
        _check_size(value)
    await ensure_topics(settings, control_topic(settings))
    await (limits := SizeLimits()).read(settings, settings.control)
    for value in values:
        key = f"command-{uuid.uuid4().hex}-{len(value)}".encode()
        offsets = await write_in_pieces(
            settings, limits, settings.control, 0, key, one_chunk(value)
        )
    return offsets[-1] + 1


async def read_control_log(settings: KafkaSettings) -> ControlLog:
    await check_connection(settings)
    control_log = ControlLog()
    async with open_admin(settings) as admin:
        if settings.control not in await partition_counts(admin):
            return control_log
    async with open_reader(settings, settings.control) as reader:
        reader.seek(await reader.start())
        await control_log.catch_up(reader)
    return control_log


async def list_rules(settings: KafkaSettings) -> list[ListedRule]:
    """Return the rules that the group's workers apply."""
    with plain_errors():
        return (await read_control_log(settings)).listed()


async def add_rules(settings: KafkaSettings, *rules: Rule, wait: float = REFUSAL_SECONDS) -> int:
    """Add or replace rules on every worker.

    Args:
        settings: The cluster and the group.
        *rules: The rules. Each replaces any rule of its name.
        wait: How many seconds to listen for a worker that refuses one.

    Returns:
        The control topic's offset after the change.

    Raises:
        InputError: A worker has refused a rule for lack of memory.

    Example:
        >>> import asyncio
        >>> from streamsim import MatchRule
        >>> asyncio.run(add_rules(settings, MatchRule("dip", [3, 3, 1, 0, 1, 3]))) > 0
        True
    """
    with plain_errors():
        control_log = await read_control_log(settings)
        commands = [Add(rule.to_dict()) for rule in rules]
        for command in commands:
            control_log.apply(command)  # raises what a worker would
        if not control_log.inputs:
            log.warning(
                "no worker has used group %s, so nothing applies these rules yet; check --group",
                settings.group,
            )
        offset = await publish(settings, *commands) if commands else control_log.offset
        if wait and control_log.inputs:
            await _await_refusal(settings, control_log, rules, offset, wait)
        return offset


async def _await_refusal(
    settings: KafkaSettings, known: ControlLog, rules: Iterable[Rule], offset: int, seconds: float
) -> None:
    until = time.monotonic() + seconds
    async with open_reader(settings, settings.control) as reader:
        reader.seek(offset)
        while time.monotonic() < until:
            await known.catch_up(reader)
            if reasons := [
                known.refusals[r.name].reason for r in rules if r.name in known.refusals
            ]:
                raise InputError(f"a worker refused it: {reasons[0]}")
            await asyncio.sleep(0.1)


async def remove_rule(settings: KafkaSettings, name: str) -> int:
    """Remove a rule on every worker, wherever it came from. Return the control offset after."""
    names = [rule.name for rule in await list_rules(settings)]
    if name not in names:
        known = ", ".join(names[:20]) or "none"
        raise InputError(f"group {settings.group} has no rule {name!r}; its rules: {known}")
    with plain_errors():
        return await publish(settings, Remove(name))
