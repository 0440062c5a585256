import json

import numpy as np
import pytest

from tests.support.command_line import run
from tests.support.kafka import BUMP, MATCH, rules_toml
from tests.support.live import noise


@pytest.fixture
def points(tmp_path):
    np.savetxt(path := tmp_path / "points.csv", np.concatenate([noise(50), BUMP, noise(50)]))
    return path


def rules_options(folder, *texts):
    for number, text in enumerate(texts):
        (path := folder / f"{number}.toml").write_text(text)
        yield from ("--rules", path)


@pytest.mark.parametrize("command", ["watch", "backtest"])
def test_every_rules_file_applies(command, points, tmp_path, capsys):
    texts = rules_toml([MATCH]), rules_toml([MATCH, MATCH.replace(name="second")])
    options = [*rules_options(tmp_path, *texts), "--rules", tmp_path / "0.toml"]
    result = run(capsys, command, points, *options, "--format", "json")
    assert {json.loads(line)["rule"] for line in result.out.splitlines()} == {"bump", "second"}


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (rules_toml([MATCH.replace(series="a")]), "another rule named 'bump'"),
        ("[monitor]\nstep = 2", "1.toml has step = 2, and an earlier file 1"),
    ],
)
def test_files_that_disagree_are_refused(second, cause, points, tmp_path, capsys):
    options = rules_options(tmp_path, rules_toml([MATCH]) + "\n[monitor]\nstep = 1", second)
    result = run(capsys, "watch", points, *options)
    assert result.status == 2
    assert cause in result.err


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ("watch points.csv --novelty --state a --state=b", "--state"),
        ("watch points.csv --novelty --day-first --month-first", "--day-first or --month-first"),
        ("rules add missing.csv --series a --series b", "--series"),
    ],
)
def test_an_option_of_one_value_is_not_taken_twice(line, named, capsys):
    result = run(capsys, *line.split())
    assert result.status == 2
    assert result.err == f"streamsim: {named} is given 2 times; give it once\n"
