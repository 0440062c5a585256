from datetime import datetime, timedelta

import numpy as np
import pytest

import streamsim as ss
from streamsim_connectors.backtest.labels import Label, load_flagged
from streamsim_connectors.files import ReadOptions
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES, shared
from tests.support.streams import noise

BUMP = 12 * np.sin(np.arange(40) / 4) * np.hanning(40)
STARTS = [500, 1200, 2000, 2600]
FIRST = datetime(2024, 3, 13)


def minute(row, pattern="%Y-%m-%d %H:%M:%S"):
    return (FIRST + timedelta(minutes=row)).strftime(pattern)


def write(path, *lines):
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def values():
    values = noise(2881)
    for start in STARTS:
        values[start : start + 40] += BUMP
    return values


@pytest.fixture
def history(tmp_path, values):
    """Two days at a point a minute, and the option that names its template."""
    rows = (f"{minute(row)},{value}" for row, value in enumerate(values))
    template = write(tmp_path / "bump.csv", "value", *map(str, BUMP))
    return write(tmp_path / "history.csv", "time,value", *rows), "--template", template


def backtest(capfd, *arguments):
    return run(capfd, "backtest", *arguments, "--format", "json").events


def flagged(rows, flag):
    [row] = [row for row in rows if row.get(flag)]
    return row


def test_every_row_counts_what_a_monitor_reports(capfd, history, values):
    rows = backtest(capfd, *history, "--novelty", "--motif", 40)
    rules = {
        "bump": ss.MatchRule("r", BUMP),
        "novelty": ss.NoveltyRule("r"),
        "motif": ss.MotifRule("r", 40),
    }
    assert len(rows) >= 15
    assert [row["rule"] for row in rows if row.get("current")] == ["bump", "motif", "novelty"]
    for row in rows:
        monitor = ss.Monitor([rules[row["rule"]].replace(**{row["option"]: row["threshold"]})])
        events = (
            monitor.extend("s", values, list(map(minute, range(len(values))))) + monitor.flush()
        )
        assert row["events"] == sum(event.kind != "resolved" for event in events)
        assert row["per_day"] == row["events"] / 2


def test_the_suggestion_finds_each_occurrence_and_no_more(capfd, history):
    assert flagged(backtest(capfd, *history), "suggested")["events"] == len(STARTS)


def test_nothing_is_suggested_for_an_absent_shape(capfd, tmp_path, history):
    quiet = write(tmp_path / "quiet.csv", "value", *map(str, noise(3000)))
    printed = run(capfd, "backtest", quiet, *history[1:]).out
    assert "No threshold to suggest" in printed
    assert "per 10,000 points" in printed


def test_a_raw_rule_is_tried_at_other_distances(capfd, tmp_path, history):
    lines = ["[[rule]]", 'name = "raw"', 'kind = "match"', 'template = "bump.csv"']
    rules = write(tmp_path / "rules.toml", *lines, "normalize = false", "max_distance = 8")
    rows = backtest(capfd, history[0], "--rules", rules)
    assert {row["option"] for row in rows} == {"max_distance"}
    assert (rows[0]["events"], flagged(rows, "suggested")["events"]) == (0, 4)


@pytest.mark.parametrize(
    ("method", "option", "default"),
    [
        ("dtw", "min_correlation", 0.96),
        ("bop", "min_correlation", 0.8),
        ("envelope", "min_fraction", 0.85),
    ],
)
def test_each_method_is_tried_around_its_own_default(
    capfd, tmp_path, history, method, option, default
):
    lines = ["[[rule]]", 'name = "r"', 'kind = "match"', 'template = "bump.csv"']
    rules = write(tmp_path / "rules.toml", *lines, f'method = "{method}"')
    current = flagged(backtest(capfd, history[0], "--rules", rules), "current")
    assert (current["option"], current["threshold"]) == (option, default)


LABELLED = [510, 1210, 2010, 100, 150]  # three of the four bumps, and two places with none


@pytest.mark.parametrize(
    "lines",
    [
        ["row", *map(str, LABELLED)],
        ["time", *map(minute, LABELLED)],
        ["start,end,note", *(f"{minute(row)},{minute(row + 5)},leak" for row in LABELLED)],
        [
            "Outages",
            "",
            "From;To",
            *(f"{minute(r, '%d.%m.%Y %H:%M')};{minute(r + 5, '%d.%m.%Y %H:%M')}" for r in LABELLED),
        ],
        [
            "series,rule,start_row,end_row",
            "value,other,2610,2611",
            *(f"value,bump,{row},{row + 5}" for row in LABELLED),
        ],
        ["time", *map(minute, [*LABELLED, 9000])],
    ],
)
def test_precision_and_recall(capfd, tmp_path, history, lines):
    rows = backtest(capfd, *history, "--labels", write(tmp_path / "labels.csv", *lines))
    current = flagged(rows, "current")
    assert (current["precision"], current["recall"]) == (3 / 4, 3 / 5)


