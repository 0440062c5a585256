"""Snapshots, each with the calls of `extend` that follow it and the events that they give."""

import json

import numpy as np

import streamsim as ss
from tests.stored.make.inputs import (
    DEFAULTS,
    EPOCH,
    EXPLICIT,
    FEW,
    SAW,
    SPRING,
    SWING,
    build,
    incidents,
    rule,
    signal,
    signals,
)
from tests.stored.make.running import lines, store

CUT, END = 1042, 1600
COUNTS = "points series events missing backward pauses late wild interpolated evicted".split()  # noqa: SIM905


def calls(series, start, stop, times=None, size=100):
    """Return arguments for `extend`, with the series taking turns."""
    spans = [slice(at, min(at + size, stop)) for at in range(start, stop, size)]
    return [
        [name, values[span].tolist(), None if times is None else times[span].tolist()]
        for span in spans
        for name, values in series.items()
    ]


def feed(monitor, batches):
    return [event for batch in batches for event in monitor.extend(*batch)]


def plain(rules, series, times=None, cut=CUT, end=END, **settings):
    monitor = ss.Monitor([build(each) for each in rules], **settings)
    feed(monitor, calls(series, 0, cut, times))
    return monitor, calls(series, cut, end, times)


def seconds(length=END, step=1.0):
    return EPOCH + step * np.arange(length)


def defaults():
    return plain(DEFAULTS, signals(END), seconds())


def explicit():
    series = signals(END)
    series["pump-2"][[700, 701, 990, 1300]] = np.nan
    series["fan"][800:840] = 1.0
    return plain(EXPLICIT, series, seconds())


def untimed():
    return plain(FEW, signals(END, ["pump-1", "Süd/泵 2"]), shapes=True)


def channels():
    def pair(values):
        return np.column_stack([values, (values**2).round(3)])

    rules = [
        rule("one-channel", template=SWING),
        rule("euclidean", template=pair(SWING)),
        rule("dtw", template=pair(SWING), method="dtw"),
        rule("spring", template=pair(SWING), **SPRING),
        rule("bop", template=pair(SAW), method="bop"),
        rule("nearest", "nearest", template=pair(SWING), k=2, history=450),
        rule("motif", "motif", window=24, history=300, channels=2),
    ]
    series = {name: pair(values) for name, values in signals(END, ["arm", "leg"]).items()}
    return plain(rules, series | {"pump": signal(5, END)}, seconds())


def grid():
    """Three points fall in each cell, and the snapshot is taken within one."""
    series = {name: values.repeat(3) for name, values in signals(END).items()}
    sizes = {"cut": 3 * (CUT + 2) + 1, "end": 3 * END}
    return plain(FEW, series, seconds(3 * END, 2) - 1, **sizes, step="6s", lateness=12, max_gap=30)


def evictions():
    """Series come and go before the snapshot and after it, and evicted ones return."""
    series = signals(END, "abcde")

    def turns(*visits):
        return [
            call
            for names, start, stop in visits
            for call in calls({name: series[name] for name in names}, start, stop, seconds())
        ]

    monitor = ss.Monitor([build(each) for each in FEW], max_series=3)
    feed(monitor, turns(("abc", 0, 300), ("dec", 300, 600), ("cad", 600, CUT)))
    assert monitor.stats.evicted
    return monitor, turns(("c", CUT, 1100), ("b", CUT, 1100), ("cdb", 1100, 1400), ("a", 1400, END))


def added_rules():
    series, times = signals(END), seconds()
    monitor = ss.Monitor([build(rule("gone", template=SAW[:30])), build(FEW[0])])
    feed(monitor, calls(series, 0, 333, times))
    monitor.add(build(FEW[2]))
    monitor.add(build(rule("dtw", template=SWING, method="dtw")))
    feed(monitor, calls(series, 333, 777, times))
    monitor.remove("gone")
    monitor.add(build(FEW[1]))
    feed(monitor, calls(series, 777, 1010, times))
    monitor.add(build(rule("longer-than-seen", template=SAW)))
    feed(monitor, calls(series, 1010, CUT, times))
    return monitor, calls(series, CUT, END, times)


def irregular_times():
    """Repeats, steps back and pauses, on both sides of the snapshot."""
    times = seconds()
    for at, shift in ((310, -1), (520, -30), (730, 5000), (1030, -1), (1210, -1), (1415, 9000)):
        times[at:] += shift
    return plain(FEW, signals(END), times)


def irregular_grid():
    """Gaps, late points and wild times, one of which is still in doubt at the snapshot."""
    times = seconds()
    for at, shift in ((310, 1), (520, 50), (1210, 1)):
        times[at:] += shift
    times[[400, 1300]] -= 20
    times[[700, CUT - 1]] += 1e6
    return plain(FEW, signals(END), times, step=1, lateness=2)


def novelty_defaults():
    """The snapshot is taken while an incident is open."""
    series = {"pump": incidents(0, 3400, [1500, 2000, 2390, 2800, 3100])}
    return plain([rule("odd", "novelty")], series, seconds(3400), cut=2420, end=3400, shapes=True)


def novelty_explicit():
    odd = rule("odd", "novelty", window=16, history=2048, sensitivity=1.2, channels=2)
    values = np.column_stack([incidents(1, 3400, [2390, 2800]), incidents(2, 3400, [1500, 3100])])
    return plain([odd], {"arm": values}, cut=2420, end=3400)


CASES = (
    *(defaults, explicit, untimed, channels, grid, evictions, added_rules),
    *(irregular_times, irregular_grid, novelty_defaults, novelty_explicit),
)


def make(folder):
    for case in CASES:
        monitor, rest = case()
        snapshot = monitor.snapshot()
        facts = {
            "rules": [[each.name, each.kind] for each in monitor.rules],
            "stats": {name: getattr(monitor.stats, name) for name in COUNTS},
            "positions": monitor.positions(),
            "holding": monitor.holding(),
        }
        events = feed(monitor, rest) + monitor.flush()
        restored = ss.Monitor.restore(snapshot)
        assert lines(feed(restored, rest) + restored.flush()) == lines(events)
        silent = {each.name for each in monitor.rules} - {event.rule for event in events}
        assert not silent, (case.__name__, silent)
        place = folder / case.__name__.replace("_", "-")
        store(place / "snapshot.gz", snapshot)
        store(place / "facts.json", json.dumps(facts) + "\n")
        store(place / "rest.json.gz", json.dumps(rest))
        store(place / "events.jsonl", lines(events))
