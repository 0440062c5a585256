"""A regime rule through a file, a backtest and a Kafka worker."""

import json

import numpy as np

import streamsim as ss
from streamsim_connectors.runtime.event_text import sentence
from tests.support.kafka import batch
from tests.support.regime_data import regimes, told


async def test_a_file(commands, tmp_path):
    table = np.column_stack([regimes("CCC"), regimes("ABA", seed=1)])
    np.savetxt(
        file := tmp_path / "pump.csv", table, delimiter=",", header="flow,speed", comments=""
    )
    watch = commands("watch", file, "--regimes", "--channels")
    assert await watch.status() == 0
    events = [ss.Event.from_json(json.dumps(event)) for event in watch.events]
    assert (told(events), events[1].channels) == ([1, 2], ["speed"])
    assert sentence(events[1]).startswith("Returned to regime 0, in speed, score")
    backtest = commands("backtest", file, "--regimes", "--channels", "--format", "json")
    assert await backtest.status() == 0
    assert 2 in [outcome["events"] for outcome in backtest.events]


async def test_a_worker_recognises_a_regime_from_before_a_crash(group):
    await group.create(idle_flush=0)
    rules, values = [ss.RegimeRule("mode")], regimes("ABA")

    await group.produce([batch(values[:2500].tolist())])
    async with group.serving(rules, crash=True):
        await group.caught_up()
    async with group.serving(rules):
        await group.produce([batch(values[2500:].tolist())])
        await group.caught_up()
    expected = ss.Monitor(rules).extend("s", values)
    facts = [
        [(e.start, e.score, e.details) for e in each] for each in (await group.events(), expected)
    ]
    assert facts[0] == facts[1]