@pytest.mark.parametrize(
    "lines",
    [
        ["date", "2024-03-13"],
        ["date", "13.03.2024"],
        ["date", "20240313"],
        ["started_at,ended_at", "2024-03-13,2024-03-13"],
        ["start,end", "2024-03-12,2024-03-14 00:00"],
    ],
)
def test_a_date_alone_is_the_whole_day(capfd, tmp_path, history, lines):
    rows = backtest(capfd, *history, "--labels", write(tmp_path / "labels.csv", *lines))
    current = flagged(rows, "current")
    assert (current["precision"], current["recall"]) == (2 / 4, 1)


def test_a_history_shorter_than_the_warm_up_is_pointed_out(capfd, tmp_path):
    short = write(tmp_path / "short.csv", "value", *map(str, noise(256)))
    assert "1 series ended within novelty's warm-up of 256" in run(capfd, "backtest", short).err


def test_a_wrong_label_column_is_named_as_such(capfd, history):
    assert "--label-column 'bad'" in run(capfd, "backtest", *history, "--label-column", "bad").err


@pytest.mark.parametrize(("tolerance", "recall"), [(10, 0), (11, 1)])
def test_tolerance_counts_samples(capfd, tmp_path, history, tolerance, recall):
    labels = write(tmp_path / "labels.csv", "row", "550")
    rows = backtest(capfd, *history, "--labels", labels, "--tolerance", tolerance)
    assert flagged(rows, "current")["recall"] == recall


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["when", "5"], "need a header with start and end"),
        (["start,over", f"{minute(5)},{minute(9)}"], "need a header with start and end"),
        (["start,end", f"{minute(5)},{minute(9)}", f"{minute(20)},"], "3: the label has no end"),
        (["row"], "found no labels"),
        (["row", "5", "99999"], "line 3: rows of this series are whole numbers from 0 to 2880"),
        (["start,end", f"{minute(9)},{minute(5)}"], "line 2: the label needs a start"),
        (["time", minute(5), minute(6), "soon", minute(7)], "line 4: 'soon' is not a time"),
        (["series,row", "pump,5"], "no series 'pump'"),
        (["time", "500"], "no label lies within the history"),
    ],
)
def test_bad_labels_are_explained(capfd, tmp_path, history, lines, message):
    result = run(capfd, "backtest", *history, "--labels", write(tmp_path / "labels.csv", *lines))
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_label_column_is_not_watched_and_each_run_is_a_label(capfd, tmp_path):
    lines = ["time,sensor,flow,fault"]
    for seed, (name, faults) in enumerate({"a": (700, 701, 1500), "b": (900,)}.items()):
        values = noise(2000, seed)
        values[faults[0]] = 30
        lines += [
            f"{minute(row)},{name},{value},{int(row in faults)}" for row, value in enumerate(values)
        ]
    rows = backtest(capfd, write(tmp_path / "plant.csv", *lines), "--label-column", "fault")
    current = flagged(rows, "current")
    assert (current["rule"], current["events"], current["precision"]) == ("novelty", 2, 1)
    assert current["recall"] == 2 / 3


def test_a_label_column_does_not_repeat_warnings(tmp_path, caplog):
    path = write(tmp_path / "plant.csv", "time,flow,fault", "0,1,0", ",2,0", "2,3,1", "3,4,0")
    history, _, labels = load_flagged(str(path), "fault", ReadOptions())
    assert (history["flow"].values.tolist(), labels) == ([1, 3, 4], [Label("flow", 2, 2)])
    assert caplog.text.count("the row has no time") == 1


def test_suggestions_for_the_demo_find_its_premature_beats(capfd, tmp_path):
    beats = shared("ecg/demo_beats.csv").read_text().split()
    labels = write(tmp_path / "labels.csv", "row,symbol", *(b for b in beats if b.endswith("V")))
    demo = EXAMPLES / "ecg.csv", "--template", EXAMPLES / "pvc.csv"
    blind = flagged(backtest(capfd, *demo), "suggested")["threshold"]
    rows = backtest(capfd, *demo, "--min-correlation", blind, "--labels", labels)
    for row in (flagged(rows, "current"), flagged(rows, "suggested")):
        assert min(row["precision"], row["recall"]) > 0.9
