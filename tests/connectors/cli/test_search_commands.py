import sys

import numpy as np
import pytest

from streamsim import search
from streamsim.formats.tables.templates import read_sampled
from streamsim.search.join import Join
from tests.oracles import search as oracle
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES, shared

ECG, PVC = EXAMPLES / "ecg.csv", EXAMPLES / "pvc.csv"
Q = np.array([1.0, 3, 2, 7, 4, 6, 0, 5])


@pytest.fixture
def table(tmp_path):
    def write(name, **columns):
        rows = np.column_stack(list(columns.values()))
        np.savetxt(tmp_path / name, rows, "%.17g", ",", header=",".join(columns), comments="")
        return tmp_path / name

    return write


def test_search_finds_what_watch_does(capfd):
    options = ECG, "--template", PVC, "--min-correlation", 0.95
    found, watched = run(capfd, "search", *options).events, run(capfd, "watch", *options).events
    assert [event["rank"] for event in found] == list(range(1, 85))
    for key in ("start", "end", "start_time", "end_time", "distance"):
        assert [e[key] for e in found] == [
            e[key] for e in sorted(watched, key=lambda e: e["distance"])
        ]


@pytest.mark.parametrize("raw", [[], ["--raw"]])
def test_search_ranks_across_series_or_over_channels(capfd, table, raw):
    x = oracle.troubled(1, 2, 300)
    file = table("x.csv", a=x[0], b=x[1])
    squares = [oracle.squared(Q, line, 8, not raw)[0][0] for line in x]
    expected = sorted(
        (costs[at], name, at)
        for name, costs in zip("ab", squares, strict=True)
        for at in oracle.greedy(costs, 10, 4)
    )[:10]
    found = run(capfd, "search", file, "--template", table("q.csv", value=Q), *raw).events
    assert [(e["series"], e["start"]) for e in found] == [match[1:] for match in expected]
    np.testing.assert_allclose([e["distance"] ** 2 for e in found], [m[0] for m in expected])
    both = table("both.csv", a=Q, b=Q[::-1])
    found = run(capfd, "search", file, "--template", both, "--channels", "-k", 3, *raw).events
    costs = oracle.squared(np.array([Q, Q[::-1]]), x, 8, not raw)[0][0]
    assert [event["start"] for event in found] == oracle.greedy(costs, 3, 4)


def test_no_match_spans_a_pause(capfd, table):
    times = np.arange(40) + 1e4 * (np.arange(40) >= 12)
    file = table("x.csv", time=times, value=np.r_[-Q, Q, -Q, Q, np.nan, -Q[1:]])
    template = table("q.csv", value=Q)
    result = run(capfd, "search", file, "--template", template, "--max-distance", 0.1)
    assert "skipping the windows around 1 missing value and 1 pause" in result.err
    (found,) = result.events
    assert (found["start"], found["start_time"], found["end_time"]) == (24, 10_024, 10_031)


def test_a_bump_is_not_found_in_a_constant_series(capfd, table):
    file, template = table("x.csv", value=np.ones(50)), table("q.csv", value=Q)
    assert run(capfd, "search", file, "--template", template) == (0, "", "0 matches in 1 series\n")


def test_saved_motifs_work_as_templates(capfd, table, tmp_path):
    x = oracle.troubled(2, 2, 400)
    x[:, 40:60] = x[:, 300:320] = 9 * np.hanning(20)
    file, folder = table("x.csv", a=x[0], b=x[1]), tmp_path / "shapes"
    command = "motifs", file, "--channels", "--window", 20, "--save", folder, "-k", 2
    first, _ = run(capfd, *command).events
    assert (first["neighbor"]["start"], first["start"], first["distance"]) == (40, 300, 0)
    np.testing.assert_array_equal(read_sampled(folder / "motif-1.csv").values, x[:, 40:60].T)
    watched = run(capfd, "watch", file, "--channels", "--template", folder / "motif-1.csv").events
    assert [event["start"] for event in watched] == [40, 300]
    (folder / "motif-2.csv").write_text("edited")
    assert "--force" in run(capfd, *command).err
    assert (folder / "motif-2.csv").read_text() == "edited"
    assert run(capfd, *command, "--force").status == 0
    assert read_sampled(folder / "motif-2.csv").values.shape == (20, 2)


