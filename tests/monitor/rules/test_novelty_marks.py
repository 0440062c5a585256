from functools import cache

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.config import load_config
from streamsim_connectors.files.added_rules import rules_toml
from tests.support.streams import cuts

FIRST, MARKED_AT, SECOND, END = 1500, 4400, 4500, 5400
RULE = ss.NoveltyRule("odd", history=2048)  # which has forgotten the first by the second

CHANGES = {
    "spike": lambda x, rng: [x[0] + 40],
    "high spike": lambda x, rng: [x[0] + 120],
    "dip": lambda x, rng: [x[0] - 40],
    "blip": lambda x, rng: x[:4] + 40,
    "plateau": lambda x, rng: x[:60] + 40,
    "step": lambda x, rng: x + 40,
    "bump": lambda x, rng: x[:80] + 40 * np.hanning(80),
    "high bump": lambda x, rng: x[:80] + 120 * np.hanning(80),
    "ramp": lambda x, rng: x[:600] + np.linspace(0, 200, 600),
    "flutter": lambda x, rng: x[:100] + rng.normal(0, 8, 100),
    "stuck": lambda x, rng: [x[0]] * 150,
    "quick": lambda x, rng: x[:100:2],
}


def series(first, second, cycles=False):
    rng = np.random.default_rng(0)
    x = 20 + rng.normal(0, 0.3 if cycles else 1, END)
    x += cycles * 10 * np.sin(np.arange(END) * np.pi / 25)
    for at, name in ((FIRST, first), (SECOND, second)):
        changed = CHANGES[name](x[at:], rng)
        x[at : at + len(changed)] = changed
    return x


def marked(rule, x, **options):
    """Return a snapshot from after the first incident, and the rule with that marked."""
    monitor = ss.Monitor([rule])
    page, *_, end = monitor.extend("a", x[:MARKED_AT])
    start = page.start - 128
    return monitor.snapshot(), rule.mark_normal(page, x[start : end.end], start, **options)


@cache
def after(first, cycles):
    return marked(RULE, series(first, first, cycles))


def later_events(snapshot, rule, x):
    monitor = ss.Monitor.restore(snapshot)
    assert monitor.set_rules([rule]) == []
    return monitor.extend("a", x[MARKED_AT:])


@pytest.mark.parametrize(
    ("first", "cycles"),
    [(name, cycles) for name in ("spike", "plateau", "bump", "flutter") for cycles in (0, 1)]
    + [("stuck", 1), ("quick", 1)],
)
def test_the_same_behaviour_stays_quiet_until_the_mark_is_undone(first, cycles):
    (snapshot, rule), x = after(first, cycles), series(first, first, cycles)
    assert later_events(snapshot, rule, x) == []
    monitor = ss.Monitor.restore(snapshot)
    monitor.set_rules([rule])
    undone = later_events(monitor.snapshot(), rule.unmark(rule.unless[0].event), x)
    assert undone == ss.Monitor.restore(snapshot).extend("a", x[MARKED_AT:]) != []


@pytest.mark.parametrize("cycles", [0, 1])
@pytest.mark.parametrize(
    ("first", "second"),
    [("spike", each) for each in ("high spike", "dip", "plateau", "step", "flutter", "stuck")]
    + [("plateau", each) for each in ("high spike", "step", "ramp")]
    + [("bump", "high bump"), ("bump", "dip"), ("flutter", "step"), ("flutter", "stuck")],
)
def test_what_is_worse_or_different_is_one_whole_incident(first, second, cycles):
    page, *_, end = events = later_events(*after(first, cycles), series(first, second, cycles))
    assert page.stage == "opened"
    assert SECOND <= page.onset < page.end <= SECOND + 320
    assert end.kind == "resolved" or second in ("ramp", "step")
    assert events[1].incident == page.id


