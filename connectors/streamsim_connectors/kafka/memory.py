"""Shares a worker's memory budget among its partitions.

What is decided here depends on the machine, the wall clock and other partitions. So it reaches a
monitor only as a `Change`, which a replay repeats.
"""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from streamsim import InputError, Monitor, Rule
from streamsim.monitor.memory import size_text
from streamsim.monitor.monitor import too_large
from streamsim.monitor.settings import Limits
from streamsim_connectors.kafka.state import Change, PartitionState
from streamsim_connectors.runtime.logs import WARNING_GAP_SECONDS, Throttle
from streamsim_connectors.runtime.metrics import Health, Metrics

log = logging.getLogger(__name__)

REMEDY = "mend the producer of new names, raise `max_memory` or `max_series`, or add workers"
REVIEW_SECONDS = 1.0
SHORT_SECONDS = 60.0  # for how long a refusal means that the worker is short of memory
OVERDRAFT = 1.1  # partitions that grow at the same moment can together pass the budget a little


def out_of_memory(limits: Limits) -> str:
    return (
        f"out of memory: lower `max_memory` under [monitor] (now {size_text(limits.memory)}), "
        "or give the worker more memory"
    )


class Refused(NamedTuple):
    rule: Rule
    reason: str


class WorkerBudget:
    """Each partition keeps what its established series take, and has an equal part of the rest."""

    def __init__(self, limits: Limits, health: Health, metrics: Metrics) -> None:
        self.limits, self.health, self.metrics = limits, health, metrics
        self.assigned = 1  # partitions, those that are still recovering included
        self.shares: dict[int, Share] = {}
        self.refused_at = -math.inf
        metrics.memory_budget.set(limits.memory)
        metrics.memory.set_function(lambda: sum(each.used for each in list(self.shares.values())))

    @property
    def claimed(self) -> int:
        return sum(share.claim for share in self.shares.values())

    def spare(self) -> int:
        """Return each partition's part of the memory that no established series takes."""
        return max(self.limits.memory - self.claimed, 0) // max(self.assigned, len(self.shares), 1)

    def limits_for(self, claim: int) -> Limits:
        budget = self.limits.memory
        allowance = claim * budget // max(budget, self.claimed) + self.spare()
        return replace(self.limits, max_memory=max(allowance, 1))

    def sort_out(
        self, rules: Sequence[Rule], monitor: Monitor
    ) -> tuple[tuple[Rule, ...], list[Refused]]:
        """Return the rules that a monitor can take, and those that the worker has no room for.

        Where an edit is refused, the rule stays as it was.
        """
        old = {rule.name: rule for rule in monitor.rules}
        new = [rule for rule in rules if old.get(rule.name) != rule]
        if not new or not self._objection(rules, new[0], monitor):
            return tuple(rules), []
        taken, refused = {rule.name: old[rule.name] for rule in rules if rule.name in old}, []
        for rule in new:
            if reason := self._objection([*(taken | {rule.name: rule}).values()], rule, monitor):
                refused.append(Refused(rule, reason))
            else:
                taken[rule.name] = rule
        return tuple(taken[rule.name] for rule in rules if rule.name in taken), refused

    def _objection(self, rules: Sequence[Rule], new: Rule, monitor: Monitor) -> str | None:
        others = {share.monitor for share in self.shares.values()} - {monitor}
        try:
            needed = sum(each.memory_needed(rules) for each in (monitor, *others))
        except InputError as error:
            return str(error)
        fits = needed <= max(self.limits.memory, self.claimed)
        return None if fits else too_large([new.name], needed, self.limits.memory)


class Share:
    """One partition's part of the budget. Call `close` when the partition stops."""

    def __init__(self, budget: WorkerBudget, partition: int, state: PartitionState) -> None:
        self._budget, self._partition, self._state = budget, partition, state
        self.monitor = state.monitor
        self.refused_rules: list[Refused] = []
        self._has_rules = False  # the stored ones may take more than those that are to come
        stats = self.monitor.stats
        self.claim, self.used, self._refused = (
            self.monitor.memory_needed(),
            stats.memory,
            stats.refused,
        )
        self._reviewed = self._expired = -math.inf
        self._throttle = Throttle()
        self._offsets: deque[tuple[float, int]] = deque()  # when each had been reached
        budget.shares[partition] = self

    def close(self) -> None:
        if self._budget.shares.get(self._partition) is self:
            del self._budget.shares[self._partition]
            self._budget.health.mended(f"rules of partition {self._partition}")

    def review(self, offset: int, caught_up: bool) -> Change | None:
        """Report any refusals, and return the change that is due before the next records."""
        budget, stats, now = self._budget, self.monitor.stats, time.monotonic()
        if stats.refused > self._refused:
            self._refused, budget.refused_at = stats.refused, now
            self._report(stats.series)
        if stats.memory != self.used or now - self._reviewed >= REVIEW_SECONDS:
            self.claim, self.used, self._reviewed = self.monitor.memory_needed(), stats.memory, now
            if self.refused_rules:
                part = f"rules of partition {self._partition}"
                budget.health.fault(part, self.refused_rules[0].reason)
        wanted, limits = budget.limits_for(self.claim), self.monitor.limits
        change = Change(offset, self._state.decoder.form, forget=self._idle(offset, caught_up, now))
        # Each change is a record in Kafka, so small ones are put off.
        slack = max(budget.spare() // 4, budget.limits.memory // 1000) * (budget.assigned > 1)
        # Only a budget that someone has set is worth the loss of established series.
        most = OVERDRAFT * (budget.limits.max_memory or math.inf)
        change.strict = self._has_rules and budget.claimed > most
        if (
            abs(wanted.memory - limits.memory) > slack
            or limits != replace(wanted, max_memory=limits.memory)
            or (change.strict and self.used > wanted.memory)
        ):
            change.limits = wanted
        return change if change.limits or change.forget else None

    def take_rules(self, rules: Sequence[Rule]) -> tuple[Rule, ...]:
        """Return the rules that fit, and note the others in `refused_rules`."""
        fitting, self.refused_rules = self._budget.sort_out(rules, self.monitor)
        self._budget.health.mended(f"rules of partition {self._partition}")
        self._reviewed, self._has_rules = -math.inf, True
        return fitting

    def _report(self, series: int) -> None:
        reason = f"new series are refused for lack of room: {REMEDY}"
        self._budget.health.fault("memory", reason)
        if self._throttle.allows("memory"):
            facts = {
                "partition": self._partition,
                "series": series,
                "example": self.monitor.last_refused,
                "reason": reason,
            }
            log.warning("new series refused", extra=facts)

    def _idle(self, offset: int, caught_up: bool, now: float) -> list[str]:
        """Name the series that hold memory in vain. With no points, a monitor cannot tell."""
        patience, offsets = self._budget.limits.max_idle, self._offsets
        if not offsets or now - offsets[-1][0] >= patience / 4:
            offsets.append((now, offset))
        while len(offsets) > 1 and now - offsets[1][0] >= patience:
            offsets.popleft()
        short = now - self._budget.refused_at < SHORT_SECONDS
        since, reached = offsets[0]
        due = now - self._expired >= min(patience, WARNING_GAP_SECONDS)
        if not (short and caught_up and due and now - since >= patience):
            return []
        self._expired = now
        return self._state.idle.unheard(self.monitor.positions(), reached, now - since)
