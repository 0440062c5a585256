import runpy
import tomllib
from pathlib import Path

import msgspec
import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict
from streamsim.monitor.settings import Settings
from streamsim_connectors.files.added_rules import rules_toml
from streamsim_connectors.web.rule_from_event import Choice, Drafts, NewRule, can_watch_for
from streamsim_connectors.web.samples import Samples
from streamsim_connectors.web.watched import Watched
from tests.support.live import MARKUP, event, noise

NO_GRID = Settings(None, None, None)
STARTS = [3000, 6007, 9023]  # each at another point of the cycle


def drafts_of(found, values, times=None, settings=NO_GRID, after=300):
    """What the page has to go by, some time after an event."""
    x = np.arange(len(values), dtype=float) if times is None else times
    points = Samples(x, values.reshape(len(values), -1))
    known = points.pick(slice(len(x) - points.after(found) + after))
    return Drafts(found, Watched.of(found, known, settings))


def accepted(drafts, **choices):
    draft = drafts.draft(Choice("", **choices))
    return draft, msgspec.convert({"name": "again"} | draft["rule"], NewRule).rule()


def first_novelty(values, times=None, grid=None, **options):
    monitor = ss.Monitor([ss.NoveltyRule("odd", **options)], shapes=True, step=grid)
    return monitor.extend("s", values, times)[0]


def faults_matched(rule, values, starts, times=None, grid=None):
    """Return the fault that each match is in, or its own place if that is in none."""
    ends = [each.end for each in ss.Monitor([rule], step=grid).extend("s", values, times)]
    return [next((start for start in starts if 0 < end - start <= 130), end) for end in ends]


def with_faults(kind, seed=0):
    values = np.sin(np.arange(12_000) * np.pi / 30) + noise(12_000, seed)
    for start, length in zip(STARTS, (120, 90, 120), strict=True):
        window, ticks = values[start : start + length], np.arange(length)
        window[:] = {
            "spike": window + 5 * (ticks == 0),
            "dip": window - 4 * (ticks < 3),
            "small spike": window - 0.9 * np.sign(window[0]) * (ticks == 0),
            "step": window + 4,
            "stuck": window[0],
            "nearly stuck": window[0] + noise(length, start) / 30,
            "flutter": np.sin(ticks * np.pi / 7) + noise(length, start),
        }[kind]
    return values


@pytest.mark.parametrize(
    ("kind", "by"),
    [
        ("spike", "level"),
        ("dip", "level"),
        ("small spike", "jump"),
        ("step", "level"),
        ("stuck", "standstill"),
        ("nearly stuck", "standstill"),
        ("flutter", "shape"),
    ],
)
def test_a_fault_matches_wherever_it_comes_in_the_cycle_and_normal_running_does_not(kind, by):
    values = with_faults(kind)
    draft, rule = accepted(drafts_of(first_novelty(values), values))
    assert (draft["by"], draft["stands_out"], len(draft["matches"])) == (by, True, 1)
    assert abs(draft["stretch"][0] - STARTS[0]) <= 3
    assert faults_matched(rule, values, STARTS) == STARTS


@pytest.mark.parametrize("options", [{}, {"shape": False}])
def test_a_stuck_sensor_matches_when_it_next_sticks_at_another_level(options):
    values = 20 + noise(9000).cumsum() + noise(9000, 1)
    for start in (3000, 7000):
        values[start : start + 200] = values[start]
    assert abs(values[3000] - values[7000]) > 0.5
    _, rule = accepted(drafts_of(first_novelty(values, **options), values))
    assert faults_matched(rule, values, [3000, 7000]) == [3000, 7000]


@pytest.mark.parametrize("after", [30, 300])
def test_the_fleets_flutter_matches_later_in_the_cycle(after):
    feed = runpy.run_path(str(Path(__file__).parents[3] / "examples/fleet/feed.py"))
    values = feed["pressures"]()[:, 6].round(3)
    found = first_novelty(values, window=64)
    draft, rule = accepted(drafts_of(found, values, after=after))
    assert 2398 <= draft["stretch"][0] < draft["stretch"][1] <= 2450
    assert faults_matched(rule, values, [2400, 3600, 4800, 6000]) == [2400, 3600, 4800, 6000]
    for later in range(5, 60, 5):
        shifted = values[:2400].copy()
        shifted[1200 + later : 1248 + later] = values[3600:3648]
        assert faults_matched(rule, shifted, [1200 + later]) == [1200 + later]


