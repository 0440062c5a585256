"""`Monitor.learn`: the state of an unbroken run, and none of the history's events."""

import numpy as np
import pytest

import streamsim as ss
from tests.support.kafka import BUMP, EVERY_KIND, MATCH

ODD = ss.NoveltyRule("odd")
TIMES = 1.7e9 + 10.0 * np.arange(4000)
SPLIT = 3000


def noise(seed=0):
    return np.random.default_rng(seed).normal(20, 1, len(TIMES))


def warm(values, rules=(ODD,), times=TIMES, **options):
    monitor = ss.Monitor(rules, **options)
    for part in np.array_split(np.arange(SPLIT), 3):
        assert monitor.learn("a", values[part], times[part]) == []
    return monitor


def live(values, gap=0.0, rules=(ODD,)):
    """Return the live events, which must not depend on batches, snapshots or an overlap."""
    times = TIMES + gap * (np.arange(len(TIMES)) >= SPLIT)
    events = warm(values, rules).extend("a", values[SPLIT:], times[SPLIT:])
    monitor, singly = warm(values, rules), []
    for at in range(SPLIT - 100, len(times)):
        if at - SPLIT in (-100, -1, 0, 1, 20):
            monitor = ss.Monitor.restore(monitor.snapshot())
        singly += monitor.update("a", float(values[at]), float(times[at]))
    assert [each.to_json() for each in singly] == [each.to_json() for each in events]
    stats = monitor.stats
    assert (stats.learnt, stats.points, stats.overlapping) == (SPLIT, 1100, 100)
    assert stats.events == len(events)
    return events


def stages(events):
    return [event.stage or event.change for event in events]


def test_live_events_are_those_of_a_run_that_was_flushed_there():
    values = np.sin(np.arange(len(TIMES)) / 6) + noise() / 5
    plain = ss.Monitor(EVERY_KIND)
    assert len(plain.extend("a", values[:SPLIT], TIMES[:SPLIT]) + plain.flush()) > 50
    expected = plain.extend("a", values[SPLIT:], TIMES[SPLIT:])
    assert len(expected) > 10
    assert live(values, rules=EVERY_KIND) == expected


def test_a_match_that_the_history_ends_on_is_not_reported():
    values = noise()
    values[SPLIT - len(BUMP) : SPLIT] += 50 * BUMP
    rule = MATCH.replace(min_correlation=0.95)
    assert warm(values, [rule]).holding() == ["a"]
    assert live(values, rules=[rule]) == warm(values, [rule]).flush() == []


@pytest.mark.parametrize("gap", [0, 3600, 300 * 86400])
@pytest.mark.parametrize("began", [1, 10, 100])
def test_a_fault_that_goes_on_is_paged_and_then_resolved(began, gap):
    values = noise()
    values[SPLIT - began : SPLIT + 50] += 40
    page, *_, end = events = live(values, gap)
    assert (page.stage, page.onset, end.kind) == ("opened", SPLIT - began, "resolved")
    assert {event.incident for event in events} == {page.id}
    assert warm(values).update("a", 60.0, TIMES[SPLIT]) == [page]


@pytest.mark.parametrize("gap", [0, 300 * 86400])
@pytest.mark.parametrize(("began", "ended"), [(1, 0), (10, 9), (40, 30), (30, 0)])
def test_a_fault_that_is_over_gives_neither_page_nor_end(began, ended, gap):
    values = noise()
    values[SPLIT - began : SPLIT - ended] += 40
    assert stages(ss.Monitor([ODD]).extend("a", values[:SPLIT], TIMES[:SPLIT])) == ["opened"]
    assert live(values, gap) == []


def test_a_new_fault_is_not_hidden_by_an_incident_that_nobody_heard_of():
    values = noise()
    values[[SPLIT - 10, SPLIT + 10]] += 40
    assert stages(live(values)) == ["opened", "recovered"]
    monitor = warm(values)
    assert monitor.extend("a", values[SPLIT:][:10], TIMES[SPLIT:][:10]) == []
    assert stages(monitor.update("a", values[SPLIT + 10], TIMES[SPLIT + 10])) == ["opened"]


def test_a_sensor_that_stays_stuck_is_paged():
    values = noise()
    values[SPLIT - 100 :] = 20
    assert stages(ss.Monitor([ODD]).extend("a", values[:SPLIT], TIMES[:SPLIT])) == ["opened"]
    assert stages(live(values))[:1] == ["opened"]


