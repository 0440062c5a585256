import time
from contextlib import closing

import msgspec
import pytest

from streamsim_connectors.web import event_store
from streamsim_connectors.web.event_store import Arrived, EventFilter, EventStore, arriving
from streamsim_connectors.web.rates import Rates
from tests.support.live import event, opened, resolved


@pytest.fixture
def store():
    with closing(EventStore()) as opened_store:
        yield opened_store


def at(seconds):
    return {"start_time": seconds, "end_time": seconds + 3.0}


def ids(store, limit=100, **wanted):
    return [each.first.event.id for each in store.page(EventFilter(**wanted), None, limit)]


def test_a_storm_fills_it_no_further_and_hides_no_other_rule(store, monkeypatch):
    monkeypatch.setattr(event_store, "MAX_EVENTS", 500)
    store.add(arriving([event(0, rule="rare", kind="novelty"), opened(1)], {}))
    store.add(arriving(map(event, range(2, 3000)), {}))
    assert (490 <= store.kept <= 500, store.total) == (True, 3000)
    assert ids(store, 3) == ["e1", "e2999", "e2998"]
    assert ids(store, rule="rare") == ["e0"]
    assert ids(store, kind="novelty") == ["e1", "e0"]
    assert ids(store, series="MP-2987") == ["e2987"]
    monkeypatch.setattr(event_store, "MAX_BYTES", 150_000)
    store.add(arriving([event(3000)], {}))
    assert 100_000 < store.size() <= 150_000


def test_pages_give_every_event_once_by_its_time_while_more_arrive(store):
    order = [(number * 37) % 250 for number in range(250)]
    store.add(arriving([event(n, **at(1000.0 * n)) for n in order], {}))
    seen, cursor = [], None
    while page := store.page(EventFilter(), cursor, 40):
        seen += [each.first.event.id for each in page]
        cursor = page[-1].cursor
        store.add(arriving([event(1000 + len(seen), **at(1e6 + len(seen)))], {}))
    assert seen == [f"e{number}" for number in reversed(range(250))]
    assert ids(store, 2, until=100_500) == ["e100", "e99"]


def test_an_incident_is_first_until_its_end_which_has_no_row_and_no_rate(store):
    store.add(arriving([opened(1, **at(0.0)), event(2, **at(900.0))], {}))
    assert (ids(store), store.open_incidents()) == (["e1", "e2"], 1)
    store.add(arriving([resolved(1, **at(1000.0)), resolved(9, **at(-100.0))], {}))
    assert (ids(store), store.open_incidents()) == (["e2", "e1", "r9"], 0)
    assert ids(store, kind="resolved") == ["r1", "r9"]
    assert sum(store.rates()["surge"]) == 2


def test_series_that_broke_together_are_one_entry_and_a_repeat_is_another(store):
    together = [opened(number, **at(100.0 + number)) for number in (3, 0, 5)]
    others = [event(6, series="pump-3", **at(108.0)), event(7, rule="other", **at(101.0))]
    store.add(arriving([*together, *others, event(8, **at(200.0))], {}))
    listed = store.page(EventFilter(), None, 9)
    assert [(each.first.event.id, each.series) for each in listed] == [
        ("e3", 3), ("e8", 1), ("e6", 1), ("e7", 1),
    ]  # fmt: skip
    assert ids(store, group=listed[0].first.group) == ["e5", "e3", "e0"]
    store.add(arriving([resolved(3, **at(300.0))], {}))
    assert ids(store, 1) == ["e0"]  # a member that is still open stands for it


def test_an_event_keeps_the_template_of_its_day_through_a_restart(tmp_path):
    for run, template in enumerate([[1, 2], [1, 2], [9, 9], None]):
        with closing(EventStore(tmp_path / "events")) as store:
            store.set_templates({"surge": (10.0 * run, template)})
            store.add([Arrived(event(run), 10.0 * run + 1), Arrived(event(0), time.time())])
    with closing(EventStore(tmp_path / "events")) as store:
        kept = [store.template(store.find(f"e{run}")) for run in range(4)]
        assert list(map(msgspec.json.decode, kept)) == [[1, 2], [1, 2], [9, 9], None]
        assert store.total == store.kept == 4


def test_a_file_that_is_no_store_is_named_and_left_alone(tmp_path):
    (path := tmp_path / "events").write_text("value\n" * 100)
    with pytest.raises(OSError, match="events: file is not a database"):
        EventStore(path)
    assert path.read_text() == "value\n" * 100


def test_rates_cover_five_minutes():
    now = [1010.0]
    rates = Rates(lambda: now[0])
    for seconds in (5.0, 1000.0, 1001.0, 1005.0, 9999.0):
        rates.count("surge", seconds)
    assert rates.bars() == {"surge": [0] * 57 + [2, 1, 1]}
    now[0] += 300
    assert rates.bars() == {}
