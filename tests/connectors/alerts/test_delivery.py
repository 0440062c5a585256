import asyncio
import base64
import hmac
import json
import re
import socket
import subprocess
import time
from email.utils import formatdate

import msgspec
import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from streamsim_connectors.alerts import posting
from streamsim_connectors.alerts.delivery import Sender
from streamsim_connectors.alerts.destinations import read_destinations
from streamsim_connectors.alerts.posting import retry_after
from tests.support.kafka import MATCH, until
from tests.support.live import (
    MARKUP,
    SECRET,
    URL_SECRET,
    Receiver,
    alert_table,
    destination,
    event,
    opened,
    program,
    resolved,
)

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
        self.letters += map(msgspec.to_builtins, letters)


async def deliver(target, events):
    queue = ListQueue(events)
    task = asyncio.create_task(Sender(target).run(queue))
    await until(lambda: task.done() or len(queue.acknowledged) == len(events), 30)
    assert task.cancel(), task.exception()
    await asyncio.wait([task])
    return queue


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(posting, "FIRST_PAUSE", 0.02)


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


async def test_a_message_says_when_it_went_wrong(receiver):
    window = {"start_time": 1e9, "end_time": 1e9 + 3600}
    events = [
        event(0, **window),
        event(1, **window, onset=13, onset_time=1e9 + 3540),
        event(2, start_time=5.0, end_time=55.0),
        event(3, onset=13),
        event(4, series="a" * 200 + "z"),
    ]
    await deliver(destination(receiver.url, "slack"), events)
    lines = receiver.accepted[0]["blocks"][1]["text"]["text"].split("\n")
    assert [line.partition(": Matched")[0] for line in lines] == [
        "pump-0, 2001-09-09 01:46:40Z",
        "pump-1, 2001-09-09 02:45:40Z",
        "pump-2, 5",
        "pump-3, row 13",
        f"{'a' * 74}…{'a' * 74}z, row 10",
    ]


async def test_no_shape_stops_the_sender(receiver):
    shapes = [[1e308, -1.7e308, 1.7e308], [1.0, [2.0, 3.0]], [[], []], [0.0, 0.0]]
    events = [event(number, values=shape) for number, shape in enumerate(shapes)]
    await deliver(destination(receiver.url, "slack"), events)
    lines = receiver.accepted[0]["blocks"][1]["text"]["text"].split("\n")
    assert [line.partition("0.970).")[2].strip() for line in lines] == ["▇▁█", "", "", "▁▁"]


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


@pytest.mark.parametrize("status", [400, 409, 413, 422])
async def test_a_permanent_refusal_is_a_dead_letter_and_holds_up_nothing(receiver, status):
    receiver.script = [status]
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


def test_routes_pick_by_rule_and_series():
    events = [
        event(1, rule="odd"),
        event(2, rule="odd/again-1"),
        event(3, rule="oddity"),
        event(4, rule="odd", series="fan-4"),
    ]
    takes = destination(URL, rules=["odd"], series="pump-*").takes
    assert [each.id for each in events if takes(each)] == ["e1", "e2"]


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
    assert link["text"] == "<https://page.invalid/#event=e1|See what happened>"


async def test_the_recommended_secret_passes_the_reference_verifier(receiver):
    program("openssl", "openssl")
    with pytest.raises(ValueError, match="always signed") as caught:
        destination(URL, secret=None)
    command = re.search("such as `(.*)` prints", str(caught.value))[1]
    secret = subprocess.check_output(command, shell=True, text=True).strip()
    await deliver(destination(receiver.url, secret=secret), [event(1)])
    [request] = receiver.requests
    assert Webhook(secret).verify(request.body, request.headers)["id"] == "e1"
    assert len(base64.b64decode(secret.removeprefix("whsec_"))) >= 24


