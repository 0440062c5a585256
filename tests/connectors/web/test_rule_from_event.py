import tomllib

import msgspec
import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.rules.registry import rule_from_dict
from streamsim_connectors.files.added_rules import rules_toml
from streamsim_connectors.web.rule_from_event import NewRule, suggest
from tests.support.live import MARKUP, event, noise


def accepted(form, **changes):
    """The rule that the page asks for when nothing in its form is changed."""
    limit = "min_correlation" if form["by"] == "shape" else "max_distance"
    fields = {key: form[key] for key in ("name", "values", "length", limit)}
    return msgspec.convert(fields | changes, NewRule).rule()


@pytest.mark.parametrize("incident", ["spike", "dip", "step", "stall", "flutter"])
def test_a_repeat_of_a_novelty_matches_and_normal_running_does_not(incident):
    values, starts = np.sin(np.arange(12_000) * np.pi / 30) + noise(12_000), [3000, 6000, 9000]
    for start in starts:
        window = values[start : start + 120]
        window[:] = {
            "spike": window + 5 * (np.arange(120) == 0),
            "dip": window - 3 * (np.arange(120) < 3),
            "step": window + 4,
            "stall": window[0],
            "flutter": np.sin(np.arange(120) * np.pi / 7) + noise(120, start),
        }[incident]
    first, *_ = ss.Monitor([ss.NoveltyRule("odd")], shapes=True).extend("s", values)
    matches = ss.Monitor([accepted(suggest(first, []))]).extend("s", values)
    assert [match.end // 200 * 200 for match in matches] == starts


@pytest.mark.parametrize("case", ["counter", "no shape", "second spike", "relation"])
def test_a_novelty_that_no_match_rule_could_tell_from_normal_offers_none(case):
    values, options = noise(2000), {"shape": case != "no shape"}
    if case == "relation":
        flipped = np.where(np.arange(2000) < 1800, values, -values)
        values, options = np.column_stack([values, flipped + noise(2000, 1) / 20]), {"channels": 2}
    else:
        values[[1200, 1800] if case == "second spike" else 1800] += 9
        values = (values + 5).cumsum() if case == "counter" else values
    events = ss.Monitor([ss.NoveltyRule("odd", **options)], shapes=True).extend("s", values)
    late = [event for event in events if event.end > 1800]
    assert late[0].kind == "novelty"
    assert [suggest(event, []) for event in late] == [None] * len(late)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_thinned_shape_is_stretched_back(channels):
    phases = np.linspace(0, 1, 1000)[:, None] ** 2 * (20 + np.arange(channels))
    template = np.sin(phases).squeeze()
    values = np.concatenate([template[::-1], template, template[::-1]])
    [found] = ss.Monitor([ss.MatchRule("long", template, 0.99)], shapes=True).extend("s[1]", values)
    form = suggest(found, ["long/again-1"])
    assert len(form["values"]) == 256
    monitor = ss.Monitor([accepted(form, series=form["only"])])
    [again] = monitor.extend("s[1]", values) + monitor.extend("s1", values)
    assert (again.rule, again.series, again.start, again.end) == (
        "long/again-2",
        "s[1]",
        1000,
        2000,
    )
    assert again.correlation > 0.9999


@pytest.mark.parametrize("values", [None, [1.0, None, 2.0, 3.0], [1.0, [2.0, 3.0]], [1.0] * 9])
def test_an_event_without_a_whole_shape_offers_no_rule(values):
    assert suggest(event(1, values=values), []) is None


def test_rules_come_back_from_their_toml():
    rule = ss.MatchRule(MARKUP + '"\\\n\x7f😀', [[1e-9, 2], [3e30, 4]], series=["a", "b*"])
    assert [rule_from_dict(table) for table in tomllib.loads(rules_toml([rule]))["rule"]] == [rule]
