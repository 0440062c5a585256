import numpy as np

import streamsim as ss
from streamsim_connectors.kafka.control import add_rules
from tests.support.kafka import BUMP, MATCH, PHASE, batch
from tests.support.streams import noise

NOTCHED = BUMP - 0.5 * np.exp(-(((PHASE - 0.4) / 0.04) ** 2))


async def test_unless_comes_and_goes_with_no_loss_of_state_and_outlives_a_crash(group):
    match, odd = MATCH.replace(series="a"), ss.NoveltyRule("odd", series="b")
    # Each part ends in the middle of a match, which only a rule that kept its state can find.
    shapes = np.tile([*BUMP, *-BUMP, *NOTCHED, *-BUMP], 4)
    spikes = noise(1000)
    spikes[[400, 620, 780, 900]] += 40, 40, -40, 40  # too soon for a rule that has started again
    parts = zip(np.split(shapes, [144, 272, 400]), np.split(spikes, [600, 621, 870]), strict=True)

    async def send_next():
        a, b = next(parts)
        await group.produce([batch(a.tolist()), batch(b.tolist(), b"b")])
        await group.caught_up()

    await group.create()
    async with group.serving([match, odd], crash=True):
        await send_next()
        page = next(event for event in await group.events() if event.series == "b")
        revised = match.replace(unless=[NOTCHED]), odd.mark_normal(page, spikes[:600])
        await group.caught_up(await add_rules(group.settings, *revised, wait=0))
        await send_next()
    async with group.serving([match, odd]):
        await send_next()
        await group.caught_up(await add_rules(group.settings, match, odd, wait=0))
        await send_next()
    events, every = await group.events(), ss.Monitor([match]).extend("a", shapes)
    assert [event.start for event in every] == list(range(0, 512, 64))
    expected = [event.id for event in every if event.start not in (192, 320)]
    assert [event.id for event in events if event.series == "a"] == expected
    assert [event.onset for event in events if event.stage] == [400, 780, 900]