async def test_a_text_secret_gives_one_signature_by_its_own_bytes(receiver, caplog):
    """Receivers copied from the example of 0.1.0 compare the whole header."""
    secret, receiver.script = "0123456789abcdef" * 2, [401]
    await deliver(destination(receiver.url, secret=secret), [event(1)])
    _, headers, body, *_ = receiver.requests[-1]
    signed = f"e1.{headers['webhook-timestamp']}.".encode() + body
    digest = base64.b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
    assert headers["webhook-signature"] == f"v1,{digest}"
    assert "library needs a secret from `echo whsec_" in caplog.text


@pytest.mark.parametrize("status", [301, 401, 403, 404, 405, 410])
async def test_what_an_operator_can_mend_is_retried_loudly(receiver, status, caplog):
    receiver.script = [(status, {"Location": receiver.url})] * 5
    queue = await deliver(destination(receiver.url), [event(1), event(2, rule="other")])
    assert (receiver.ids, queue.letters) == (["e1", "e2"], [])
    assert caplog.records[0].levelname == "ERROR"
    assert f"HTTP {status}; NO ALERTS ARRIVE until you mend" in caplog.messages[0]


async def test_a_message_that_alone_is_forbidden_holds_up_no_later_one(receiver):
    receiver.usual = lambda body: 403 if b"<img" in body else 200
    queue = ListQueue([event(1, series=MARKUP)])
    task = asyncio.create_task(Sender(destination(receiver.url)).run(queue))
    await until(lambda: receiver.requests)
    queue.waiting.append(event(2))
    await until(lambda: len(queue.acknowledged) == 2, 30)
    task.cancel()
    assert (receiver.ids, [letter["event"]["id"] for letter in queue.letters]) == (["e2"], ["e1"])


async def test_the_messages_of_a_round_share_their_time_to_give_up(receiver):
    receiver.usual, events = 503, [event(n, rule=f"rule-{n}") for n in range(20)]
    assert len((await deliver(destination(receiver.url, give_up_after=0.2), events)).letters) == 20
    assert len(receiver.requests) < 30


async def test_no_netrc_login_is_sent_and_proxy_variables_apply(receiver, tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password hush\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    async with Receiver() as proxy:
        for login, bypassed in (("", "127.0.0.1"), ("", "other"), ("us:er@", "other")):
            address = proxy.url.partition("/hook")[0].replace("//", f"//{login}")
            monkeypatch.setenv("http_proxy", address)
            monkeypatch.setenv("no_proxy", bypassed)
            await deliver(destination(receiver.url), [event(1)])
    assert (len(receiver.requests), len(proxy.requests)) == (1, 2)
    logins = [
        {name: value for name, value in request.headers.items() if "Authorization" in name}
        for request in receiver.requests + proxy.requests
    ]
    assert logins == [{}, {}, {"Proxy-Authorization": "Basic dXM6ZXI="}]


async def test_ends_have_messages_of_their_own_in_a_true_order(receiver):
    events = [opened(2), resolved(2, change="settled"), resolved(1), opened(1, incident="next")]
    await deliver(destination(receiver.url), events)
    assert [(message["status"], message["summary"]) for message in receiver.accepted] == [
        ("resolved", "surge: 1 incident ended in pump-1"),
        ("firing", "surge: 2 events in 2 series"),
        ("resolved", "surge: 1 incident ended in pump-2"),
    ]
    await deliver(destination(receiver.url, "slack"), events[1:3])
    assert receiver.accepted[-1]["text"] == "surge: 2 incidents ended in 2 series"
    lines = receiver.accepted[-1]["blocks"][1]["text"]["text"].split("\n")
    assert [line.partition("  ")[0] for line in lines] == [
        "pump-2, row 10: Settled at a new level.",
        "pump-1, row 10: Recovered.",
    ]


async def test_an_end_does_not_delay_the_next_trouble(receiver):
    queue = ListQueue([resolved(1)])
    task = asyncio.create_task(Sender(destination(receiver.url, group_interval=60)).run(queue))
    await until(lambda: queue.acknowledged)
    queue.waiting.append(opened(2))
    await until(lambda: receiver.ids == ["r1", "e2"], 10)
    task.cancel()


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