@pytest.mark.parametrize("drop", [lambda m: m.remove("odd"), lambda m: m.forget("a")])
@pytest.mark.parametrize("points", [0, 1])
def test_an_unheard_incident_that_is_abandoned_has_no_end(drop, points):
    values = noise()
    values[SPLIT - 10] += 40
    monitor = warm(values)
    assert monitor.extend("a", values[SPLIT:][:points], TIMES[SPLIT:][:points]) == []
    assert drop(monitor) == []
    monitor.set_rules([ODD])
    assert monitor.extend("a", values[-9:] + 40, TIMES[-9:]) == []


@pytest.mark.parametrize("options", [{}, {"step": 10}])
def test_an_overlap_is_dropped_in_any_unit_and_for_each_series(options):
    monitor = warm(noise(), **options)
    monitor.learn("b", noise()[:10], TIMES[:10])
    names = ["a", "b", "c"] * (SPLIT + 5)
    monitor.extend(names, noise(1)[: SPLIT + 5].repeat(3), 1000 * TIMES[: SPLIT + 5].repeat(3))
    monitor.flush()
    assert monitor.stats.overlapping == SPLIT + 10
    assert monitor.positions() == dict.fromkeys("abc", SPLIT + 5)


def test_a_refusal_changes_nothing():
    monitor = warm(noise())
    monitor.extend("live", [1.0])
    monitor.learn("b", [1.0], [5])
    before = monitor.snapshot()
    with pytest.raises(ss.InputError, match="too late for its history"):
        monitor.learn(["c", "live"], [1.0, 2.0])
    with pytest.raises(ss.InputError, match="series name"):
        monitor.extend(["a", ""], [1.0, 2.0], TIMES[-2:])
    assert monitor.snapshot() == before


def test_a_live_series_that_gives_way_reports_what_it_held():
    monitor = ss.Monitor([MATCH], max_series=1, when_full="evict")
    assert monitor.extend("live", BUMP) == []
    assert [event.series for event in monitor.learn(["a"] * 32 + ["b"], [*BUMP, 0])] == ["live"]


def fleet(monitor, names, times, learn=False):
    """Give each series a point at each time, with time passing between live rounds."""
    events = []
    for part in [times] if learn else times[:, None]:
        points = names * len(part), np.ones(len(names) * len(part)), part.repeat(len(names))
        events += monitor.learn(*points) if learn else monitor.extend(*points)
        events += [] if learn else monitor.advance_to(part[0] + 1, rules_only=True)
    return [(event.kind, event.series) for event in events]


MINUTES, WELL = 1.7e9 + 60.0 * np.arange(3000), [f"s{number}" for number in range(20)]


@pytest.mark.parametrize("gap", [0, 7200, 300 * 86400])
def test_silence_pages_for_series_that_stopped_lately_and_not_for_the_gap(gap):
    monitor = ss.Monitor([ss.SilenceRule("quiet")])
    assert fleet(monitor, [*WELL, "retired", "dead", "back", "gone"], MINUTES[:100], True) == []
    assert fleet(monitor, [*WELL, "dead", "back", "gone"], MINUTES[100:1900], True) == []
    assert fleet(monitor, [*WELL, "gone"], MINUTES[1900:2000], True) == []
    told = fleet(monitor, [*WELL, "back"], MINUTES[2000:2030] + gap)
    lately = ["dead", "gone"] if gap < 86400 else []
    assert sorted(told) == [("silence", name) for name in lately]
    told = fleet(monitor, [*WELL[1:], "back", "retired", "dead", "gone"], MINUTES[2030:2060] + gap)
    assert sorted(told) == [*(("resolved", name) for name in lately), ("silence", "s0")]


@pytest.mark.parametrize("first", [2, 10, 18])
def test_live_series_do_not_seem_silent_while_others_learn(first):
    monitor = ss.Monitor([ss.SilenceRule("quiet")])
    assert fleet(monitor, WELL[:first], MINUTES[:2000], True) == []
    assert fleet(monitor, WELL[:first], MINUTES[2000:2001]) == []
    assert fleet(monitor, WELL[first:], MINUTES[:2000], True) == []
    assert fleet(monitor, WELL, MINUTES[2001:2030]) == []
    assert fleet(monitor, WELL[1:], MINUTES[2030:2060]) == [("silence", "s0")]
