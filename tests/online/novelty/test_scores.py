import pickle

import numpy as np
import pytest

import streamsim as ss
from tests.support.streams import eventful, noise, sine


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e5), (-3, 50)])
def test_units_and_offset_do_not_matter(scale, offset):
    values = eventful()
    moved, plain = (ss.Novelty(min_change=0).detect(x) for x in (values * scale + offset, values))
    assert len(plain) == 3
    assert [(one.start, one.end, one.change) for one in moved] == [
        (one.start, one.end, one.change) for one in plain
    ]


@pytest.mark.parametrize("channels", [1, 3])
def test_a_score_rests_on_no_later_sample(channels):
    values = noise((5000, channels)).cumsum(0)
    values[900:930], values[2000, 0], values[2500, 0] = np.nan, np.inf, 1e100
    scores = ss.Novelty(channels=channels).extend(values)
    assert not np.isnan(scores[3000:]).any()
    for cut in (300, 2001, 4033):
        other = np.concatenate([values[:cut], 1e3 * noise((500, channels), 1)])
        assert ss.Novelty(channels=channels).extend(other)[:cut].tobytes() == scores[:cut].tobytes()


@pytest.mark.parametrize("window", [None, 20])
def test_points_batches_peeks_and_pickles_agree(window):
    values = eventful()
    expected = ss.Novelty(window, history=2048).extend(values)
    detector, found = ss.Novelty(window, history=2048), []
    for at, value in enumerate(values.tolist()):
        if at % 11 == 0:
            detector.peek(value + 1e6)
        if at % 287 == 0:
            detector = pickle.loads(pickle.dumps(detector))
        peeked = detector.peek(value) if at % 7 else None
        found.append(detector.update(value) if at % 5 else detector.extend([value])[0])
        assert peeked is None or np.array_equal(peeked, found[-1], equal_nan=True)
    np.testing.assert_array_equal(found, expected)


def test_only_warm_up_and_missing_samples_have_no_score():
    values = sine(1000).tolist()
    values[500], values[600], values[700] = None, np.inf, np.nan
    detector = ss.Novelty()
    scores = [detector.update(value) for value in values]
    assert np.flatnonzero(np.isnan(scores)).tolist() == [*range(256), 500, 600, 700]


def test_sensitivity_multiplies_an_alerts_score():
    values = noise(2001)
    values[2000] = 30
    assert ss.Novelty(sensitivity=2).extend(values)[-1] == 2 * ss.Novelty().extend(values)[-1] > 2


def test_a_change_in_a_constant_scores_high_but_finite():
    scores = ss.Novelty().extend([0] * 500 + [1e130])
    assert scores[256:].tolist() == [0] * 244 + [1e6]


def test_a_point_of_several_channels_can_be_peeked_at():
    values = np.column_stack([eventful(), 1e6 * noise(4000, 1)])
    expected, detector = ss.Novelty(channels=2).extend(values), ss.Novelty(channels=2)
    detector.extend(values[:2990])
    for point, score in zip(values[2990:3010], expected[2990:3010], strict=True):
        assert detector.peek(point) == detector.update(point) == score
    assert expected[2999] < 1 < expected[3000]


def test_detect_gives_the_pages_of_a_monitor():
    values = eventful()
    events = ss.Monitor([ss.NoveltyRule("odd")]).extend("s", values)
    assert [found[:6] for found in ss.Novelty().detect(values)] == [
        (one.start, one.end, one.score, one.change, one.neighbor.start, one.distance)
        for one in events
        if one.kind == "novelty"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": 2}, "window must be from 3"),
        ({"window": 2.5}, "whole number"),
        ({"sensitivity": 0}, "sensitivity must be from"),
        ({"sensitivity": np.nan}, "sensitivity must be from"),
        ({"history": 100}, "history must be from 2,048"),
        ({"window": 1000, "history": 8192}, "history must be from 16,000"),
        ({"window": 50, "shape": False}, "needs shape"),
        ({"shape": "no"}, "shape must be true or false"),
        ({"direction": "sideways"}, "direction must be"),
        ({"min_change": -1}, "min_change must be at least 0"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ss.Novelty(**options)


def test_a_bad_value_changes_nothing():
    detector = ss.Novelty()
    with pytest.raises(TypeError):
        detector.extend([1.0, None, "x"])
    assert detector.count == 0
    assert detector.extend([]).shape == (0,)
