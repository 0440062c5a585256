"""Firing alerts and incidents, against the real Alertmanager."""

import asyncio
import time
from contextlib import closing, contextmanager
from datetime import datetime

from streamsim.labels import series_name
from streamsim_connectors.alerts.sink import AlertSink
from tests.support.kafka import until
from tests.support.live import MARKUP, destination, event, opened, resolved

QUICK = {"resend_interval": 0.3, "min_firing": 0}


@contextmanager
def watching(alertmanager, folder, resumable=True, patience=60, **entries):
    """A watch's sink. Leaving the block without `end` is as a kill."""
    target = destination(alertmanager.url, "alertmanager", **QUICK | entries)
    with closing(AlertSink({folder / "outbox": [target]}, patience, resumable)) as sink:
        yield sink


async def end(sink):
    await asyncio.to_thread(sink.end, lambda _: None, False)
    return list(sink.problems())


async def settled(sink, count):
    await until(lambda: f": {count:,} event" in next(sink.summary()))
    await asyncio.sleep(0.1)


async def seconds_left(alertmanager, series):
    alert = (await alertmanager.firing())[series]
    return datetime.fromisoformat(alert["endsAt"]).timestamp() - time.time()


async def test_it_accepts_and_lists_the_alerts(alertmanager, tmp_path):
    events = [event(number, start_time=1e9, end_time=1e9 + 3) for number in range(2000)]
    events += [event(2000, series=MARKUP + "\n"), event(2001, series=MARKUP + "\n")]
    options = {"labels": {"severity": "page"}, "dashboard": "https://page.invalid/"}
    with watching(alertmanager, tmp_path, group_wait=1, **options) as sink:
        sink.events(events)
        assert await end(sink) == []
    listed = await alertmanager.firing()
    assert len(listed) == 2001
    assert {alert["status"]["state"] for alert in listed.values()} == {"active"}
    labels = {"alertname": "surge", "kind": "match", "series": "pump-5", "severity": "page"}
    assert listed["pump-5"]["labels"] == labels
    assert listed["pump-5"]["generatorURL"] == "https://page.invalid/#event=e5"
    assert listed[MARKUP + "\\n"]["annotations"]["count"] == "2"


async def test_a_restart_of_both_within_group_wait_still_tells_someone(alertmanager, tmp_path):
    await alertmanager.start(group_wait="1h")
    with watching(alertmanager, tmp_path) as sink:
        sink.events([event(1)])
        await settled(sink, 1)
    await alertmanager.start()
    assert not alertmanager.told()
    with watching(alertmanager, tmp_path):
        assert await until(alertmanager.told, 30) == {"pump-1"}
    assert 800 < await seconds_left(alertmanager, "pump-1") < 900


async def test_a_short_watch_stays_to_send_its_alerts_again(alertmanager, tmp_path):
    await alertmanager.start(group_wait="1h")
    with watching(alertmanager, tmp_path, resumable=False, resend_interval=3) as sink:
        sink.events([event(1)])
        ending = asyncio.create_task(end(sink))
        await alertmanager.holds("pump-1")
        await alertmanager.start()
        assert await ending == []
    assert await until(alertmanager.told, 30) == {"pump-1"}


async def test_an_alert_that_ran_out_in_an_outage_is_reported_and_sent_later(
    alertmanager, tmp_path
):
    await alertmanager.start(group_wait="1h")
    options = {"resolve_after": 4, "resend_interval": 1.3}
    with watching(alertmanager, tmp_path, patience=1, **options) as sink:
        sink.events([event(1)])
        await settled(sink, 1)
        alertmanager.kill()
        [problem] = await end(sink)
        assert problem.endswith("stopped answering, and may have lost 1 alert")
    await asyncio.sleep(3)
    await alertmanager.start()
    with watching(alertmanager, tmp_path, **options):
        assert await until(alertmanager.told, 30) == {"pump-1"}
        await alertmanager.holds()


async def test_an_incident_lasts_across_restarts_until_its_own_end(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path, resolve_after=2) as sink:
        sink.events([opened(1), opened(2), event(3)])
        await until(lambda: "pump-3" in alertmanager.told("resolved"), 30)
        await alertmanager.holds("pump-1", "pump-2")
    with watching(alertmanager, tmp_path, group_interval=3600) as sink:
        sink.events([resolved(2, id="stale", incident="an earlier one")])
        await settled(sink, 1)
        await alertmanager.start()
        await alertmanager.holds("pump-1", "pump-2")
        sink.events([resolved(1)])
        await alertmanager.holds("pump-2")
        assert await end(sink) == []
    assert (await alertmanager.firing())["pump-2"]["labels"]["kind"] == "novelty"
    assert await seconds_left(alertmanager, "pump-2") > 86_000  # the next run may be hours away
    with watching(alertmanager, tmp_path) as sink:
        sink.events([resolved(2)])
        assert await end(sink) == []
    assert not await alertmanager.firing()


async def test_an_incident_that_gets_worse_pages_again_and_ends_once(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path) as sink:
        sink.events([opened(1, stage="opened")])
        await until(alertmanager.told, 30)
        for id_ in ("w1", "w2"):
            sink.events([opened(1, stage="worse", id=id_)])
            await until(lambda id_=id_: id_ in alertmanager.told(by="event_id"), 30)
        assert not alertmanager.told("resolved")
    with watching(alertmanager, tmp_path) as sink:
        sink.events([resolved(1)])
        await alertmanager.holds()


async def test_an_incident_that_ends_at_once_still_tells_someone(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path, min_firing=4) as sink:
        sink.events([opened(1), resolved(1)])
        await until(lambda: alertmanager.told("resolved"), 30)
    assert alertmanager.told() == {"pump-1"}


async def test_an_incident_whose_end_cannot_come_is_bounded(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path, max_firing=2, resolve_after=1) as sink:
        sink.events([opened(1)])
        await until(lambda: alertmanager.told("resolved"), 30)
        assert not await alertmanager.firing()


async def test_without_a_state_an_open_incident_lasts_as_any_alert(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path, resumable=False) as sink:
        sink.events([opened(1)])
        assert await end(sink) == []
    with watching(alertmanager, tmp_path) as sink:
        assert await end(sink) == []
    assert 800 < await seconds_left(alertmanager, "pump-1") < 900


async def test_a_narrower_route_ends_the_incidents_that_it_no_longer_hears(alertmanager, tmp_path):
    with watching(alertmanager, tmp_path) as sink:
        sink.events([opened(1), opened(2)])
        assert await end(sink) == []
    with watching(alertmanager, tmp_path, series="pump-2"):
        await alertmanager.holds("pump-2")


async def test_a_series_labels_route_it_and_reach_alertmanager(alertmanager, tmp_path):
    labels = {"team": "db", "kind": "Pod", "severity": "low", "a.b": "1", "a_b": "2", "9é": "3"}
    name = series_name("load", labels | {"empty": "", "__type__": "gauge", "exported_kind": "x"})
    options = {"labels": {"severity": "page"}, "series": '{team="db"}'}
    with watching(alertmanager, tmp_path, **options) as sink:
        sink.events([event(1, series=name), event(2, series='load{team="shop"}')])
        assert await end(sink) == []
    [alert] = (await alertmanager.firing()).values()
    assert alert["labels"] == {
        "alertname": "surge",
        "kind": "match",
        "series": name,
        "severity": "page",
        "team": "db",
        "exported_severity": "low",
        "a_b": "2",
        "exported_a_b": "1",
        "_9_": "3",
        "exported_kind": "x",
        "exported_exported_kind": "Pod",
    }
