from types import SimpleNamespace

from streamsim_connectors.kafka.idle import SPARE_NAMES, IdleTracker


def hear(idle, name, *seconds):
    records = [SimpleNamespace(timestamp=1000 * second, offset=second) for second in seconds]
    idle.heard([name] * len(records), records)


def test_a_series_is_overdue_only_after_a_whole_silent_period():
    idle = IdleTracker({})
    hear(idle, "a", 0, 1)
    assert idle.overdue(["a"], 0, 60) == []
    hear(idle, "a", 2)
    assert idle.overdue(["a"], 60, 60) == []
    assert idle.overdue(["a"], 119, 60) == []
    assert idle.overdue(["a"], 120, 60) == ["a"]


def test_a_slow_series_may_miss_three_records_even_after_a_restart():
    first = IdleTracker({})
    hear(first, "slow", 0, 300, 600)
    for idle in (first, IdleTracker(dict(first.paces))):
        assert [idle.overdue(["slow"], now, 60) for now in (0, 899, 900)] == [[], [], ["slow"]]


def test_one_outage_does_not_make_a_series_slow():
    idle = IdleTracker({})
    hear(idle, "a", 0, 1, 86_400, 86_401)
    assert [idle.overdue(["a"], now, 60) for now in (0, 60)] == [[], ["a"]]


def test_a_flood_of_names_is_forgotten_and_a_held_series_is_not():
    idle = IdleTracker({})
    hear(idle, "slow", 0, 300, 600)
    for number in range(3 * SPARE_NAMES):
        hear(idle, str(number), 1000, 1010)
        idle.trim(lambda: {"slow"})
    assert len(idle.paces) <= SPARE_NAMES + 1
    assert [idle.unheard(["slow"], 601, seconds) for seconds in (899, 900)] == [[], ["slow"]]
    assert idle.unheard(["slow"], 600, 900) == []
