import json

import numpy as np
import pytest

from streamsim.formats.tables.templates import read_sampled, template_csv
from streamsim.online.matching.sampled import Sampled
from tests.monitor.rules.test_fitting import history
from tests.support.command_line import run

MIDNIGHT = 1_710_288_000


def write(path, spacing=1, columns="x", rows=slice(None)):
    values, times = history(spacing)
    table = {"x": values, "y": np.roll(values, round(20 / spacing))}
    stamps = (MIDNIGHT + times).astype("datetime64[s]")
    lines = [",".join(map(str, row)) for row in zip(stamps, *map(table.get, columns), strict=True)]
    path.write_text("\n".join([",".join(["time", *columns]), *lines[rows], ""]))
    return path


def cut(capfd, folder, columns="x"):
    source, path = write(folder / "source.csv", columns=columns), folder / "surge.csv"
    assert run(capfd, "template", source, "--channels", "--rows", "300:440", "-o", path).status == 0
    return path


def seconds(result):
    assert result.status == 0, result.err
    return sorted(event["start_time"] - MIDNIGHT for event in result.events)


@pytest.mark.parametrize("columns", ["x", "yx"])
@pytest.mark.parametrize(
    ("command", "spacing", "options"),
    [("watch", 1, ["--step", "5s"]), ("watch", 5, []), ("search", 5, ["--min-correlation", 0.9])],
)
def test_a_cut_template_is_found_at_another_spacing_and_order(
    capfd, tmp_path, command, spacing, options, columns
):
    template = cut(capfd, tmp_path, sorted(columns))
    data = write(tmp_path / "data.csv", spacing, columns)
    result = run(capfd, command, data, "--channels", "--template", template, *options)
    assert seconds(result) == [300, 900]
    assert "was resampled from 1 s a point to 5 s" in result.err


@pytest.mark.parametrize(("spacing", "options"), [(1, ["--step", "5s"]), (5, [])])
def test_a_backtest_fits_a_rules_file(capfd, tmp_path, spacing, options):
    cut(capfd, tmp_path, "xy")
    (rules := tmp_path / "rules.toml").write_text(
        '[[rule]]\nname = "r"\nkind = "match"\ntemplate = "surge.csv"'
    )
    data = write(tmp_path / "data.csv", spacing, "yx")
    result = run(
        capfd, "backtest", data, "--channels", "--rules", rules, "--format", "json", *options
    )
    rows = map(json.loads, result.out.splitlines())
    assert [row["events"] for row in rows if row.get("current")] == [2]


def test_a_fitted_rule_goes_on_through_runs_with_few_rows(capfd, tmp_path):
    options = "--channels", "--template", cut(capfd, tmp_path, "xy"), "--state", tmp_path / "state"
    found = []
    for rows in (slice(70), slice(70, 71), slice(0), slice(71, None)):
        result = run(capfd, "watch", write(tmp_path / "data.csv", 5, "yx", rows), *options)
        assert "Rules changed" not in result.err
        found += seconds(result)
    assert found == [300, 900]


def test_series_of_several_spacings_need_a_grid(capfd, caplog, tmp_path):
    def plant(*spacings):
        rows = (f"{t},s{n},{x}" for n in spacings for x, t in zip(*history(n), strict=True))
        (tmp_path / "plant.csv").write_text("\n".join(["time,sensor,value", *rows]))
        return "watch", tmp_path / "plant.csv", "--template", cut(capfd, tmp_path)

    refused = run(capfd, *plant(2, 5))
    assert refused.status == 2
    assert "series 's2' every 2 s and 's5' every 5 s" in refused.err
    assert len(run(capfd, *plant(2, 5), "--step", "10s").events) == 4
    result = run(capfd, *plant(5, 1))
    assert [event["series"] for event in result.events] == ["s1", "s1"]
    assert "but series 's5' every 5 s" in result.err + caplog.text


@pytest.mark.parametrize("spacing", [None, 1 / 120, 86400])
@pytest.mark.parametrize(
    ("names", "kept"),
    [(("flow", "heat, °C"), True), (("time", "x"), False), (("=1+1", "x"), False), ((), False)],
)
def test_a_template_file_is_read_back_as_it_was_written(tmp_path, names, kept, spacing):
    values = np.random.default_rng(0).normal(size=(9, 2))
    (path := tmp_path / "t.csv").write_bytes(template_csv(Sampled(values, spacing, names)))
    read = read_sampled(path)
    assert read.values.tolist() == values.tolist()
    assert (read.spacing, read.channel_names) == (pytest.approx(spacing), names * kept)


def test_a_states_own_rule_refuses_another_order(capfd, tmp_path):
    options, template = ("--channels", "--state", tmp_path / "state"), cut(capfd, tmp_path, "xy")
    first = write(tmp_path / "data.csv", 1, "xy", slice(600))
    assert seconds(run(capfd, "watch", first, *options, "--template", template)) == [300]
    rest = write(tmp_path / "data.csv", 1, "yx", slice(600, None))
    assert "in another order" in run(capfd, "watch", rest, *options).err
    assert seconds(run(capfd, "watch", rest, *options, "--value", "x,y")) == [898]  # cut 2 s early
