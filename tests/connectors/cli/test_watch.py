import csv
import gzip
import json
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

import streamsim as ss
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES, ROOT, shared

ECG = EXAMPLES / "ecg.csv"
PVC = ROOT / "tests/support/pvc.csv"  # with no times, since these tests make up their own
RULE = ("--template", PVC, "--min-correlation", 0.95)
VALUES = np.loadtxt(ECG, delimiter=",", skiprows=1)[5000:9000, 1].tolist()
SHAPE = np.loadtxt(PVC, skiprows=1)
TIMES = [datetime(2024, 1, 12, 23, 59, tzinfo=UTC) + timedelta(seconds=i / 8) for i in range(4000)]


def lines(header, row, order=1):
    return header + "".join(row(t, v) for t, v in list(zip(TIMES, VALUES, strict=True))[::order])


def iso_row(time, value):
    return f"{time.isoformat()},{value}\n"


def watch(capfd, tmp_path, text, *arguments):
    path = tmp_path / "in.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run(capfd, "watch", path, *arguments)


def from_python(rules, series, values, times=None):
    monitor = ss.Monitor(rules)
    events = monitor.extend(series, values, times) + monitor.flush()
    assert events
    return [json.loads(event.to_json()) for event in events]


def test_the_example_finds_84_matches(capfd):
    result = run(capfd, "watch", ECG, *RULE)
    assert len(result.events) == 84
    assert result.err.startswith("36,000 points, 1 series, 84 events")


def test_every_match_in_the_example_is_a_labelled_pvc(capfd):
    with shared("ecg/demo_beats.csv").open() as file:
        beats = np.array([int(row[0]) for row in csv.reader(file) if row[-1] == "V"])
    starts = [event["start"] for event in run(capfd, "watch", ECG, *RULE).events]
    assert len(starts) == 84
    assert all(np.abs(beats - (start + 24)).min() <= 12 for start in starts)


