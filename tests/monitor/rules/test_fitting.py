import numpy as np
import pandas as pd
import polars as pl
import pytest

import streamsim as ss
from streamsim.monitor.config import load_config
from streamsim.online.matching.sampled import Sampled, stretched


def surge(seconds, notch=0.0):
    """Two minutes of a shape, at any times."""
    bumps = np.exp(-(((seconds[:, None] - [40, 85, 62]) / [14, 9, 6]) ** 2))
    return bumps @ [1, -0.6, notch]


def history(spacing, notch=0.0):
    """Surges at 302 s and, with the notch, at 900 s."""
    times = np.arange(0, 1200, spacing)
    noise = np.random.default_rng(0).normal(0, 0.01, len(times))
    return surge(times - 302) + surge(times - 900, notch) + noise, times


def starts(monitor, values, times):
    return [event.start_time for event in monitor.extend("a", values, times) + monitor.flush()]


RULE = ss.MatchRule("surge", surge(np.arange(120.0)), spacing="1s")


@pytest.mark.parametrize(("count", "length"), [(120, 24), (50, 7), (7, 6)])
def test_averaging_is_that_of_a_grid(count, length):
    values = 1e9 + np.random.default_rng(0).normal(size=(count, 2))
    expected = (values - 1e9).repeat(length, axis=0).reshape(length, count, 2).mean(axis=1)
    np.testing.assert_allclose(stretched(values, length) - 1e9, expected, atol=3e-7)


@pytest.mark.parametrize(("spacing", "step"), [(1, 5), (1, 2.5), (0.25, 0.25), (7, 7)])
def test_a_grid_gets_the_template_at_its_own_step(spacing, step):
    monitor = ss.Monitor.restore(ss.Monitor([RULE], step=step).snapshot())
    cell = max(step, RULE.spacing)  # a start is known no better than the coarser of the two
    assert starts(monitor, *history(spacing)) == pytest.approx([302, 900], abs=cell)
    assert monitor.misfits() == []
    bare = ss.Monitor([RULE.replace(spacing=None)], step=step)
    assert len(bare.rules[0].template.values[0]) == 120


def test_giving_the_rule_again_keeps_its_state():
    monitor, (values, times) = ss.Monitor([RULE], step=5), history(1)
    monitor.extend("a", values[:360], times[:360])
    monitor.set_rules([RULE])
    assert len(starts(monitor, values[360:], times[360:])) == 2


def test_a_rule_that_learns_its_spacing_keeps_its_state():
    assert RULE.continues(RULE.replace(spacing=None))
    assert RULE.fitted(1.01) is RULE


@pytest.mark.parametrize("spacing", [None, 1, 5, 7])
def test_counter_examples_follow_the_template(spacing):
    notched = Sampled(surge(np.arange(0, 120, spacing or 1.0), 0.5), spacing)
    assert len(starts(ss.Monitor([RULE], step=5), *history(1, 0.5))) == 2
    assert starts(ss.Monitor([RULE.replace(unless=[notched])], step=5), *history(1, 0.5)) == [300]


def test_differences_grow_with_the_step():
    changes = np.diff(surge(np.arange(-1.0, 120)))
    rule = ss.MatchRule("surge", changes, spacing=1, transform="diff")
    events = ss.Monitor([rule], step=5).extend("a", *history(1))
    assert [event.scale for event in events] == pytest.approx([1, 1], abs=0.05)


def test_a_series_of_another_spacing_is_named():
    monitor = ss.Monitor([RULE])
    monitor.extend("fine", *history(1))
    assert monitor.misfits() == []
    values, times = history(5)
    with pytest.warns(UserWarning, match="every 1 s, but series 'coarse' every 5 s"):
        monitor.extend_frame(pd.DataFrame({"time": times, "coarse": values}))
    assert len(starts(ss.Monitor([RULE.fitted(5)]), values, times)) == 2


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_brings_its_spacing_and_names(library):
    values, times = history(1)
    columns = {"time": times.astype("datetime64[s]").astype("datetime64[ms]"), "x": values}
    frame = library.DataFrame(columns | {"y": np.roll(values, 20)})
    rule = ss.MatchRule("surge", frame[302:442])
    assert (rule.spacing, rule.channel_names) == (1, ("x", "y"))
    monitor = ss.Monitor([rule], step=5)
    assert len(monitor.extend_frame(frame[["time", "y", "x"]], channels=True)) == 2
    assert rule.replace(template=[0, 5, 1]).to_dict().keys() == {"name", "kind", "template"}
    monitor.add(rule.fitted(None, ["y", "x"]).replace(name="other"))
    with pytest.raises(ss.InputError, match="'other' has these channels in another order"):
        monitor.extend_frame(frame, channels=True)


@pytest.mark.parametrize(
    ("names", "first"),
    [("yx", [2, 1]), ("YX", [2, 1]), ("ab", [1, 2]), ("xz", [1, 2]), ("", [1, 2])],
)
def test_channels_go_by_name_and_else_by_position(names, first):
    window = np.array([[1, 2], [5, 0], [0, 3]])
    rule = ss.MatchRule("r", window, channel_names=["x", "y"], unless=[window + 1])
    fitted = rule.fitted(None, [*names]).to_dict()
    assert (fitted["template"][0], fitted["unless"][0][0]) == (first, [n + 1 for n in first])


def test_a_rules_file_takes_them_from_files_or_keys(tmp_path):
    (tmp_path / "a.csv").write_text("time,x,y\n0,1,2\n2,5,0\n4,0,3\n")
    (tmp_path / "b.csv").write_text("y,x\n1,2\n1,5\n3,0\n")
    rule = '[[rule]]\nname = "r"\nkind = "match"\nunless = ["b.csv"]\ntemplate = '
    inline = '[[1, 2], [5, 0], [0, 3]]\nspacing = "2s"\nchannel_names = ["x", "y"]'
    for template in ('"a.csv"', inline):
        (tmp_path / "rules.toml").write_text(rule + template)
        [read] = load_config(tmp_path / "rules.toml").rules
        assert (read.spacing, read.channel_names) == (2, ("x", "y"))
        assert read.unless[0].tolist() == [[2, 1], [5, 1], [0, 3]]


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ss.Monitor([RULE], step="1m"), "120 points would become 2"),
        (lambda: ss.Monitor([RULE], step="1ms"), "would become 120,000"),
        (lambda: RULE.replace(template=[1, -1] * 60, spacing=1).fitted(4), "averaged away"),
        (lambda: RULE.replace(spacing=0), "spacing must be"),
        (lambda: RULE.replace(channel_names=["x", "y"]), "2 channel_names for 1"),
        (
            lambda: ss.MatchRule("r", np.eye(2), channel_names=[*"xy"]).fitted(None, [*"yz"]),
            "has the channels x, y, but the series has y, z",
        ),
    ],
)
def test_what_cannot_be_right_is_refused(attempt, message):
    with pytest.raises(ss.InputError, match=message):
        attempt()
