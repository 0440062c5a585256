import runpy

import pytest

from tests.support.shared_data import ROOT


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stretched", ["euclidean: nothing", "dtw: [(4", "spring: [(400, 550)]"]),
        ("damaged", ["euclidean: nothing", "dtw: nothing", "envelope: [(500, 698)]"]),
    ],
)
def test_each_example_shows_what_it_says(name, expected, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    printed = capsys.readouterr().out
    for line in expected:
        assert line in printed
