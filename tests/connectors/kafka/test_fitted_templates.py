import json

import numpy as np
import pytest

import streamsim as ss
from streamsim_connectors.kafka.control import add_rules
from tests.monitor.rules.test_fitting import history
from tests.support.command_line import PATIENCE


async def test_rules_are_fitted_to_the_step_and_the_formats_channels_or_refused(group):
    x, times = history(1)
    y = np.roll(x, 20)
    template = np.column_stack([x, y])[300:440]
    rule = ss.MatchRule("filed", template, spacing=1, channel_names=["x", "y"])
    await group.create(format={"series": "id", "time": "t", "channels": ["y", "x"]})
    rows = np.column_stack([times, x, y]).tolist()
    points = [{"id": "a", "t": t, "x": x, "y": y} for t, x, y in rows]
    async with group.serving([rule], step="5s"):
        await group.produce([(b"a", json.dumps(points[:10]).encode())])
        await group.caught_up()
        await add_rules(group.settings, published := rule.replace(name="published"), wait=0)
        with pytest.raises(ss.InputError, match=r"a worker refused it: .* would become 0"):
            await add_rules(group.settings, published.replace(spacing="1ms"), wait=PATIENCE)
        await group.caught_up(await add_rules(group.settings, rule.replace(name="last"), wait=0))
        await group.produce([(b"a", json.dumps(points[10:]).encode())])
        await group.caught_up()
    found = [(event.rule, event.start_time) for event in await group.events()]
    assert found == [(name, time) for time in (300, 900) for name in ("filed", "published", "last")]
