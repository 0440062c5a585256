from types import SimpleNamespace

from streamsim_connectors.kafka.idle import Silence


def hear(silence, name, *seconds):
    records = [SimpleNamespace(timestamp=1000 * second, offset=second) for second in seconds]
    silence.heard([name] * len(records), records)


def test_a_series_is_overdue_only_after_a_whole_silent_period():
    silence = Silence({}, 10)
    hear(silence, "a", 0, 1)
    assert silence.overdue(["a"], 0, 60) == []
    hear(silence, "a", 2)
    assert silence.overdue(["a"], 60, 60) == []
    assert silence.overdue(["a"], 119, 60) == []
    assert silence.overdue(["a"], 120, 60) == ["a"]


def test_a_slow_series_may_miss_three_records_even_after_a_restart():
    first = Silence({}, 10)
    hear(first, "slow", 0, 300, 600)
    for silence in (first, Silence(dict(first.paces), 10)):
        assert [silence.overdue(["slow"], now, 60) for now in (0, 899, 900)] == [[], [], ["slow"]]


def test_one_outage_does_not_make_a_series_slow():
    silence = Silence({}, 10)
    hear(silence, "a", 0, 1, 86_400, 86_401)
    assert [silence.overdue(["a"], now, 60) for now in (0, 60)] == [[], ["a"]]


def test_memory_is_bounded():
    silence = Silence({}, 10)
    for number in range(1000):
        hear(silence, str(number), number, number + 10)
    assert len(silence.paces) <= 20
    assert "999" in silence.paces