FORMS = {
    "iso": lines("time,value\n", iso_row),
    "gzip": gzip.compress(lines("time,value\n", iso_row).encode()),
    "newest first": lines("time,value\n", iso_row, -1),
    "out of order": "time,value\n"
    + "".join(sorted(lines("", iso_row).splitlines(True), key=lambda s: s[::-1])),
    "epoch seconds": lines("ts,value\n", lambda t, v: f"{t.timestamp()},{v}\n"),
    "epoch ms": lines("ts,value\n", lambda t, v: f"{t.timestamp() * 1000:.0f},{v}\n"),
    "german": lines(
        "\ufeffExport Pumpe 7\r\n\r\nZEIT;VALUE\r\n",
        lambda t, v: f"{t:%d.%m.%Y %H:%M:%S,%f};{str(v).replace('.', ',')}\r\n;\r\n",
    ),
    "json": lines("", lambda t, v: json.dumps({"time": t.isoformat(), "value": v}) + "\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_give_the_events_of_the_python_interface(capfd, tmp_path, form):
    rules = [ss.MatchRule("pvc", SHAPE, min_correlation=0.95)]
    expected = from_python(rules, "value", VALUES, TIMES)
    assert watch(capfd, tmp_path, FORMS[form], *RULE).events == expected


def test_long_and_wide_forms_agree(capfd, tmp_path):
    long = lines("time,bed,value\n", lambda t, v: f"{t},a,{v}\n{t},b,{2 * v}\n")
    wide = lines("time,a,b\n", lambda t, v: f"{t},{v},{2 * v}\n")
    events = watch(capfd, tmp_path, long, *RULE).events
    assert {event["series"] for event in events} == {"a", "b"}
    assert watch(capfd, tmp_path, wide, *RULE).events == events


def test_channels(capfd, tmp_path):
    text = lines("x,y\n", lambda t, v: f"{v},{v * v}\n")
    (tmp_path / "both.csv").write_text("x,y\n" + "".join(f"{v},{v * v}\n" for v in SHAPE))
    rule = ("--template", tmp_path / "both.csv")
    shape, values = (np.column_stack([a, np.square(a)]) for a in (SHAPE, VALUES))
    expected = from_python([ss.MatchRule("both", shape)], "value", values)
    assert watch(capfd, tmp_path, text, *rule, "--channels").events == expected
    assert "--channels" in watch(capfd, tmp_path, text, *rule).err
    motif = watch(capfd, tmp_path, text, "--motif", 72, "--channels", "--template", PVC)
    assert motif.events == from_python([ss.MotifRule("motif", 72, channels=2)], "value", values)
    assert "Rule pvc saw nothing: it takes 1 channel, and the series have 2" in motif.err


def test_rules_file_and_motif(capfd, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text(f'[[rule]]\nname = "beat"\nkind = "match"\ntemplate = "{PVC}"\n')
    expected = [ss.MatchRule("beat", SHAPE), ss.MotifRule("motif", window=72)]
    result = watch(capfd, tmp_path, FORMS["iso"], "--rules", rules, "--motif", 72)
    assert result.events == from_python(expected, "value", VALUES, TIMES)
    assert {event["kind"] for event in result.events} == {"match", "motif"}


def test_durations_follow_the_step_in_force(capfd, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[monitor]\nstep = 1\n[[rule]]\nname = "motif"\nkind = "motif"\nwindow = "9s"')
    found = [
        watch(capfd, tmp_path, FORMS["iso"], "--step", "125ms", *rule).events
        for rule in (("--motif", 72), ("--motif", "9s"), ("--rules", rules))
    ]
    assert found[0] == found[1] == found[2] != []


@pytest.mark.parametrize("channels", [1, 2])
def test_novelty(capfd, tmp_path, channels):
    values = np.random.default_rng(0).standard_normal((2300, channels))
    values[1500:] += 20
    header = ",".join(["x", "y"][:channels]) + "\n"
    text = header + "".join(",".join(map(repr, row)) + "\n" for row in values.tolist())
    rules = [ss.NoveltyRule("novelty", channel_names=["x", "y"] if channels > 1 else None)]
    expected = from_python(rules, "x" if channels == 1 else "value", values)
    result = watch(capfd, tmp_path, text, "--novelty", "--channels")
    assert result.events == expected
    assert [event["kind"] for event in expected] == ["novelty", "resolved"]
    assert "1 event (novelty 1)" in result.err


def test_novelty_names_a_formats_channels(capfd, tmp_path):
    rules = tmp_path / "format.toml"
    rules.write_text('[kafka]\ninput = "in"\n[kafka.format]\nseries = "id"\nchannels = ["x", "y"]')
    values = np.random.default_rng(0).standard_normal((600, 2))
    values[590:, 1] += 40
    text = "".join(f'{{"id": "a", "x": {x}, "y": {y}}}\n' for x, y in values.tolist())
    [page] = watch(capfd, tmp_path, text, "--novelty", "--input-format", rules).events
    assert page["channels"] == ["y"]


def test_a_removed_rule_ends_its_open_incident(capfd, tmp_path):
    text = "value\n" + "".join(f"{value}\n" for value in [*np.sin(np.arange(500)), 40])
    [page] = watch(capfd, tmp_path, text, "--novelty", "--state", tmp_path / "state").events
    [end] = watch(capfd, tmp_path, text, "--motif", 400, "--state", tmp_path / "state").events
    assert (end["change"], end["incident"]) == ("unwatched", page["incident"])


def test_the_table_keeps_names_as_text(capfd, tmp_path):
    text = lines("time,bed,value\n", lambda t, v: f"{t},\x1b[2J[red]a,{v}\n")
    result = watch(capfd, tmp_path, text, *RULE, "--format", "table")
    header, first, *_ = result.out.splitlines()
    assert header.split() == ["TIME", "SERIES", "RULE", "ROWS", "FOUND"]
    assert first.startswith("2024-01-13 00:00:22.250Z  \\x1b[2J[red]a  pvc   658:730")
    assert "\x1b" not in result.out + result.err


def test_the_summary_says_what_was_left_out(capfd, tmp_path):
    text = "time,value,label\n2,1,0\n\n1,,0\n3,2,0\n"
    err = watch(capfd, tmp_path, text, *RULE).err
    for said in ("not read = label", "1 empty row", "sorted by time", "1 missing value"):
        assert said in err
    assert watch(capfd, tmp_path, text, *RULE, "--quiet").err == ""


def test_a_rule_that_sees_no_series_is_pointed_out(capfd, tmp_path):
    rules = tmp_path / "rules.toml"
    rules.write_text('[[rule]]\nname = "r"\nkind = "motif"\nwindow = 8\nseries = "bed-*"\n')
    result = watch(capfd, tmp_path, "1\n2\n", "--rules", rules, "--quiet")
    assert result.err == "Rule r watches bed-*, which is none of value\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((ECG,), "nothing to watch for"),
        (("absent.csv", *RULE), "absent.csv: No such file"),
        ((EXAMPLES, *RULE), "Is a directory"),
        ((ECG, "--template", "absent.csv"), "absent.csv: No such file"),
        ((ECG, "--template", PVC, "--min-correlation", 95), "95"),
        ((ECG, "--min-correlation", 0.9), "applies to --template and --motif"),
        ((ECG, *RULE, "--step", "soon"), "soon"),
        ((ECG, *RULE, "--state", "absent/state"), "cannot be written"),
    ],
)
def test_faults_are_one_line(capfd, arguments, message):
    result = run(capfd, "watch", *arguments)
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
