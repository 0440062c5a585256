import json

import numpy as np
import pytest

from tests.monitor.rules.test_counter_examples import shapes
from tests.support.command_line import run


def plant(folder, stretch=1, channels=1, kinds=(0, 1, 2) * 6):
    """Write a history of a shape and two look-alikes, with the shape's own times as labels."""
    rng, rows, labels = np.random.default_rng(0), [], []
    kinds_of_shape = [each.reshape(48, -1).repeat(stretch, axis=0) for each in shapes(channels)]
    for kind in kinds:
        rows += list(rng.normal(0, 1, (60 * stretch, channels)))
        labels += [len(rows) + 24 * stretch] * (kind == 0)
        rows += list(kinds_of_shape[kind] + rng.normal(0, 0.02, kinds_of_shape[0].shape))
    for name, values in (("history", rows), ("shape", kinds_of_shape[0])):
        timed = np.column_stack([np.arange(len(values)), values])
        header = ",".join(["time", *"xy"[:channels]])
        np.savetxt(folder / f"{name}.csv", timed, "%.6g", ",", header=header, comments="")
    (folder / "labels.csv").write_text("\n".join(["time", *map(str, labels)]))
    history = folder / "history.csv", "--channels"
    return history, ("--template", folder / "shape.csv", "--labels", folder / "labels.csv")


@pytest.mark.parametrize(
    ("stretch", "channels", "options"), [(1, 1, []), (1, 2, []), (8, 1, []), (4, 1, ["--step", 4])]
)
def test_the_saved_rules_report_what_was_promised(capfd, tmp_path, stretch, channels, options):
    (history, given), saved = plant(tmp_path, stretch, channels), tmp_path / "better.toml"
    result = run(capfd, "backtest", *history, *given, *options, "--save-rules", saved)
    assert "at the current threshold: 6 events, precision 1.00, recall 1.00.\n" in result.out
    starts = [
        event["start_time"] for event in run(capfd, "watch", *history, "--rules", saved).events
    ]
    assert starts == [stretch * (60 + 324 * n) for n in range(6)]
    assert "exists" in run(capfd, "backtest", *history, *given, "--save-rules", saved).err


def test_json_has_their_places_and_values_in_the_current_row(capfd, tmp_path):
    history, given = plant(tmp_path)
    rows = map(json.loads, run(capfd, "backtest", *history, *given, "--format", "json").out.split())
    [row] = [row for row in rows if "corrected" in row]
    assert (row["current"], row["events"], row["corrected"]["events"]) == (True, 18, 6)
    values = np.loadtxt(history[0], delimiter=",", skiprows=1, usecols=1)
    for example in row["corrected"]["unless"]:
        assert example["values"] == values[example["start"] : example["end"]].tolist()


@pytest.mark.parametrize("kinds", [(0, 0, 0), (0, 0, 1)], ids=["all true", "a one-off"])
def test_none_is_suggested_that_would_not_help_again(capfd, tmp_path, kinds):
    history, given = plant(tmp_path, kinds=kinds)
    result = run(capfd, "backtest", *history, *given)
    assert result.status == 0
    assert "counter-example" not in result.out + result.err
