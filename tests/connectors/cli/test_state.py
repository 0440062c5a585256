import pytest

import streamsim as ss
from streamsim_connectors.files.added_rules import rules_toml
from streamsim_connectors.files.locks import locked
from tests.connectors.cli.test_watch import ECG, PVC, RULE
from tests.support.command_line import run

HEADER, *ROWS = ECG.read_text().splitlines(True)
INSIDE_A_MATCH, JUST_AFTER_A_MATCH = 5700, 5732


@pytest.fixture
def watch(capfd, tmp_path):
    def watch_rows(rows, *arguments):
        (tmp_path / "in.csv").write_text(HEADER + "".join(rows))
        return run(capfd, "watch", tmp_path / "in.csv", "--state", tmp_path / "state", *arguments)

    return watch_rows


@pytest.mark.parametrize("timing", [(), ("--time", "none")])
@pytest.mark.parametrize("split", [INSIDE_A_MATCH, JUST_AFTER_A_MATCH])
@pytest.mark.parametrize("grown", [False, True])
@pytest.mark.slow
def test_several_runs_give_the_events_of_one(capfd, watch, split, grown, timing):
    rules = (*RULE, "--motif", 72, *timing)
    events = watch(ROWS[:split], *rules).events
    again = watch(ROWS[:split], *rules)
    assert again.events == []
    assert f"{split:,} points skipped" in again.err
    events += watch(ROWS[0 if grown else split :], *timing, "--flush").events
    assert events == run(capfd, "watch", ECG, *rules).events


def test_a_held_match_waits_and_says_so(watch):
    first = watch(ROWS[5000:JUST_AFTER_A_MATCH], *RULE)
    assert first.events == []
    assert "wait for the next run or --flush" in first.err
    assert [event["start"] for event in watch([], "--flush").events] == [658]
    assert watch([], "--flush").events == []


def test_an_edited_rule_reports_what_it_held(watch):
    watch(ROWS[5000:JUST_AFTER_A_MATCH], *RULE)
    edited = watch([], "--template", PVC, "--min-correlation", 0.99, "--motif", 8)
    assert [event["start"] for event in edited.events] == [658]
    assert "Rules changed: pvc" in edited.err
    assert "Rules added: motif" in edited.err
    assert watch([], "--flush").events == []


def test_an_added_rule_leaves_the_others_as_they_were(watch):
    watch(ROWS[5000:INSIDE_A_MATCH], *RULE)
    events = watch(ROWS[INSIDE_A_MATCH:5800], *RULE, "--motif", 512).events
    assert [event["start"] for event in events] == [658]


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ([*ROWS[6000:9000], "90,oops\n"], (), "'oops' is not a number"),
        (ROWS[:100], (), "--skip-old"),
        (ROWS[6000:9000], ("--step", "1s"), "keep the settings"),
    ],
    ids=["bad line", "older file", "another grid"],
)
def test_a_refused_run_leaves_the_state(watch, tmp_path, rows, arguments, message):
    watch(ROWS[5000:6000], *RULE)
    before = (tmp_path / "state").read_bytes()
    result = watch(rows, *RULE, *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert (tmp_path / "state").read_bytes() == before


def test_another_file_is_not_overwritten(watch, tmp_path):
    (tmp_path / "state").write_text("precious")
    assert "not a streamsim state file" in watch(ROWS[:9], *RULE).err
    assert (tmp_path / "state").read_text() == "precious"


def test_one_run_at_a_time(watch, tmp_path):
    with locked(tmp_path / "state"):
        assert "in use by another run" in watch(ROWS[:9], *RULE).err


@pytest.mark.parametrize("grid", [(), ("--step", "10ms")])
def test_one_wild_time_does_not_silence_the_next_file(capfd, watch, tmp_path, grid):
    rows = [*ROWS[:98], "99999,0.1\n", *ROWS[99:]]
    rules = ("--template", PVC, "--min-correlation", 0.8, *grid)
    first = watch(rows[:INSIDE_A_MATCH], *rules)
    assert "1 point: dropped for a time far from the rest" in first.err
    events = first.events + watch(rows[INSIDE_A_MATCH:], *rules, "--flush").events
    (tmp_path / "whole.csv").write_text(HEADER + "".join(rows))
    assert events
    assert events == run(capfd, "watch", tmp_path / "whole.csv", *rules).events


def test_refused_series_are_reported_and_the_limit_may_change(capfd, tmp_path):
    def watch_with(limit, start):
        rows = [f"{time},{name},{time % 7}\n" for time in range(start, start + 5) for name in "abc"]
        (tmp_path / "in.csv").write_text("time,series,value\n" + "".join(rows))
        rule = '[[rule]]\nname = "q"\nkind = "match"\ntemplate = [0, 5, 1, 9]'
        (tmp_path / "rules.toml").write_text(f"[monitor]\n{limit}\n{rule}")
        options = "--rules", tmp_path / "rules.toml", "--state", tmp_path / "state"
        return " ".join(run(capfd, "watch", tmp_path / "in.csv", *options).err.split())

    dropped = "points: dropped, with no room for new series such as"
    assert f"5 {dropped} c; max_series is 2" in watch_with("max_series = 2", 0)
    assert dropped not in watch_with("max_series = 3", 5)
    lower = watch_with('max_memory = "6kB"', 10)
    assert "max_memory is 5.9 KiB" in lower


@pytest.mark.parametrize(("false_rows", "starts"), [(1923, [658]), (5658, [])])
def test_a_new_counter_example_judges_the_held_match(watch, tmp_path, false_rows, starts):
    values = [float(row.split(",")[1]) for row in ROWS]
    rule = ss.MatchRule("pvc", values[5871:5943], min_correlation=0.95)
    (path := tmp_path / "rules.toml").write_text(rules_toml([rule]))
    assert watch(ROWS[5000:JUST_AFTER_A_MATCH], "--rules", path).events == []
    path.write_text(rules_toml([rule.replace(unless=[values[false_rows : false_rows + 72]])]))
    result = watch(ROWS[JUST_AFTER_A_MATCH:5800], "--rules", path)
    assert [event["start"] for event in result.events] == starts
    assert "Rules changed" not in result.err


@pytest.mark.parametrize(
    ("first", "then"),
    [
        ("--value a,b,anomaly", ""),
        ("--value a,b,anomaly --channels", "--channels"),
        ("--value X,a,b,anomaly --time none", ""),
    ],
)
def test_a_state_keeps_columns_that_would_now_be_left_out(capfd, tmp_path, first, then):
    path, results = tmp_path / "in.csv", []
    for count, options in ((20, first), (25, then)):
        rows = (f"{row / 4},{row % 3},{row % 5},0\n" for row in range(count))
        path.write_text("X,a,b,anomaly\n" + "".join(rows))
        results.append(
            run(capfd, "watch", path, "--novelty", "--state", tmp_path / "s", *options.split())
        )
    before, after = (int(result.err.split()[0]) for result in results)
    assert (results[1].status, 4 * after) == (0, before)