def test_motifs_suggests_a_window_and_finds_the_odd_cycle(capfd, table):
    x = np.sin(np.arange(1500) * np.pi / 25) + 0.02 * oracle.troubled(2, 1, 1500)[0]
    x[700:710] = 2
    result = run(capfd, "motifs", table("x.csv", value=x), "-k", 0, "--discords", 1, "--raw")
    assert "--window 50, the series' main period" in result.err
    (discord,) = result.events
    assert discord["start"] < 710
    assert discord["end"] > 700
    noise = table("noise.csv", value=oracle.troubled(2, 1, 1500)[0])
    result = run(capfd, "motifs", noise, "--min-correlation", 0.9, "--occurrences", 2)
    assert ("no period" in result.err, result.events) == (True, [])


def test_motifs_finds_the_labelled_muscle_movements(capfd):
    labels = np.loadtxt(shared("motif/muscle_activation_labels.csv"), str, delimiter=",")[1:]
    options = "--window", 300, "--occurrences", 12, "-k", 2
    events = run(capfd, "motifs", shared("motif/muscle_activation.csv"), *options).events
    for rank, label in ((1, "recovery"), (2, "activation")):
        spans = [span for e in events if e["rank"] == rank for span in (e, e["neighbor"])]
        starts = np.unique([span["start"] for span in spans])
        labelled = labels[labels[:, 0] == label, 1].astype(int)
        assert (np.abs(starts[:, None] - labelled).min(axis=1) < 75).tolist() == [True] * 12


def test_with_no_window_motifs_lists_every_occurrence_or_in_a_table_a_few(capfd):
    command = "motifs", shared("motif/ecg-heartbeat-av.csv"), "-k", 2
    result = run(capfd, *command)
    assert [event["rank"] for event in result.events] == [1] * 18 + [2] * 5
    assert "2 motifs (51 points 19 times, 51 points 6 times)" in result.err
    assert run(capfd, *command, "--format", "table").out.count("motif-1") == 5


def test_a_motif_in_some_channels_is_named_saved_and_watched(capfd, table, tmp_path):
    a, b, c, d = oracle.troubled(2, 4, 400)
    b[300:320], d[300:320] = b[40:60], d[40:60]
    file = table("x.csv", time=np.arange(400) * 3, a=a, b=b, c=c, d=d)
    options = "--channels", "--window", "1m", "--subset", "auto", "-k", 1, "--save", tmp_path
    [event] = (result := run(capfd, "motifs", file, *options)).events
    assert "1 motif (20 points in b + d)" in result.err
    assert (event["start"], event["channels"], event["correlation"]) == (300, ["b", "d"], 1)
    options = "--channels", "--value", "d,b", "--template", tmp_path / "motif-1.csv"
    assert [event["start"] for event in run(capfd, "watch", file, *options).events] == [40, 300]


def test_a_consensus_is_listed_in_each_series_and_can_be_watched(capfd, table, tmp_path):
    x = oracle.troubled(2, 3, 300)
    for line, start in zip(x, (10, 200, 90), strict=True):
        line[start : start + 30] = np.sin(np.arange(30) ** 2 / 60)
    file = table("x.csv", a=x[0], b=x[1], c=x[2])
    found = run(capfd, "motifs", file, "--window", 30, "--consensus", "--save", tmp_path).events
    watched = run(capfd, "watch", file, "--template", tmp_path / "consensus-1.csv").events
    for events in (found, watched):
        assert {event["series"]: event["start"] for event in events} == {"a": 10, "b": 200, "c": 90}


def test_chains_snippets_and_discords_are_those_of_the_functions(capfd, table, tmp_path):
    x = oracle.troubled(1, 1, 500)[0]
    options = "--window", 24, "--chains", 1, "--snippets", 2, "--discords", 1, "--save", tmp_path
    events = run(capfd, "motifs", table("x.csv", value=x), *options).events
    [discord], [chain] = search.find_discords(x, 24, 1), search.find_chains(x, 24)
    snippets = search.find_snippets(x, 24)
    starts = [discord.start, *chain.starts, *(each.start for each in snippets)]
    assert [event["start"] for event in events] == starts
    assert events[-1]["details"] == {"share": snippets[1].share}
    for name, shape in {"discord-1": discord, "chain-1": chain, "snippet-2": snippets[1]}.items():
        np.testing.assert_array_equal(read_sampled(tmp_path / f"{name}.csv").values, shape.values)