def test_a_second_spike_gives_a_rule_that_shows_the_first_too():
    values = noise(2000)
    values[[1200, 1800]] += 9
    events = ss.Monitor([ss.NoveltyRule("odd")], shapes=True).extend("s", values)
    draft, _ = accepted(drafts_of(events[-2], values))
    assert (events[-2].onset, draft["matches"]) == (1800, [[1199, 1200], [1799, 1800]])
    assert not can_watch_for(events[-1])


def test_a_flag_that_falls_to_zero_gives_a_level():
    values = np.full(2000, 1e15)
    values[[1000, 1001, 1500]] = 0
    draft, rule = accepted(drafts_of(first_novelty(values), values))
    assert (draft["limit"], faults_matched(rule, values, [1000, 1500])) == (5e14, [1000, 1500])


def test_a_counter_is_matched_by_its_rate():
    rates = 5 + noise(4000)
    rates[[1800, 3000]] += 9
    values, times = rates.cumsum(), 1.7e9 + 10 * np.arange(4000.0)
    _, rule = accepted(drafts_of(first_novelty(values, times), values, times))
    assert (rule.transform, faults_matched(rule, values, [1800, 3000], times)) == (
        "rate",
        [1800, 3000],
    )


def test_a_fault_that_no_match_rule_can_tell_from_normal_is_said_to_be_so():
    flow = noise(2000)
    values = np.column_stack([flow, np.where(np.arange(2000) < 1800, flow, -flow)])
    values[:, 1] += noise(2000, 1) / 20
    draft, _ = accepted(drafts_of(first_novelty(values, channels=2), values))
    assert (draft["stands_out"], len(draft["matches"])) == (False, 1)


@pytest.mark.parametrize("settings", [Settings.checked(5, None, None), NO_GRID])
def test_a_template_is_on_the_monitors_grid_even_if_the_page_does_not_know_it(settings):
    values, times = with_faults("flutter").repeat(5), 1.7e9 + np.arange(60_000.0)
    drafts = drafts_of(first_novelty(values, times, 5), values, times, settings, 1000)
    draft, rule = accepted(drafts)
    assert drafts.watched.is_whole == bool(settings.step)
    assert draft["stretch"][1] - draft["stretch"][0] == 5 * (draft["points"] - 1)
    assert faults_matched(rule, values, STARTS, times, 5)[: 3 if settings.step else 1] == (
        STARTS if settings.step else STARTS[:1]
    )


def test_the_stretch_the_way_and_the_limit_can_be_chosen():
    values = with_faults("flutter")
    values[2000] = np.nan
    drafts = drafts_of(first_novelty(values), values)
    draft, rule = accepted(drafts, stretch=(2899.5, 2930), by="shape", limit=0.95)
    assert rule.to_dict()["template"] == values[2900:2931].tolist()
    found = ss.Monitor([rule]).extend("s", values[:2990])
    assert len(found) > 40
    assert draft["matches"][: len(found)] == [[each.start, each.end - 1] for each in found]
    assert "missing value" in drafts.draft(Choice("", (1990, 2010)))["problem"]
    assert "too short" in drafts.draft(Choice("", (100, 100)))["problem"]


@pytest.mark.parametrize("channels", [1, 3])
def test_without_the_series_a_thinned_shape_is_stretched_back(channels):
    phases = np.linspace(0, 1, 1000)[:, None] ** 2 * (20 + np.arange(channels))
    template = np.sin(phases).squeeze()
    values = np.concatenate([template[::-1], template, template[::-1]])
    [found] = ss.Monitor([ss.MatchRule("long", template, 0.99)], shapes=True).extend("s[1]", values)
    drafts = Drafts(found, Watched.of(found, None, NO_GRID))
    form = drafts.form(["long/again-1"])
    monitor = ss.Monitor([accepted(drafts)[1].replace(series=form["only"])])
    [again] = monitor.extend("s[1]", values) + monitor.extend("s1", values)
    assert (form["name"], again.series, again.start) == ("long/again-2", "s[1]", 1000)
    assert again.correlation > 0.9999


@pytest.mark.parametrize("values", [None, [None] * 4, [1.0, [2.0, 3.0]]])
def test_an_event_without_values_offers_no_rule(values):
    assert not can_watch_for(event(1, values=values))


def test_rules_come_back_from_their_toml():
    rule = ss.MatchRule(MARKUP + '"\\\n\x7f😀', [[1e-9, 2], [3e30, 4]], series=["a", "b*"])
    assert [rule_from_dict(table) for table in tomllib.loads(rules_toml([rule]))["rule"]] == [rule]
