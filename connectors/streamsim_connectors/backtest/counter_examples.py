"""Chooses the false matches that would do most good as a rule's counter-examples."""

import heapq

import msgspec
import numpy as np
from numpy.typing import NDArray

from streamsim import Coded, Event, InputError, MatchRule, Monitor
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_COUNTER_EXAMPLES
from streamsim.monitor.memory import UNLIMITED
from streamsim.online.matching.sampled import stretched

_MOST_SUGGESTED = 3
_MOST_CANDIDATES = 32
_SAMPLE = 400  # matches of each sort, on which the candidates are tried
_FEWEST_DROPPED = 2  # one that drops only itself says nothing of new data


class CounterExample(msgspec.Struct, omit_defaults=True):
    """A false match, and its values as the rule saw them."""

    series: str
    start: int
    end: int
    start_time: float | None
    values: list[float] | list[list[float]]


class MatchSample:
    """Keeps some matches, by their ids: so at random, and yet the same ones in every run."""

    def __init__(self) -> None:
        self.count = 0
        self._heap: list[tuple[str, int, Event]] = []

    def add(self, event: Event) -> None:
        self.count += 1
        push = heapq.heappush if len(self._heap) < _SAMPLE else heapq.heappushpop
        push(self._heap, (event.id, self.count, event))

    @property
    def events(self) -> list[Event]:
        return [event for *_, event in sorted(self._heap)]


def choose(
    rule: MatchRule, true: MatchSample, false: MatchSample, recall: float
) -> list[CounterExample]:
    """Add the one that most raises F1, again and again. `recall` is the rule's as it is."""
    events = false.events + true.events
    windows, wrong = [_window(rule, event) for event in events], len(false.events)
    usable = [at for at in range(wrong) if _can_take(rule, windows[at])][:_MOST_CANDIDATES]
    if not (usable and true.count):
        return []
    drops = _drops(rule, [windows[at] for at in usable], windows)

    def f1(dropped: NDArray[np.bool_]) -> float:
        kept, misses = 1 - dropped[wrong:].mean(), false.count * (1 - dropped[:wrong].mean())
        precision = true.count * kept / max(true.count * kept + misses, 1e-300)
        return float(precision * recall * kept / max(precision + recall * kept, 1e-300))

    chosen, dropped = [], np.zeros(len(events), bool)
    for _ in range(min(_MOST_SUGGESTED, MAX_COUNTER_EXAMPLES - len(rule.unless))):
        is_general = (drops & ~dropped)[:, :wrong].sum(axis=1) >= _FEWEST_DROPPED
        scores = is_general * np.array([f1(dropped | own) for own in drops])
        if scores.max() <= f1(dropped):
            break
        dropped |= drops[scores.argmax()]
        event, values = events[at := usable[scores.argmax()]], windows[at].tolist()
        chosen.append(
            CounterExample(event.series, event.start, event.end, event.start_time, values)
        )
    return chosen


def with_more(rule: MatchRule, examples: list[CounterExample]) -> MatchRule:
    return rule.replace(unless=[*rule.unless, *(example.values for example in examples)])


def _window(rule: MatchRule, event: Event) -> Floats:
    """A long match's values are thinned, so they are stretched back."""
    values = np.array(event.values, float)
    length = event.end - event.start
    length = length if rule.template.method.varies_in_length else rule.template.length
    return values if len(values) >= length else stretched(values, length)


def _can_take(rule: MatchRule, window: Floats) -> bool:
    try:
        rule.replace(unless=[window])
    except InputError:  # such as an envelope's match across a gap
        return False
    return True


def _drops(rule: MatchRule, candidates: list[Floats], windows: list[Floats]) -> NDArray[np.bool_]:
    """Say for each candidate which windows it would rule out."""
    plain = rule.replace(name="0", series=None, transform=None, unless=None)
    trials = [plain.replace(name=str(n), unless=[each]) for n, each in enumerate(candidates, 1)]
    monitor = Monitor([plain, *trials], max_memory=UNLIMITED)
    codes = np.arange(len(windows)).repeat(list(map(len, windows)))
    names = Coded(list(map(str, range(len(windows)))), codes)
    matched = np.zeros((len(trials) + 1, len(windows)), bool)
    for event in monitor.extend(names, np.concatenate(windows)) + monitor.flush():
        matched[int(event.rule), int(event.series)] = True
    return np.asarray(matched[0] & ~matched[1:])
