"""Takes a monitor's history without events, and then the first live points of those series."""

from collections.abc import Callable, Sequence

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.monitor.admission import Admission
from streamsim.monitor.engine import Engine
from streamsim.monitor.events import Event

# Takes checked points: names, each point's index among them, `[channel, point]` and times.
Take = Callable[[Sequence[str], Ints, Floats, Floats], list[Event]]


class Learning:
    """Its state is the engine's `handover`."""

    def __init__(self, engine: Engine, admission: Admission) -> None:
        self._engine, self._admission, self._handover = engine, admission, engine.handover

    def counts(self) -> dict[str, int]:
        """Return the clock's tally of live points."""
        tally, handover = self._engine.clock.tally, self._handover
        counts = dict(zip(tally.dtype.names or (), tally.item(0), strict=True))
        counts["points"] += self._admission.unticked + handover.overlapping
        return {name: count - handover.counts[name] for name, count in counts.items()}

    def learn(self, names: Sequence[str], take: Callable[[], list[Event]]) -> list[Event]:
        """Run `take` on history. Only live series that give way to make room can have events."""
        handover, held = self._handover, self._engine.index.slots
        new = set(names) - handover.learning
        if live := new & held.keys():
            raise InputError(f"series {min(live)!r:.200} is live, and too late for its history")
        handover.used, handover.live_since = True, None
        handover.learning |= new
        events = self._unheard(take)
        handover.learning -= {name for name in names if name not in self._engine.index.slots}
        return events

    def end_history(self, shapes: bool) -> None:
        """Settle what the history has left held, so that no match in it is reported later."""
        engine, handover, slots = self._engine, self._handover, self._engine.index.slots
        if not handover.learning:
            return
        learnt = {name: slots[name] for name in sorted(handover.learning) if name in slots}
        holding = sorted(engine.holding() & {*learnt.values()})
        self._unheard(lambda: [event for slot in holding for event in engine.flush(slot, shapes)])
        series = engine.clock.rows["series"]
        for name, slot in learnt.items():
            handover.lengths[name] = series["position"].item(slot)
            if series["taken"].item(slot):
                handover.ends[name] = series["newest"].item(slot)
        handover.learning.clear()

    def _unheard(self, work: Callable[[], list[Event]]) -> list[Event]:
        handover, before = self._handover, self.counts()
        del before["waiting"]  # how many there are now, not how many there have been
        handover.in_history = True
        try:
            return work()
        finally:
            handover.in_history, after = False, self.counts()
            handover.counts.update({name: after[name] - count for name, count in before.items()})

    def take_live(
        self, names: Sequence[str], codes: Ints, samples: Floats, times: Floats, take: Take
    ) -> list[Event]:
        """Leave out what the history had, and page its incidents that are still going on."""
        handover = self._handover
        taken, events, begin = handover.sift(names, codes, times), list[Event](), 0

        def take_to(end: int) -> None:
            if len(part := taken[begin:end]):
                events.extend(take(names, codes[part], samples[:, part], times[part]))

        unheard = np.array([name in handover.unheard for name in names])
        # An incident is judged after each point of its series, so that batch sizes leave no trace.
        for at in np.flatnonzero(unheard[codes[taken]]).tolist():
            if (name := names[codes[taken[at]]]) in handover.unheard:
                take_to(at + 1)
                begin = at + 1
                events += self._page_ongoing(name)
        take_to(len(taken))
        return events

    def _page_ongoing(self, name: str) -> list[Event]:
        engine, handover, pages = self._engine, self._handover, list[Event]()
        if name not in handover.unheard or (slot := engine.index.slots.get(name)) is None:
            return pages
        fresh = engine.clock.rows["series"]["position"].item(slot) - handover.lengths[name]
        for rule, (first, *_) in list(handover.unheard[name].items()):
            runner = engine.runner_of[engine.rules[rule]]
            if fresh > 0 and runner.is_ongoing(runner.row_of(slot), first, fresh):
                pages += handover.release(name, rule)
        engine.events += len(pages)
        return pages

    def page_silences(self, time: float) -> list[Event]:
        if not self._handover.used:
            return []
        rules = [name for name, rule in self._engine.rules.items() if rule.uses_time]
        pages = self._handover.silences(rules, time)
        self._engine.events += len(pages)
        return pages
