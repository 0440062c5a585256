import numpy as np

import streamsim as ss
from streamsim_connectors.kafka.control import add_rules
from tests.support.kafka import BUMP, MATCH, PHASE, batch
from tests.support.streams import noise

NOTCHED = BUMP - 0.5 * np.exp(-(((PHASE - 0.4) / 0.04) ** 2))


async def test_a_counter_example_comes_and_goes_in_mid_match_and_outlives_a_crash(group):
    # Each record ends in the middle of a match, which only a rule that kept its state can find.
    values = np.tile([*BUMP, *-BUMP, *NOTCHED, *-BUMP], 4)
    records = [batch(part.tolist()) for part in np.split(values, [144, 272, 400])]
    await group.create()
    async with group.serving(crash=True):
        await group.produce(records[:1])
        await group.caught_up()
        revised = MATCH.replace(unless=[NOTCHED])
        await group.caught_up(await add_rules(group.settings, revised, wait=0))
        await group.produce(records[1:2])
        await group.caught_up()
    async with group.serving():
        await group.produce(records[2:3])
        await group.caught_up()
        await group.caught_up(await add_rules(group.settings, MATCH, wait=0))
        await group.produce(records[3:])
        await group.caught_up()
    every = ss.Monitor([MATCH], shapes=True).extend("a", values)
    assert [event.start for event in every] == list(range(0, 512, 64))
    expected = [event.id for event in every if event.start not in (192, 320)]
    assert [event.id for event in await group.events()] == expected


async def test_a_novelty_mark_travels_with_its_rule_and_loses_nothing_learnt(group):
    values, rule = noise(900), ss.NoveltyRule("odd")
    values[[400, 620, 780]] += 40, 40, -40  # each too soon for a rule that had started again
    await group.create()
    async with group.serving([rule], crash=True):
        await group.produce([batch(values[:600].tolist())])
        await group.caught_up()
        marked = rule.mark_normal((await group.events())[0], values[:600])
        await group.caught_up(await add_rules(group.settings, marked, wait=0))
        await group.produce([batch(values[600:621].tolist())])
        await group.caught_up()
    async with group.serving([rule]):
        await group.produce([batch(values[621:].tolist())])
        await group.caught_up()
    assert [event.onset for event in await group.events()] == [400, 400, 780, 780]