@pytest.mark.parametrize(
    "command",
    [
        ("search", "--template", PVC),
        ("motifs", "--discords", 1, "--window", 72),
        ("motifs", "--window", "200:210"),
    ],
)
def test_tables_and_figures(capfd, tmp_path, command):
    pytest.importorskip("matplotlib")
    figure = tmp_path / "figure.png"
    result = run(capfd, *command, ECG, "--format", "table", "--plot", figure)
    assert result.out.split()[:5] == ["TIME", "SERIES", "RULE", "ROWS", "FOUND"]
    assert figure.read_bytes().startswith(b"\x89PNG")


def test_motifs_discords_and_their_figure_share_one_pass(capfd, table, tmp_path, monkeypatch):
    pytest.importorskip("matplotlib")
    sweep, sweeps = Join._least_keys, []
    monkeypatch.setattr(Join, "_least_keys", lambda join: sweeps.append(1) or sweep(join))
    file = table("x.csv", value=oracle.troubled(1, 1, 300)[0])
    options = "--window", 20, "--discords", 1, "--plot", tmp_path / "figure.png"
    assert (len(run(capfd, "motifs", file, *options).events), len(sweeps)) == (4, 1)


def test_a_consensus_of_series_with_different_spacings_is_refused(capfd, tmp_path):
    rows = (f"{at * step},every{step},{at % 7}\n" for step in (1, 5) for at in range(100))
    (file := tmp_path / "x.csv").write_text("time,series,value\n" + "".join(rows))
    result = run(capfd, "motifs", file, "--consensus", "--window", "20s")
    assert (result.status, "'every5' has a point every 5 s, not 1 s" in result.err) == (2, True)


@pytest.mark.parametrize("command", ["search", "symbols", "motifs", "motifs --consensus"])
def test_figures_show_a_files_dates(capfd, tmp_path, table, command):
    pytest.importorskip("matplotlib")
    rows = np.r_[0:400, 405:700, 5000:5300]  # with a hole and a pause
    file = table("x.csv", time=1.7e9 + 60 * rows, a=np.sin(rows / 9), b=np.cos(rows / 9))
    options = {"search": ["--template", table("q.csv", value=Q)], "symbols": ["--value", "a"]}
    options["motifs"] = ["--value", "a", "--window", 20]
    options = options.get(command, ["--window", 20])
    assert run(capfd, *command.split(), file, *options, "--plot", tmp_path / "a.svg").status == 0
    assert "2023-Nov" in (tmp_path / "a.svg").read_text()


def test_a_plain_install_says_how_to_get_plots(capfd, monkeypatch):
    monkeypatch.delitem(sys.modules, "streamsim.plot", raising=False)
    monkeypatch.delitem(vars(sys.modules["streamsim"]), "plot", raising=False)
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    result = run(capfd, "motifs", PVC, "--plot", "figure.png")
    assert (result.status, "streamsim[plot]" in result.err) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("search", PVC, "--template", ECG), "has 36,000 points, but"),
        (("search", ECG, "--template", PVC, "--raw", "--min-correlation", 0.9), "neither --raw"),
        (("search", ECG, "--template", PVC, "--min-correlation", 95), "from -1 to 1, not 95"),
        (("search", ECG, "--template", PVC, "--only", "x"), "has no series"),
        (
            ("search", ECG, "--template", PVC, "--time", "none", "--value", "1,2", "--channels"),
            "1 channel, but",
        ),
        (("motifs", PVC, "--window", "30:10"), "(shortest, longest)"),
        (("motifs", PVC, "--window", "long"), "--window must be a duration"),
        (("motifs", PVC, "--window", "10:20", "--chains", 1), "one --window"),
        (("motifs", PVC, "--consensus"), "at least 2 series"),
        (("motifs", PVC, "--consensus", "--discords", 1), "no other search"),
        (("motifs", PVC, "--snippets", 2, "--min-correlation", 0.9), "only to motifs"),
        (("motifs", PVC, "--window", 40), "72 points, too few for 2 windows of 40"),
    ],
)
def test_errors(capfd, arguments, message):
    result = run(capfd, *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_a_constant_has_no_likeness_and_no_discord(capfd, table):
    constant, shaped = table("flat.csv", value=np.ones(40)), table("x.csv", value=np.tile(Q, 20))
    assert run(capfd, "search", shaped, "--template", constant).events == []
    assert run(capfd, "search", constant, "--template", constant).events[0]["distance"] == 0
    assert run(capfd, "motifs", constant, "--window", 8, "--discords", 1).events == []
