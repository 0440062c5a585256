"""History from a real Prometheus."""

import asyncio
import json
import time

import numpy as np
import pytest
from aiohttp import web

from streamsim import InputError
from streamsim_connectors.files.loading import gather
from streamsim_connectors.history import prometheus as api
from streamsim_connectors.history.query import Query, QuerySource
from streamsim_connectors.runtime.http import bind, serving
from tests.connectors.cli.test_watch import ECG, RULE
from tests.support.command_line import run
from tests.support.kafka import until
from tests.support.prometheus import backfilled
from tools.broker import free_port

pytestmark = pytest.mark.slow

START = (time.time() - 3 * 86400) // 600 * 600
SECONDS, VOLTS = np.loadtxt(ECG, delimiter=",", skiprows=1).T
LOAD = np.r_[np.nan, np.inf, -np.inf, np.random.default_rng(0).normal(size=2000)]
MINUTES = START + 60.0 * np.arange(len(LOAD))
SERIES = {
    'ecg{bed="7"}': (VOLTS, START + SECONDS),
    r'load{host="a \"b\"\\"}': (LOAD, MINUTES),
    'load{host="c",site="own"}': (np.arange(100.0), MINUTES[1000:1100]),
}
CONFIG = {"global": {"external_labels": {"site": "on"}, "evaluation_interval": "1m"}}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    with backfilled(folder, SERIES, CONFIG, "--query.max-samples=5000") as running:
        yield running


def read(address, *expressions, **options):
    return gather(QuerySource(Query(address, expressions, **{"since": "4d"} | options)))


def test_pages_give_every_sample_once_under_the_names_of_remote_write(address):
    # From the very first sample, so that pages also end on samples.
    for since in ("4d", str(START), str(START + 0.001 - 600)):
        found = read(address, "ecg", '{host=~".+"}', 'load{host="c"}', since=since)
        names = ['ecg{bed="7",site="on"}', r'load{host="a \"b\"\\",site="on"}', [*SERIES][2]]
        assert sorted(found) == names
        for name, (values, times) in zip(names, SERIES.values(), strict=True):
            np.testing.assert_array_equal(found[name].values, values)
            np.testing.assert_array_equal(found[name].times, np.round(times * 1000) / 1000)


