"""The streaming classes and rules on several channels, against the same brute force as search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from streamsim_connectors.files import ReadOptions, read_points
from streamsim_connectors.kafka.feed import encode_records
from tests.connectors.kafka.test_decoder import points, record
from tests.oracles import search as oracle
from tests.support.command_line import run
from tests.support.shared_data import shared


@given(oracle.seeds, st.integers(2, 4), st.booleans(), oracle.troubles)
def test_matrix_profile(seed, channels, normalize, troubles):
    x = oracle.troubled(seed, channels, 400, troubles)
    profile = ss.MatrixProfile(12, 100, normalize, channels=channels)
    profile.extend(x.T)
    squares, tolerance = oracle.squared(x[:, -100:], x[:, -100:], 12, normalize)
    squares = oracle.blank_diagonal(squares, 3)
    distances, neighbors = profile.profile()
    np.testing.assert_array_equal(np.isnan(distances), np.isnan(squares).all(axis=1))
    for row in np.flatnonzero(~np.isnan(distances)):
        cell = row, neighbors[row] - 300
        assert abs(distances[row] ** 2 - squares[cell]) <= tolerance[cell]
        assert squares[cell] - tolerance[cell] <= np.nanmin(squares[row] + tolerance[row])


@pytest.mark.parametrize("normalize", [True, False])
def test_matcher_and_rule_report_the_best_of_each_real_step(gait, normalize):
    template = gait[:, 3000:3064]
    squares = oracle.squared(template, gait, 64, normalize)[0][0]
    expected = oracle.greedy(squares, 21, 32)
    terms = {"max_distance": squares[expected[-2:]].mean() ** 0.5, "normalize": normalize}
    matches = ss.TemplateMatcher({"step": template.T}, **terms).extend(gait.T)
    events = ss.Monitor([ss.MatchRule("step", template.T, **terms)]).extend("leg", gait.T)
    for found in (matches, events):
        assert [each.start for each in found] == sorted(expected[:-1])
        np.testing.assert_allclose([f.distance**2 for f in found], squares[sorted(expected[:-1])])


def test_motif_rule_names_true_nearest_neighbours(gait):
    x = gait[:, 2500:4000]
    events = ss.Monitor([ss.MotifRule("step", 64, min_correlation=0.8, channels=9)]).extend(
        "leg", x.T
    )
    assert events
    for event in events:
        squares = oracle.squared(x[:, event.start : event.end], x, 64, True)[0][0]
        assert event.neighbor.start == squares[: event.start - 16].argmin()
        assert event.correlation == pytest.approx(1 - squares[event.neighbor.start] / (2 * 64 * 9))


def test_a_file_of_nine_channels_through_watch_and_kafka_records(capfd, tmp_path, gait):
    path, columns = shared("multichannel/daphnet_S06R02E0.csv"), "2,3,4,5,6,7,8,9,10"
    squares = oracle.squared(gait[:, 3000:3064], gait, 64, True)[0][0]
    expected = sorted(at for at in oracle.greedy(squares, 99, 32) if squares[at] <= 2 * 576 * 0.3)
    assert len(expected) > 3
    options, template = ("--channels", "--value", columns), tmp_path / "step.csv"
    assert run(capfd, "template", path, *options, "--rows", "3000:3064", "-o", template).status == 0
    found = run(capfd, "watch", path, *options, "--template", template, "--min-correlation", 0.7)
    assert [event["start"] for event in found.events] == expected
    np.testing.assert_allclose([e["distance"] ** 2 for e in found.events], squares[expected])

    chunks = read_points(str(path), ReadOptions(values=(columns,), channels=True))
    records = [record(value, key) for chunk in chunks for key, value in encode_records(chunk)]
    np.testing.assert_array_equal([values for _, _, values in points(*records)], gait.T)
