import numpy as np
import pytest

from streamsim.formats.tables.templates import read_sampled
from tests.support.command_line import run
from tests.support.shared_data import EXAMPLES

ECG = EXAMPLES / "ecg.csv"


@pytest.fixture
def plant(tmp_path):
    rows = (f"{day}/01/2024;{name};{day},5;{-day}\n" for day in range(1, 20) for name in "ab")
    (tmp_path / "plant.csv").write_text("date;sensor;x;y\n" + "".join(rows) + "20/01/2024;a;;1\n")
    return tmp_path / "plant.csv"


@pytest.mark.parametrize("span", [["--rows", "5658:5730"], ["--from", "47.15", "--to", "47.742"]])
def test_cuts_the_example_template(capfd, tmp_path, span):
    assert run(capfd, "template", ECG, *span, "-o", tmp_path / "cut.csv").status == 0
    expected = read_sampled(EXAMPLES / "pvc.csv").values
    np.testing.assert_array_equal(read_sampled(tmp_path / "cut.csv").values, expected)


def test_channels_between_dates(capfd, plant):
    span = ["--from", "02/01/2024", "--to", "2024-01-03"]
    result = run(capfd, "template", plant, "--channels", "--only", "b", *span)
    assert result.out == "time,x,y\n0,2.5,-2.0\n86400,3.5,-3.0\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--rows 0:5", "4 series ('a/x', 'a/y', 'b/x', 'b/y'); choose one with --only"),
        ("--only c", "no series 'c'"),
        ("--only a/x --rows 15:20", "position 19 is missing"),
        ("--only b/x --rows 15:20", "it has 19 points"),
        ("--only b/x --rows 5:2", "--rows takes START:END"),
        ("--only b/x --from 2025-01-01", "that span has 0"),
        ("--only b/x --from soon", "--from: 'soon' is not a time"),
        ("--only b/x --from 10:00", "as the file writes its times"),
        ("--only b/x --time none --to 5", "has no times"),
        ("--rows 0:5 --to 5", "not both"),
        ("--value z", "--value 'z' is none of 'date', 'sensor', 'x', 'y'"),
    ],
)
def test_faults(capfd, plant, arguments, message):
    result = run(capfd, "template", plant, *arguments.split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err


def test_never_overwrites_its_input(capfd, plant):
    before = plant.read_bytes()
    assert run(capfd, "template", plant, "--only", "b/x", "-o", plant).status == 2
    assert plant.read_bytes() == before
