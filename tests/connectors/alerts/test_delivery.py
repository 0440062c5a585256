import asyncio
import json
import socket
import subprocess
import time
from email.utils import formatdate

import aiohttp
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from streamsim_connectors.alerts import delivery
from streamsim_connectors.alerts.delivery import Sender, retry_after
from streamsim_connectors.alerts.destinations import read_destinations
from tests.support.kafka import MATCH, until
from tests.support.live import MARKUP, SECRET, URL_SECRET, alert_table, destination, event, program

URL = f"https://receiver.invalid/{URL_SECRET}"


class ListQueue:
    def __init__(self, events=()):
        self.waiting, self.taken, self.acknowledged, self.letters = list(events), [], [], []

    async def take(self):
        await asyncio.sleep(0.005)
        events, self.waiting = self.waiting[:500], self.waiting[500:]
        self.taken += events
        return events or None

    async def acknowledge(self):
        self.acknowledged += self.taken
        self.taken = []

    async def add_dead_letters(self, letters):
        self.letters += map(json.loads, letters)


async def deliver(target, events):
    queue = ListQueue(events)
    task = asyncio.create_task(Sender(target).run(queue))
    await until(lambda: task.done() or len(queue.acknowledged) == len(events), 30)
    assert task.cancel(), task.exception()
    await asyncio.wait([task])
    return queue


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(delivery, "FIRST_PAUSE", 0.02)


async def test_a_webhook_passes_the_reference_verifier(receiver):
    await deliver(destination(receiver.url), [event(7, series="Ünï")])
    [request] = receiver.requests
    message = Webhook(SECRET).verify(request.body, request.headers)
    assert request.headers["Idempotency-Key"] == request.headers["webhook-id"] == "e7"
    assert message["events"] == [json.loads(event(7, series="Ünï").to_json())]
    with pytest.raises(WebhookVerificationError):
        Webhook(SECRET).verify(request.body.replace(b"surge", b"sUrge"), request.headers)


async def test_a_signed_address_is_sent_as_it_was_written(receiver):
    query = "?sp=%2Ftriggers%2Frun&sig=a%2bb%3D"
    await deliver(destination(receiver.url + query), [event(1)])
    assert receiver.requests[0].path == f"/hook/{URL_SECRET}{query}"


async def test_a_message_gives_both_ends_of_each_window(receiver):
    spans = [(1e9, 1e9 + 3600), (1e9, 1e9 + 86400), (1e9, 1e9), (5.0, 55.0), (None, None)]
    events = [event(n, start_time=start, end_time=end) for n, (start, end) in enumerate(spans)]
    await deliver(destination(receiver.url, "slack"), events)
    lines = receiver.accepted[0]["blocks"][1]["text"]["text"].split("\n")
    assert [line.partition(": match")[0] for line in lines] == [
        "pump-0, 2001-09-09 01:46:40Z to 02:46:40Z",
        "pump-1, 2001-09-09 01:46:40Z to 2001-09-10 01:46:40Z",
        "pump-2, 2001-09-09 01:46:40Z",
        "pump-3, 5 to 55",
        "pump-4, rows 10:14",
    ]


async def test_no_shape_stops_the_sender(receiver):
    shapes = [[1e308, -1.7e308, 1.7e308], [1.0, [2.0, 3.0]], [[], []], [0.0, 0.0]]
    events = [event(number, values=shape) for number, shape in enumerate(shapes)]
    await deliver(destination(receiver.url, "slack"), events)
    lines = receiver.accepted[0]["blocks"][1]["text"]["text"].split("\n")
    assert [line.partition("0.970")[2].strip() for line in lines] == ["▇▁█", "", "", "▁▁"]


async def test_it_outlasts_a_receiver_that_fails_hangs_and_throttles(receiver, caplog):
    receiver.script = [500, "hang", "drop", (429, {"Retry-After": "1"}), 503]
    queue = await deliver(destination(receiver.url, timeout=0.5), [event(1), event(2)])
    assert receiver.ids == ["e1", "e2"]
    assert not queue.letters
    assert len({request.headers["Idempotency-Key"] for request in receiver.requests}) == 1
    times = [request.time for request in receiver.requests]
    assert times[4] - times[3] >= 1
    assert times[5] - times[4] >= 0.02 * 2**4 / 2
    assert "HTTP 429" in caplog.text
    assert URL_SECRET not in caplog.text


