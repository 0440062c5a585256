import numpy as np
import pandas as pd
import pytest

import streamsim as ss
from streamsim.search import PatternMatrix
from tests.oracles import symbolic as oracles
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES
from tests.support.symbolic_data import waves

ECG = EXAMPLES / "ecg.csv"


@pytest.fixture
def fleet(tmp_path):
    series, labels = waves(0, each=3)
    named = {
        f"{label} $\\{n}$\x1b": x for n, (label, x) in enumerate(zip(labels, series, strict=True))
    }
    named["stub"] = np.arange(5.0)
    rows = [(name, value) for name, x in named.items() for value in x]
    pd.DataFrame(rows, columns=["series", "value"]).to_csv(tmp_path / "fleet.csv", index=False)
    return tmp_path / "fleet.csv"


@pytest.mark.parametrize("options", [("-k", 3), ("--groups", 3, "--method", "kmeans")])
def test_cluster_groups_a_file_and_reports_what_it_left_out(capsys, fleet, options):
    result = run(capsys, "cluster", fleet, *options)
    *grouped, stub = result.events
    kinds = [record["series"].split()[0] for record in grouped]
    assert oracles.same_partition(kinds, [record["group"] for record in grouped])
    assert [record["nearest"].split()[0] for record in grouped] == kinds
    assert stub == {"series": "stub", "group": None}
    assert "1 left out" in result.err


@pytest.mark.filterwarnings("error")
def test_cluster_shows_names_as_text(capsys, fleet, tmp_path):
    pytest.importorskip("matplotlib")
    result = run(capsys, "cluster", fleet, "--format", "table", "--plot", tmp_path / "tree.png")
    assert "sine $\\0$\\x1b" in result.out
    assert (tmp_path / "tree.png").read_bytes().startswith(b"\x89PNG")


def test_cluster_splits_one_series(capsys):
    assert "--split" in run(capsys, "cluster", ECG).err
    records = run(capsys, "cluster", ECG, "--split", 10_000).events
    assert sorted(record["series"] for record in records)[-1] == "value[30000:36000]"
    records = run(capsys, "cluster", ECG, "--split", 11_000).events
    assert sorted(record["series"] for record in records)[-1] == "value[22000:36000]"


@pytest.mark.parametrize(("method", "form"), [("fabba", ss.FABBA), ("abba", ss.ABBA)])
def test_symbols_prints_the_string_its_ratio_and_its_error(capsys, method, form):
    (record,) = run(capsys, "symbols", ECG, "--method", method, "--tol", 0.3).events
    x, model = pd.read_csv(ECG)["value"].to_numpy(), form(0.3)
    string = model.fit_transform(x)
    assert record["symbols"] == string
    stored = len(string) + 2 * len(set(string)) + 1 + 3 * (len(record["anchors"]) - 2)
    assert record["compression_ratio"] == len(x) / stored
    rebuilt = oracles.drawn(record["symbols"], record["alphabet"], record["anchors"])
    assert record["rmse"] == pytest.approx(np.mean((rebuilt - x) ** 2) ** 0.5)
    assert record["rmse"] < 0.6**0.5 * x.std()
    assert 0 < record["piece_rmse"] < 0.3**0.5 * x.std()


def test_symbols_names_a_series_that_it_leaves_out(capsys, fleet):
    result = run(capsys, "symbols", fleet, "--method", "sax", "--window", 9)
    assert len(result.events) == 9
    assert "'stub': it has 5 points" in result.err


def test_symbols_prints_sax_words(capsys, tmp_path):
    path = tmp_path / "steps.csv"
    path.write_text(
        "value\n" + "\n".join(["1", "1", "5", "5", "9", "nan", "9", "9", "5", "5", "1", "1", "1"])
    )
    options = "--method", "sax", "--window", 4, "--word-length", 2, "--alphabet", 2
    (record,) = run(capsys, "symbols", path, *options).events
    assert (record["symbols"], record["missing"]) == ("ab - ba ba", 1)
    assert 0 < record["rmse"] < 1.5
    assert (
        "13 points (1 missing)" in run(capsys, "symbols", path, *options, "--format", "table").out
    )


@pytest.mark.parametrize("method", ["fabba", "sax"])
def test_symbols_plots(capsys, tmp_path, method):
    pytest.importorskip("matplotlib")
    run(capsys, "symbols", EXAMPLES / "pvc.csv", "--method", method, "--plot", tmp_path / "a.svg")
    assert "from its symbols" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("symbols", "--window", 9), "--window goes with --method sax"),
        (("symbols", "--method", "sax", "--window", 9, "--only", "stub"), "it has 5 points"),
        (("symbols", "--only", "nobody"), "no series"),
        (("cluster", "-k", 12), "too few for 12 groups"),
        (("cluster", "--alphabet", 40), "alphabet"),
    ],
)
def test_misuse_is_one_line(capsys, fleet, arguments, message):
    result = run(capsys, arguments[0], fleet, *arguments[1:])
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_watch_takes_both_methods_from_a_rules_file(capsys, tmp_path):
    rule = '[[rule]]\nname = "{0}"\nkind = "match"\nmethod = "{0}"\ntemplate = "{1}"\n{2}\n'
    pvc = (EXAMPLES / "pvc.csv").as_posix()
    rules = rule.format("bop", pvc, "word_length = 5") + rule.format("abba", pvc, "max_edits = 1")
    (tmp_path / "rules.toml").write_text(rules)
    events = run(capsys, "watch", ECG, "--rules", tmp_path / "rules.toml").events
    assert {e["rule"] for e in events if abs(e["start"] - 5658) < 3 and e["words"]} == {
        "bop",
        "abba",
    }


def test_figures_show_the_data():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    from streamsim.plot import symbolic

    series, _ = waves(0, each=2)
    matrix = PatternMatrix(series)
    last = symbolic.histogram(matrix, top=9).axes[-1]
    words = [label.get_text() for label in last.get_xticklabels()]
    assert [bar.get_height() for bar in last.patches] == [matrix.bag(5).get(w, 0) for w in words]
    leaves = [
        int(label.get_text()) for label in symbolic.dendrogram(matrix).axes[0].get_yticklabels()
    ]
    assert [leaf // 2 for leaf in leaves[::2]] == [leaf // 2 for leaf in leaves[1::2]]
    model = ss.FABBA().fit(series[0])
    rebuilt = symbolic.symbols(series[0], model).axes[0].lines[1].get_ydata()
    assert np.array_equal(rebuilt, model.inverse_transform(model.string_))
    pyplot.close("all")