@pytest.mark.parametrize(("resolution", "step"), [(None, 60), ("2m", 120)])
def test_an_expression_is_evaluated_at_regular_times(address, resolution, step):
    span = {"since": str(MINUTES[1000]), "until": str(MINUTES[1099]), "resolution": resolution}
    [(name, series)] = read(address, '2 * load{host="c"}', **span).items()
    assert name == 'query{host="c",site="own"}'
    np.testing.assert_array_equal(series.times, MINUTES[1000 : 1100 : step // 60])
    np.testing.assert_array_equal(series.values, 2 * np.arange(0, 100, step // 60))


def test_the_ecg_gives_its_84_events_in_a_backtest(capfd, address):
    query = address, "--query", "ecg", "--since", "4d"
    rows = run(capfd, "backtest", *query, *RULE, "--format", "json").events
    assert [row["events"] for row in rows if row["threshold"] == 0.95] == [84]


def test_a_watch_learns_the_first_half_and_reports_the_second(capfd, address, tmp_path):
    (path := tmp_path / "live.jsonl").write_text(
        "".join(
            json.dumps({"series": 'ecg{bed="7",site="on"}', "time": START + t, "value": v}) + "\n"
            for t, v in zip(SECONDS.tolist(), VOLTS.tolist(), strict=True)
        )
    )
    every = run(capfd, "watch", path, *RULE).events
    query = "--query", "ecg", "--since", "4d", "--until", START + 150
    result = run(capfd, "watch", path, *RULE, "--learn", address, *query)
    assert len(every) == 84
    assert result.events == [event for event in every if event["end_time"] > START + 150] != []
    assert "Learnt 18,001 points of 1 series" in result.err
    assert "18,001 points: dropped, as no later than the end of the history" in result.err


async def test_remote_write_goes_on_with_the_series_that_a_query_taught(tmp_path, commands):
    """Its own `up` is 0 for a target that is away, and was about 20 in the history."""
    port, times = free_port(), time.time() // 1 - np.arange(3000.0, 0, -1)
    target = {"targets": [f"127.0.0.1:{free_port()}"], "labels": {"instance": "a"}}
    config = {
        "global": {"external_labels": {"site": "north"}, "scrape_interval": "1s"},
        "scrape_configs": [{"job_name": "j", "static_configs": [target]}],
        "remote_write": [{"url": f"http://127.0.0.1:{port}/api/v1/write"}],
    }
    past = {'up{instance="a",job="j"}': (np.random.default_rng(0).normal(20, 1, 3000), times)}
    with backfilled(tmp_path, past, config) as address:
        query = "--query", "up", "--since", "2h", "--until", times[-1]
        watch = commands("watch", "--receive", port, "--novelty", "--learn", address, *query)
        [page, *_] = await until(lambda: watch.events)
    assert (page["series"], page["onset"]) == ('up{instance="a",job="j",site="north"}', 3000)


@pytest.mark.parametrize(
    ("path", "options", "cause"),
    [
        ("", ["--query", "load{"], "HTTP 400"),
        ("", ["--query", "absent_one"], "has no samples"),
        ("", ["--query", "load + on() load", "--since", MINUTES[1050]], "refused the query"),
        ("/graph", ["--query", "load"], "without /graph"),
        ("", [], "--query"),
        ("", ["--query", "load", "--since", "last week"], "--since must be like"),
        ("", ["--query", "load", "--since", "1d", "--until", "2d"], "before --until"),
    ],
)
def test_mistakes_are_named_and_no_login_is_shown(capfd, address, path, options, cause):
    result = run(capfd, "backtest", address.replace("//", "//ann:hush@") + path, *options, *RULE)
    assert (result.status, cause in result.err) == (2, True), result.err
    assert "hush" not in result.err


async def test_a_gateway_gets_the_token_and_its_passing_failures_are_retried(monkeypatch):
    monkeypatch.setattr(api, "PAUSES", (0.01, 0.01))
    statuses = [503, 429]

    async def answer(request):
        if request.headers.get("Authorization") != "Bearer hush":
            return web.Response(status=401)
        if statuses:
            return web.Response(status=statuses.pop())
        values = [[float((await request.post())["time"]), "1"]]
        result = [{"metric": {"__name__": request.headers["X-Scope-OrgID"]}, "values": values}]
        return web.json_response({"status": "success", "data": {"result": result}})

    app = web.Application()
    app.router.add_post("/prom/api/v1/query", answer)
    async with serving(app, listener := bind("127.0.0.1", 0, "")):
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/prom"
        with pytest.raises(InputError, match=api.TOKEN_VARIABLE):
            await asyncio.to_thread(read, address, "up")
        monkeypatch.setenv(api.TOKEN_VARIABLE, "hush")
        monkeypatch.setenv(api.TENANT_VARIABLE, "plant")
        assert list(await asyncio.to_thread(read, address, "up", since="1m")) == ["plant"]
    with pytest.raises(ConnectionError, match="cannot query Prometheus"):
        await asyncio.to_thread(read, address, "up")


@pytest.mark.parametrize(("status", "notes"), [(403, 1), (404, 0)])
async def test_external_labels_that_a_gateway_hides_are_noted(status, notes):
    async def answer(request):
        if request.path.endswith("config"):
            return web.Response(status=status)
        return web.json_response({"status": "success"})

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with serving(app, listener := bind("127.0.0.1", 0, "")):
        source = QuerySource(Query(f"http://127.0.0.1:{listener.getsockname()[1]}", ["up"], "1m"))
        await asyncio.to_thread(list, source)
    assert sum("external_labels" in note for note in source.notes()) == notes
