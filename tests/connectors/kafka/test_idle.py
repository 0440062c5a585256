from types import SimpleNamespace

from streamsim_connectors.kafka.idle import IdleTracker


def hear(idle, name, *seconds):
    records = [SimpleNamespace(timestamp=1000 * second, offset=second) for second in seconds]
    idle.heard([name] * len(records), records)


def test_a_series_is_overdue_only_after_a_whole_silent_period():
    idle = IdleTracker({}, 10)
    hear(idle, "a", 0, 1)
    assert idle.overdue(["a"], 0, 60) == []
    hear(idle, "a", 2)
    assert idle.overdue(["a"], 60, 60) == []
    assert idle.overdue(["a"], 119, 60) == []
    assert idle.overdue(["a"], 120, 60) == ["a"]


def test_a_slow_series_may_miss_three_records_even_after_a_restart():
    first = IdleTracker({}, 10)
    hear(first, "slow", 0, 300, 600)
    for idle in (first, IdleTracker(dict(first.paces), 10)):
        assert [idle.overdue(["slow"], now, 60) for now in (0, 899, 900)] == [[], [], ["slow"]]


def test_one_outage_does_not_make_a_series_slow():
    idle = IdleTracker({}, 10)
    hear(idle, "a", 0, 1, 86_400, 86_401)
    assert [idle.overdue(["a"], now, 60) for now in (0, 60)] == [[], ["a"]]


def test_memory_is_bounded():
    idle = IdleTracker({}, 10)
    for number in range(1000):
        hear(idle, str(number), number, number + 10)
    assert len(idle.paces) <= 20
    assert "999" in idle.paces
