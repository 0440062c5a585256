import numpy as np
import pytest

import streamsim as ss
from streamsim_connectors.runtime.event_text import describe_finding
from tests.support.streams import noise

RULE = ss.NoveltyRule("odd")


def story(events):
    return [(event.kind, event.stage or event.change, event.onset) for event in events]


def test_a_blip_does_not_hide_an_outage():
    values = 20 + noise(3600)
    values[3000] += 10
    values[3020:] += 70
    events = blip, outage, end = ss.Monitor([RULE]).extend("s", values, 10.0 * np.arange(3600))
    assert story(events) == [
        ("novelty", "opened", 3000),
        ("novelty", "worse", 3020),
        ("resolved", "settled", 3000),
    ]
    assert [event.onset_time for event in events] == [30_000, 30_200, 30_000]
    assert (blip.value, outage.value) == (values[3000], values[3020])
    assert end.value == pytest.approx(90, abs=1.5)
    assert end.expected == blip.expected
    assert 5 < blip.expected[0] < 17
    assert 23 < blip.expected[1] < blip.value
    assert {event.incident for event in events} == {blip.id}
    assert len({event.id for event in events}) == 3
    assert [ss.Event.from_json(event.to_json()) for event in events] == events


def test_an_outage_that_ends_is_one_page_and_the_next_is_another_incident():
    values = 100 + noise(6000)
    values[3000:3100] -= 50
    values[5000:5100] -= 50
    events = ss.Monitor([RULE]).extend("s", values)
    assert story(events) == [
        ("novelty", "opened", 3000),
        ("resolved", "recovered", 3000),
        ("novelty", "opened", 5000),
        ("resolved", "recovered", 5000),
    ]
    assert [event.incident for event in events] == [events[0].id] * 2 + [events[2].id] * 2
    assert [event.is_trouble for event in events] == [True, False] * 2


def test_a_series_that_is_back_at_zero_ends_at_exactly_that():
    values = np.zeros(4000)
    values[3000:3005] = 50
    *_, end = ss.Monitor([RULE]).extend("s", values)
    assert (end.change, end.value) == ("recovered", 0)


def test_an_incident_that_comes_back_pages_again():
    values = noise(4000)
    values[[3000, 3056]] += 30
    events = ss.Monitor([RULE.replace(shape=False)]).extend("s", values)
    assert [event.stage for event in events] == ["opened", "returned", None]
    assert len({event.incident for event in events}) == 1


def in_trouble(**options):
    """Return a monitor whose last sample has opened an incident, and the page."""
    monitor = ss.Monitor([RULE], **options)
    assert monitor.extend("calm", noise(500)) == []
    [page] = monitor.extend("s", [*noise(500), 40])
    return ss.Monitor.restore(monitor.snapshot()), page


def test_a_flush_leaves_an_incident_open():
    monitor, page = in_trouble()
    assert monitor.flush() == monitor.flush("s") == []
    [end] = monitor.extend("s", noise(400, 1))
    assert (end.change, end.incident) == ("recovered", page.incident)


@pytest.mark.parametrize(
    "stop_watching",
    [
        lambda monitor: monitor.remove("odd"),
        lambda monitor: monitor.set_rules([RULE.replace(sensitivity=2)]),
        lambda monitor: monitor.extend(["a", "b"], [0, 0]),
        lambda monitor: monitor.forget(["s", "calm"]),
    ],
    ids=["removed", "changed", "evicted", "forgotten"],
)
def test_an_incident_that_is_no_longer_watched_is_ended(stop_watching):
    monitor, page = in_trouble(max_series=2, when_full="evict")
    [end] = stop_watching(monitor)
    assert story([end]) == [("resolved", "unwatched", 500)]
    assert (end.series, end.incident) == ("s", page.incident)
    assert end.id != page.id
    assert monitor.extend("s", noise(1000, 1)) == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({}, "rose to 90.1, expected 12.3 to 28, since row 7"),
        (
            {"stage": "worse", "value": -3, "counter": True, "onset_time": 1.7e9},
            "much worse: rate fell to -3, expected 12.3 to 28, since 2023-11-14 22:13:20Z",
        ),
        (
            {"value": 8.00009e9, "expected": (8e9, 8.00001e9), "channels": [2, 0]},
            "channel 2 rose to 8,000,090,000, expected 8,000,000,000 to 8,000,010,000, "
            "since row 7; also channel 0",
        ),
        ({"change": "routine"}, "averages 90.1, expected 12.3 to 28 at this time, since row 7"),
        ({"change": "shape"}, "unusual shape: at 90.1, expected 12.3 to 28, since row 7"),
        (
            {"change": "relation", "channels": ["flow", "heat"]},
            "flow and heat out of step: flow at 90.1, expected 12.3 to 28, since row 7",
        ),
        (
            {"kind": "resolved", "change": "settled"},
            "settled at a new level: now 90.1, expected 12.3 to 28; it began at row 7",
        ),
        (
            {"kind": "resolved", "change": "unwatched", "value": None},
            "no longer watched; it began at row 7",
        ),
        ({"value": None, "expected": None, "score": 1.5}, "novelty, score 1.5, level"),
    ],
)
def test_events_in_words(fields, words):
    place = {"id": "1", "rule": "odd", "series": "s", "start": 7, "end": 8, "onset": 7}
    usual = {"kind": "novelty", "change": "level", "value": 90.123, "expected": (12.345, 28.0)}
    event = ss.Event(start_time=None, end_time=None, **place, **usual | fields)
    assert describe_finding(event) == words
