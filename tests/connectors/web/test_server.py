import asyncio
import socket
import threading
import tracemalloc
from contextlib import closing

import aiohttp
import pytest
from yarl import URL

import streamsim as ss
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.files.state import load_state
from streamsim_connectors.web import event_store
from streamsim_connectors.web.access import TOKEN_VARIABLE, Access
from streamsim_connectors.web.watch import LivePage
from tests.support.command_line import run
from tests.support.kafka import MATCH
from tests.support.live import event

TOKEN = "0123456789abcdef"
NEW_RULE = {"name": "new", "values": [0, 1, 5, 2]}


@pytest.fixture
def server(request):
    access = Access("127.0.0.1", 0, getattr(request, "param", ""))
    with closing(LivePage(access, "test", AddedRules())) as running:
        running.begin(ss.Monitor([MATCH]), threading.Lock())
        yield running


async def call(server, path, method="GET", **options):
    async with aiohttp.request(method, server.address + path, **options) as response:
        return response.status, await response.text()


def names(server):
    return [rule.name for rule in server.rules]


def test_it_is_on_loopback_unless_there_is_a_token(monkeypatch):
    monkeypatch.delenv(TOKEN_VARIABLE, raising=False)
    assert Access.checked(None).host == Access.checked("80").host == "127.0.0.1"
    assert Access.checked("[::1]:80").host == "::1"
    for listen in ("0.0.0.0:80", "[::]:80", "host.invalid:80"):
        with pytest.raises(ValueError, match=f"set {TOKEN_VARIABLE}"):
            Access.checked(listen)
    monkeypatch.setenv(TOKEN_VARIABLE, "short")
    with pytest.raises(ValueError, match="at least 16"):
        Access.checked("0.0.0.0:80")
    monkeypatch.setenv(TOKEN_VARIABLE, TOKEN)
    assert TOKEN not in repr(Access.checked("0.0.0.0:80"))


def test_a_port_in_use_is_named(server):
    with pytest.raises(OSError, match="in use; see --listen"):
        Access("127.0.0.1", URL(server.address).port, "").bind()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.invalid"}, 403),
        ({"Host": "localhost.other.invalid:80"}, 403),
        ({"Host": "other.invalid", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"Origin": "http://other.invalid"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "https://proxy.invalid", "Sec-Fetch-Site": "same-origin"}, 403),
        ({"X-Forwarded-For": "192.0.2.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
async def test_only_the_page_itself_changes_rules(server, headers, status):
    assert (await call(server, "api/rules/add", "POST", json=NEW_RULE, headers=headers))[
        0
    ] == status
    assert ("new" in names(server)) == (status == 200)


@pytest.mark.parametrize("server", [TOKEN], indirect=True)
async def test_with_a_token_all_data_needs_it(server):
    server.events([event(1)])
    for path in ("api/feed", "api/event?id=e1"):
        assert (await call(server, path))[0] == 401
        assert (await call(server, path, headers={"Authorization": "Bearer é"}))[0] == 401
        headers = {"Authorization": f"Bearer {TOKEN}", "Host": "page.invalid", "X-Real-IP": "::1"}
        assert "pump-1" in (await call(server, path, headers=headers))[1]
    assert (await call(server, "api/rules/add", "POST", json=NEW_RULE))[0] == 401
    assert TOKEN not in (await call(server, ""))[1]


@pytest.mark.parametrize(
    ("change", "status", "cause"),
    [
        ({"template": "points.csv"}, 400, "unknown field `template`"),
        ({"values": "points.csv"}, 400, "Expected `array`"),
        ({"values": [1, [2, 3]]}, 400, "same number of channels"),
        ({"cooldown": -1}, 400, "cooldown"),
        ({"name": " "}, 400, "characters long"),
        ({"name": "x" * (3 << 20)}, 413, "body size"),
        ({"min_correlation": 2}, 400, "min_correlation must be"),
        ({"name": "bump"}, 409, "already"),
    ],
)
@pytest.mark.filterwarnings("ignore:Sending a large body")
async def test_a_bad_rule_is_refused_and_changes_nothing(server, change, status, cause):
    answer = await call(server, "api/rules/add", "POST", json=NEW_RULE | change)
    assert (answer[0], cause in answer[1]) == (status, True), answer
    assert names(server) == ["bump"]


async def test_a_cancel_undoes_only_its_own_add_whichever_comes_first(server):
    async def post(action, **body):
        return (await call(server, f"api/rules/{action}", "POST", json=body))[0]

    assert await post("cancel", ticket="early") == 200
    assert await post("add", **NEW_RULE, ticket="early") == 409
    assert await post("add", **NEW_RULE, ticket="first") == 200
    assert await post("add", **NEW_RULE, ticket="twin") == 409
    assert (await post("cancel", ticket="twin"), names(server)) == (200, ["bump", "new"])
    assert (await post("cancel", ticket="first"), names(server)) == (200, ["bump"])


async def test_the_page_cannot_remove_a_rule_of_the_file(server):
    assert (await call(server, "api/rules/remove", "POST", json={"name": "bump"}))[0] == 404


@pytest.mark.slow
async def test_stalled_browsers_cost_bounded_memory(server, monkeypatch):
    monkeypatch.setattr(event_store, "MAX_EVENTS", 500)
    server.events([event(number, series="x" * 1000) for number in range(500)])

    async def used_after(first):
        for begin in range(first, first + 5000, 250):
            server.events([event(n, series="x" * 1000) for n in range(begin, begin + 250)])
            await asyncio.sleep(0.03)
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        with socket.create_connection(("127.0.0.1", URL(server.address).port)) as stalled:
            # 60 MB of answers are asked for, and none is read.
            stalled.sendall(b"GET /api/feed?limit=500 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 100)
            early, late = await used_after(1000), await used_after(6000)
            assert "e10999" in (await call(server, "api/feed"))[1]
    finally:
        tracemalloc.stop()
    assert late < 8 << 20
    assert late - early < 2 << 20


async def test_a_rule_removed_after_the_last_save_stays_removed(tmp_path, commands, capsys):
    (points := tmp_path / "points.csv").write_text("value\n0\n1\n")
    state, rule = tmp_path / "state", MATCH.replace(name="added")
    (tmp_path / "bump.csv").write_text("0\n1\n5\n2\n")
    AddedRules(state).replace([rule, rule.replace(name="kept")])
    arguments = ["watch", points, "--state", state]
    watch = commands(*arguments, "--template", tmp_path / "bump.csv", "--ui", "--listen", 0)
    await watch.says("The input has ended")
    address = await watch.address() + "api/rules/remove"
    async with aiohttp.request("POST", address, json={"name": "added"}) as sent:
        assert sent.status == 200
    watch.kill()
    assert "Rules removed: added" in (await asyncio.to_thread(run, capsys, *arguments)).err
    assert [each.name for each in load_state(state).monitor.rules] == ["bump", "kept"]


async def test_a_rule_that_does_not_fit_in_memory_is_refused(server):
    monitor = ss.Monitor([MATCH], max_memory="1MB")
    monitor.extend([f"s{number}" for number in range(50)] * 2, [0.0] * 100)
    server.begin(monitor, threading.Lock())
    status, text = await call(
        server, "api/rules/add", "POST", json=NEW_RULE | {"values": [0, 1] * 500}
    )
    assert (status, "the budget is 976.6 KiB" in text, names(server)) == (400, True, ["bump"])