@pytest.mark.parametrize("status", [400, 401, 404, 410, 307])
async def test_a_permanent_refusal_is_a_dead_letter_and_holds_up_nothing(receiver, status):
    receiver.script = [(status, {"Location": receiver.url})]
    queue = await deliver(destination(receiver.url), [event(1), event(2, rule="other")])
    [letter] = queue.letters
    assert letter["event"]["id"] == "e1"
    assert letter["reason"] == f"the receiver answered HTTP {status}"
    assert receiver.ids == ["e2"]


async def test_it_gives_up_in_the_end_without_naming_the_url(caplog):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/{URL_SECRET}"
        queue = await deliver(destination(url, give_up_after=0.1), [event(1)])
    assert [letter["reason"] for letter in queue.letters] == ["cannot connect to the receiver"]
    assert "127.0.0.1" not in caplog.text


async def test_a_message_that_is_too_large_is_split(receiver):
    receiver.usual = lambda body: 413 if len(body) > 3000 else 200
    await deliver(destination(receiver.url), [event(number) for number in range(100)])
    assert receiver.ids == [f"e{number}" for number in range(100)]


async def test_a_storm_is_a_few_messages_that_say_what_they_stand_for(receiver):
    storm = [event(number) for number in range(2000)]
    await deliver(destination(receiver.url, group_wait=0.5), storm)
    assert [message["count"] for message in receiver.accepted] == [1000, 1000]
    assert receiver.ids == [each.id for each in storm]
    await deliver(destination(receiver.url, "slack", group_wait=0.5), storm)
    [message] = receiver.accepted[2:]
    assert message["text"] == "surge: 2,000 events in 2,000 series"
    assert message["blocks"][1]["text"]["text"].endswith("\nand 1,990 more")


async def test_a_rule_that_keeps_firing_waits_but_another_does_not(receiver):
    queue = ListQueue([event(0)])
    task = asyncio.create_task(Sender(destination(receiver.url, group_interval=60)).run(queue))
    await until(lambda: queue.acknowledged)
    for number in range(1, 6):
        queue.waiting.append(event(number))
        await asyncio.sleep(0.1)
    assert receiver.ids == ["e0"]
    queue.waiting.append(event(6, rule="other"))
    await until(lambda: len(receiver.ids) == 7, 10)
    assert [message["count"] for message in receiver.accepted] == [1, 5, 1]
    task.cancel()


async def test_routes_pick_by_rule_and_series(receiver):
    events = [
        event(1, rule="odd"),
        event(2, rule="odd/again-1"),
        event(3, rule="oddity"),
        event(4, rule="odd", series="fan-4"),
    ]
    await deliver(destination(receiver.url, rules=["odd"], series="pump-*"), events)
    assert receiver.ids == ["e1", "e2"]


async def test_names_stay_text_in_slack(receiver):
    target = destination(receiver.url, "slack", dashboard="https://page.invalid/")
    await deliver(target, [event(1, series=MARKUP + "\n\x1b[2J", rule="<@U1>")])
    [message] = receiver.accepted
    *named, link = (block["text"] for block in message["blocks"])
    assert message["mrkdwn"] is False
    assert {text["type"] for text in named} == {"plain_text"}
    for text in (message["text"], *(each["text"] for each in named)):
        assert not set(text) & set("<>\n\x1b")
        assert "&lt;!channel&gt;" in text
    assert named[1]["text"].endswith("▁▂█▄")
    assert link["text"] == "<https://page.invalid/#event=e1|See the shape>"


