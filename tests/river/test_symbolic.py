import pickle

import numpy as np
import pandas as pd
import pytest
from river import checks
from sklearn.metrics import adjusted_rand_score

from streamsim.river.abba_forecaster import ABBAForecaster
from streamsim.river.bop_classifier import BagOfPatternsClassifier
from streamsim.river.bop_clusterer import BagOfPatternsClusterer
from tests.oracles import symbolic as oracles
from tests.support.symbolic_data import WAVES, ecg_excerpts, two_channels, ucr, waves


@pytest.mark.parametrize("kind", [ABBAForecaster, BagOfPatternsClassifier, BagOfPatternsClusterer])
@pytest.mark.slow
def test_rivers_own_checks(kind):
    checks.check_estimator(kind(**next(kind._unit_test_params())))


def test_classifier_learns_a_real_set():
    model = BagOfPatternsClassifier()
    for x, y in zip(*ucr("GunPoint", "TRAIN"), strict=True):
        model.learn_one(x, y)
    hits = [model.predict_one(x) == y for x, y in zip(*ucr("GunPoint", "TEST"), strict=True)]
    assert np.mean(hits) > 0.95


def test_a_series_may_come_in_several_forms():
    model, keyed = BagOfPatternsClassifier(), BagOfPatternsClassifier(on="v")
    for x, y in zip(*waves(0, each=2), strict=True):
        model.learn_one(x, y)
        keyed.learn_one({"v": x, "site": "north"}, y)
    x = waves(1, each=1)[0][2]
    expected = keyed.predict_proba_one({"v": x})
    columns = {f"t{at}": x[at] for at in reversed(range(len(x)))}
    for form in (list(x), {"any": x}, dict(enumerate(x)), columns):
        assert model.predict_proba_one(form) == expected
    with pytest.raises(ValueError, match="on='v'"):
        keyed.learn_one({"w": x}, "saw")
    with pytest.raises(ValueError, match="on="):
        model.learn_one({"v": x, "site": "north"}, "saw")


def test_only_both_channels_tell_the_classes_apart():
    model, keyed = BagOfPatternsClassifier(), BagOfPatternsClassifier(on=["x", "y"])
    groups = BagOfPatternsClusterer(4)
    for case, label in zip(*two_channels(0, each=3), strict=True):
        model.learn_one({"x": case[0], "y": case[1]}, label)
        keyed.learn_one({"y": case[1], "x": case[0], "site": 7}, label)
        groups.learn_one(case)
    cases, labels = two_channels(1, each=2)
    assert adjusted_rand_score(labels, list(map(groups.predict_one, cases))) == 1
    for case, label in zip(cases, labels, strict=True):
        swapped = {"y": case[1], "x": case[0]}
        expected = keyed.predict_proba_one(swapped)
        assert max(expected, key=expected.get) == label
        for form in (case, case.T, swapped, pd.DataFrame(swapped)):
            assert model.predict_proba_one(form) == expected
    with pytest.raises(ValueError, match=r"1 channel.*the first had 2"):
        model.learn_one(cases[0][0], "saw")
    with pytest.raises(ValueError, match="expected the channels"):
        model.learn_one({"x": cases[0][0], "z": cases[0][1]}, "saw")


def test_classifier_memory_is_bounded_and_spares_a_rare_class():
    model = BagOfPatternsClassifier(memory=8)
    model.learn_one(waves(0, 1, ["saw"])[0][0], "saw")
    sizes = []
    for seed in range(3):
        for x, y in zip(*waves(seed, 10, ["sine", "square"]), strict=True):
            model.learn_one(x, y)
        sizes.append(len(pickle.dumps(model)))
    series, labels = waves(9, each=2)
    assert [model.predict_one(x) for x in series] == labels
    assert sizes[0] == sizes[-1]


@pytest.mark.parametrize("shuffled", [False, True])
def test_clusterer_finds_kinds_in_any_order(shuffled):
    series, labels = waves(0, each=15)
    model = BagOfPatternsClusterer(3)
    sizes = set()
    for row in np.random.default_rng(0).permutation(45) if shuffled else range(45):
        model.learn_one(series[row])
        sizes.add(len(pickle.dumps(model)))
    assert oracles.same_partition([model.predict_one(x) for x in series], labels)
    assert len(sizes) == 1


def test_clusterer_groups_ecg_by_record():
    excerpts, records = ecg_excerpts()
    model = BagOfPatternsClusterer(5)
    for row in np.random.default_rng(0).permutation(len(records)):
        model.learn_one(excerpts[row])
    assert adjusted_rand_score(records, [model.predict_one(x) for x in excerpts]) > 0.7


def forecast(values, horizon, **options):
    model = ABBAForecaster(**options)
    for value in values:
        model.learn_one(value)
    return np.array(model.forecast(horizon))


def sinusoid(x):
    """The period and amplitude of the sine wave that fits best."""
    periods, t = np.geomspace(8, 400, 2000), np.arange(len(x))
    weights = np.abs(np.exp(2j * np.pi * t / periods[:, None]) @ (x - x.mean()))
    return periods[weights.argmax()], 2 * weights.max() / len(x)


@pytest.mark.parametrize("period", [24, 50, 73.5])
@pytest.mark.parametrize(
    ("kind", "noise"), [("sine", 0), ("triangle", 0), ("square", 0), ("sine", 0.1)]
)
def test_forecasts_keep_period_and_amplitude(kind, noise, period):
    known, horizon = int(17.3 * period), int(5 * period)
    wave = WAVES[kind](np.arange(known + horizon) / period)
    seen = wave[:known] + noise * np.random.default_rng(0).standard_normal(known)
    ahead = (forecast(40 * seen + 1000, horizon) - 1000) / 40
    assert sinusoid(ahead)[0] == pytest.approx(sinusoid(wave[known:])[0], rel=0.02)
    assert sinusoid(ahead)[1] == pytest.approx(sinusoid(wave[known:])[1], rel=0.05)
    assert np.abs(ahead - wave[known:]).mean() < 0.1


def test_forecasts_of_little_flat_climbing_or_missing_data():
    assert forecast([], 2).tolist() == [0, 0]
    assert forecast([None, 7], 2).tolist() == [7, 7]
    assert forecast([3.5] * 99, 2).tolist() == [3.5, 3.5]
    assert forecast(range(99), 2) == pytest.approx([99, 100])
    stairs = np.arange(330) // 10
    assert forecast(stairs[:300], 30) == pytest.approx(stairs[300:])
    holed = [None if at % 41 == 2 else at % 8 for at in range(400)]
    assert forecast(holed, 16) == pytest.approx(np.arange(16) % 8, abs=0.5)


def test_a_lone_jump_is_not_carried_on():
    assert forecast([0] * 200 + [9], 50).tolist() == [9] * 50


def test_forecasts_keep_their_phase_through_an_outage():
    wave = WAVES["sine"](np.arange(900) / 40)
    assert forecast([*wave[:783], *[None] * 57], 60) == pytest.approx(wave[840:], abs=0.05)


def test_forecasting_changes_no_later_forecast_and_memory_is_bounded():
    x = np.sin(np.arange(900) / 5) + 0.2 * np.random.default_rng(0).standard_normal(900)
    model, sizes = ABBAForecaster(history=256), []
    for at, value in enumerate(x.tolist()):
        model.learn_one(value)
        if at % 37 == 0:
            model.forecast(3)
            sizes.append(len(pickle.dumps(model)))
    assert model.forecast(20) == forecast(x, 20, history=256).tolist()
    assert sizes[-1] < sizes[10] + 16