def test_a_change_that_outlasts_the_mark_pages_with_its_true_onset():
    page, end = later_events(*after("plateau", 0), series("plateau", "step"))
    assert (page.onset, page.change, end.change) == (SECOND, "level", "settled")
    assert 2 * 60 < page.end - SECOND < 3 * 60
    assert page.expected[1] < 35 < 55 < page.value


def test_a_mark_is_for_its_own_series_wherever_that_is_held():
    x, rule = series("spike", "spike"), after("spike", 0)[1]
    monitor = ss.Monitor([rule])
    assert [len(monitor.extend(name, x[:MARKED_AT])) for name in "cab"] == [2, 0, 2]
    monitor.forget("c")
    monitor.set_rules([rule])  # which moves the rows that are left
    assert [len(monitor.extend(name, x[MARKED_AT:])) for name in "ab"] == [0, 2]
    monitor.forget("a")
    assert [len(monitor.extend(name, x)) for name in "da"] == [4, 0]


@pytest.mark.parametrize("second", ["plateau", "step", "ramp"])
def test_batches_snapshots_and_other_marks_leave_no_trace(second):
    (snapshot, rule), x = after("plateau", 0), series("plateau", second)
    other = rule.to_dict()["unless"][0] | {"series": "b", "event": "other"}
    rules, events = [rule, rule.replace(unless=[other, *rule.unless])], []
    monitor = ss.Monitor.restore(snapshot)
    for turn, part in enumerate(np.array_split(x[MARKED_AT:], 43)):
        events += monitor.set_rules([rules[turn % 2]]) + monitor.extend("a", part)
        monitor = ss.Monitor.restore(monitor.snapshot()) if turn % 3 else monitor
    assert events == later_events(snapshot, rule, x)


def test_threads_excuse_the_same(monkeypatch):
    monkeypatch.setattr("streamsim.monitor.rules.threaded_scan._SECONDS_A_THREAD", 1e-9)
    monkeypatch.setattr("streamsim.monitor.monitor.thread_count", lambda count, label: count)
    x, rule = series("plateau", "step"), after("plateau", 0)[1]
    alone, threaded, events = ss.Monitor([rule]), ss.Monitor([rule]), []
    threaded.use_threads(3)
    for part in cuts(np.random.default_rng(0), END):
        batch = [*"bac"] * len(x[part]), x[part].repeat(3)
        events += (found := threaded.extend(*batch))
        assert found == alone.extend(*batch)
    assert sorted(event.series for event in events if event.is_trouble) == [*"abbcc"]


def test_an_incident_that_is_marked_while_open_still_ends():
    x, monitor = series("plateau", "spike"), ss.Monitor([RULE], shapes=True)
    [page] = monitor.extend("a", x[: FIRST + 10])
    assert monitor.set_rules([RULE.mark_normal(page)]) == []
    [end] = monitor.extend("a", x[FIRST + 10 :])
    assert (end.change, end.incident) == ("recovered", page.id)


@pytest.mark.parametrize("options", [{"sustain": 10}, {"shape": False}, {"window": 20}])
def test_marks_hold_under_the_other_options(options):
    snapshot, rule = marked(RULE.replace(**options), x := series("plateau", "plateau"))
    assert later_events(snapshot, rule.replace(unless=None), x) != []
    assert later_events(snapshot, rule, x) == []
    assert later_events(snapshot, rule, series("plateau", "step"))[0].stage == "opened"


def test_a_mark_is_for_its_own_channels():
    calm = np.random.default_rng(1).normal(20, 1, END)
    x = np.column_stack([calm, series("plateau", "plateau")])
    snapshot, rule = marked(RULE.replace(channel_names=["flow", "heat"]), x)
    assert later_events(snapshot, rule, x) == []
    assert later_events(snapshot, rule, x[:, ::-1])[0].channels == ["flow"]


def test_a_counter_is_marked_by_its_rate():
    x = series("spike", "spike").round().cumsum()
    snapshot, rule = marked(RULE, x)
    assert later_events(snapshot, rule, x) == []
    assert later_events(snapshot, rule, series("spike", "high spike").round().cumsum())[0].counter