async def test_a_real_alertmanager_accepts_and_lists_the_alerts(tmp_path):
    path = program("prometheus-alertmanager", "prometheus-alertmanager", "alertmanager")
    with socket.create_server(("127.0.0.1", 0)) as spare:
        address = f"127.0.0.1:{spare.getsockname()[1]}"
    (tmp_path / "am.yml").write_text("route: {receiver: none}\nreceivers: [{name: none}]\n")
    flags = [f"--web.listen-address={address}", "--cluster.listen-address="]
    flags += ["--config.file=am.yml", "--storage.path=data"]
    events = [event(number, start_time=1e9, end_time=1e9 + 3) for number in range(2000)]
    events += [event(2000, series=MARKUP + "\n"), event(2001, series=MARKUP + "\n")]
    with subprocess.Popen([path, *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        try:
            options = {"labels": {"severity": "page"}, "dashboard": "https://page.invalid/"}
            target = destination(f"http://{address}", "alertmanager", group_wait=1, **options)
            assert not (await deliver(target, events)).letters
            async with aiohttp.request("GET", f"http://{address}/api/v2/alerts") as response:
                listed = {alert["labels"]["series"]: alert for alert in await response.json()}
        finally:
            process.kill()
    assert len(listed) == 2001
    assert {alert["status"]["state"] for alert in listed.values()} == {"active"}
    labels = {"alertname": "surge", "kind": "match", "series": "pump-5", "severity": "page"}
    assert listed["pump-5"]["labels"] == labels
    assert listed["pump-5"]["generatorURL"] == "https://page.invalid/#event=e5"
    assert listed[MARKUP + "\\n"]["annotations"]["count"] == "2"


def test_retry_after_is_seconds_or_a_date():
    assert retry_after("7") == 7
    assert 98 < retry_after(formatdate(time.time() + 100, usegmt=True)) <= 100
    assert retry_after("9" * 400) == 3600
    assert [retry_after(text) for text in ("", "soon", "-1", "nan")] == [0] * 4


def test_a_route_to_no_rule_is_reported(caplog):
    read_destinations([alert_table(URL, rules=["bu*", "bmup"])], rules=[MATCH])
    assert caplog.messages == ["alert webhook takes the rule 'bmup', but none has that name"]


def test_secrets_come_from_the_environment_or_a_file(tmp_path, monkeypatch):
    monkeypatch.setenv("HOOK", URL)
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf0123456789abcdef\r\n")
    table = {"kind": "webhook", "url_env": "HOOK", "secret_file": "key"}
    [target] = read_destinations([table], tmp_path)
    assert (str(target.url), target.key) == (URL, b"0123456789abcdef")
    assert URL_SECRET not in repr(target)


@pytest.mark.parametrize(
    ("tables", "cause"),
    [
        (alert_table(URL), "double brackets"),
        ([alert_table(URL, secret=None)], "always signed; give exactly one of `secret_env`"),
        ([alert_table(URL, rules=[])], "`rules` is empty"),
        ([alert_table(URL, secret="short")], "16 bytes"),
        ([alert_table(f"file:///{URL_SECRET}")], "starts with http"),
        ([alert_table(f"https://[{URL_SECRET}")], "starts with http"),
        ([alert_table(None, url_env="NO_SUCH_HOOK")], "NO_SUCH_HOOK is not set"),
        ([alert_table(None, url_env=URL)], "`url_env` is not set"),
        ([alert_table(None, url_file=URL)], "cannot read `url_file`"),
        ([alert_table(URL, URL)], "`kind` must be one of webhook, slack"),
        ([alert_table(URL, timeout=URL)], "timeout must be"),
        ([alert_table(URL, rule="odd")], "unknown field `rule`"),
        ([alert_table(URL, timeout="soon")], "timeout must be a duration"),
        ([alert_table(URL, "alertmanager", labels={"a-b": "c"})], "name of a label"),
        ([alert_table(URL), alert_table(URL)], "number 2: another is named 'webhook'"),
    ],
)
def test_a_bad_table_names_its_fault_and_no_secret(tables, cause):
    with pytest.raises(ValueError, match=cause) as caught:
        read_destinations(tables)
    assert URL_SECRET not in str(caught.value)
