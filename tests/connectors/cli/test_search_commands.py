import sys

import numpy as np
import pytest

from streamsim.formats.tables import read_template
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
    np.testing.assert_array_equal(read_template(folder / "motif-1.csv"), x[:, 40:60].T)
    watched = run(capfd, "watch", file, "--channels", "--template", folder / "motif-1.csv").events
    assert [event["start"] for event in watched] == [40, 300]
    (folder / "motif-2.csv").write_text("edited")
    assert "--force" in run(capfd, *command).err
    assert (folder / "motif-2.csv").read_text() == "edited"
    assert run(capfd, *command, "--force").status == 0
    assert read_template(folder / "motif-2.csv").shape == (20, 2)


def test_motifs_suggests_a_window_and_finds_the_odd_cycle(capfd, table):
    x = np.sin(np.arange(1500) * np.pi / 25) + 0.02 * oracle.troubled(2, 1, 1500)[0]
    x[700:710] = 2
    result = run(capfd, "motifs", table("x.csv", value=x), "-k", 0, "--discords", 1)
    assert "--window 50, the series' main period" in result.err
    (discord,) = result.events
    assert discord["start"] < 710
    assert discord["end"] > 700
    noise = table("noise.csv", value=oracle.troubled(2, 1, 1500)[0])
    result = run(capfd, "motifs", noise, "--min-correlation", 0.9)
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


@pytest.mark.parametrize("command", [("search", "--template", PVC), ("motifs", "--discords", 1)])
def test_tables_and_figures(capfd, tmp_path, command):
    pytest.importorskip("matplotlib")
    figure = tmp_path / "figure.png"
    result = run(capfd, *command, ECG, "--format", "table", "--plot", figure)
    assert result.out.split()[:5] == ["TIME", "SERIES", "RULE", "ROWS", "FOUND"]
    assert figure.read_bytes().startswith(b"\x89PNG")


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