def test_a_short_change_is_quiet_wherever_it_falls_between_two_looks():
    snapshot, rule = marked(RULE, series("blip", "blip"))
    for delay in range(16):
        x = np.insert(series("blip", "blip"), SECOND, [20] * delay)
        assert later_events(snapshot, rule, x) == []


def test_a_third_more_than_was_marked_pages():
    (snapshot, rule), x = after("spike", 0), series("spike", "spike")
    for height, onsets in ((44, []), (54, [SECOND])):
        x[SECOND] = 20 + height
        assert [e.onset for e in later_events(snapshot, rule, x) if e.stage] == onsets


def test_a_routine_that_may_be_skipped_is_quiet_and_an_outage_in_its_place_is_not():
    minutes = np.arange(30 * 1440)
    day, is_due = minutes // 1440, minutes % 1440 // 60 == 10
    x = 20 + np.random.default_rng(0).normal(0, 1, len(day)) + 60 * (is_due & (day != 18))
    times, split = 1_704_067_200 + 60 * minutes, 19 * 1440
    monitor = ss.Monitor([RULE])
    *_, page, end = monitor.extend("a", x[:split], times[:split])
    assert page.change == "routine"
    rule = RULE.mark_normal(page, x[page.start - 128 : end.end], page.start - 128)

    def pages(rule, level):
        later = ss.Monitor.restore(monitor.snapshot())
        later.set_rules([rule])
        values = x - (80 - level) * (is_due & (day == 28))
        events = later.extend("a", values[split:], times[split:])
        return [(event.onset // 1440, event.change) for event in events if event.stage]

    assert (pages(RULE, 20), pages(rule, 20)) == ([(28, "routine")], [])
    assert pages(rule, 0) == pages(RULE, 0) != []


def test_marks_pass_through_a_rules_file(tmp_path):
    rule = after("bump", 1)[1]
    (path := tmp_path / "rules.toml").write_text(rules_toml([rule]))
    assert load_config(path).rules == [rule]


def test_what_cannot_be_marked_is_refused():
    x = series("quick", "quick", True)
    page, end = ss.Monitor([RULE]).extend("a", x[:MARKED_AT])
    mark = RULE.mark_normal(page, x[: end.end]).to_dict()["unless"][0]
    for message, attempt in {
        "only a novelty rule's page": lambda: RULE.mark_normal(end, x),
        "give the series' values": lambda: RULE.mark_normal(page),
        "not among the 100 values": lambda: RULE.mark_normal(page, x[:100]),
        "must list marks": lambda: RULE.replace(unless=[[1, 2, 3]]),
        "marked channel": lambda: RULE.replace(unless=[mark | {"channels": [1]}]),
        "missing value": lambda: RULE.replace(unless=[mark | {"shape": [np.nan]}]),
    }.items():
        with pytest.raises(ss.InputError, match=message):
            attempt()


def test_a_marked_relation_is_quiet_and_a_spike_is_not():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, (END, 1)) + rng.normal(0, 0.05, (END, 2))
    for at in (FIRST, SECOND):
        x[at : at + 30, 1] *= -1
    snapshot, rule = marked(RULE.replace(channels=2), x)
    assert later_events(snapshot, rule.replace(unless=None), x)[0].change == "relation"
    assert later_events(snapshot, rule, x) == []
    x[SECOND + 10, 0] += 40
    assert later_events(snapshot, rule, x)[0].onset == SECOND + 10


def test_a_late_page_of_a_fixed_window_has_that_window():
    snapshot, rule = marked(RULE.replace(window=4), series("plateau", "plateau"))
    page = later_events(snapshot, rule, series("plateau", "step"))[0]
    assert (page.onset, page.end - page.start) == (SECOND, 4)
    assert page.end > SECOND + 120
