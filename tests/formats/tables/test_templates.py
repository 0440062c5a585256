import gzip

import numpy as np
import pytest

from streamsim.formats.tables.templates import read_sampled
from streamsim.limits import MAX_WINDOW
from tests.support.shared_data import EXAMPLES


def template(tmp_path, text):
    path = tmp_path / "shape.csv"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_sampled(path).values


def test_the_example():
    expected = np.loadtxt(EXAMPLES / "pvc.csv", delimiter=",", skiprows=1)[:, 1]
    np.testing.assert_array_equal(read_sampled(EXAMPLES / "pvc.csv").values, expected)


@pytest.mark.parametrize(
    "text",
    [
        "1\n3\n2\n",
        gzip.compress(b"1\n3\n2\n"),
        "time,value\n2,2\n1,3\n0,1\n",
        "time,value\n1,3\n2,2\n0,1\n",
    ],
)
def test_one_channel_in_time_order(tmp_path, text):
    assert template(tmp_path, text).tolist() == [1, 3, 2]


def test_several_columns_are_channels(tmp_path):
    assert template(tmp_path, "time,x,y\n0,1,2\n1,3,4\n").tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,value\n0,1\n1,\n", "shape.csv, line 3: .*missing"),
        ("series,value\na,1\nb,2\n", "has several.*streamsim template"),
        ("value\n", "no rows"),
        (gzip.compress(b"1\n3\n2\n")[:-9], "cut short"),
        ("1\n" * (MAX_WINDOW + 1), "at most"),
    ],
    ids=range(5),
)
def test_faults(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        template(tmp_path, text)


def test_a_row_without_a_time_is_not_dropped_from_a_template(tmp_path):
    (path := tmp_path / "bump.csv").write_text("time,value\n0,1\n,9\n2,1\n3,0\n")
    with pytest.raises(ValueError, match="line 3: a template cannot have a missing value"):
        read_sampled(path)
