import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import anomaly, compose, evaluate, linear_model, metrics

import streamsim as ss
from streamsim import river as ssr
from tests.support.shared_data import ROOT
from tests.support.streams import eventful, noise, sine

TEMPLATES = {"rise": [1, 2, 3, 4], "peak": [0, 1, 5, 1, 0]}
MODELS = [
    ssr.NoveltyDetector(history=2048),
    ssr.MatrixProfileDetector(history=300),
    ssr.TemplateDistances(TEMPLATES),
    ssr.BagOfPatterns(),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=str)


def ask(model, x):
    return model.score_one(x) if hasattr(model, "score_one") else model.transform_one(x)


def answers(model, values):
    found = []
    for value in values.tolist():
        found.append(ask(model, {"v": value}))
        model.learn_one({"v": value})
    return found


@pytest.mark.parametrize(
    ("detector", "core"),
    [(ssr.NoveltyDetector(), ss.Novelty()), (ssr.MatrixProfileDetector(), ss.MatrixProfile(32))],
)
def test_detectors_give_the_cores_scores_and_zero_for_none(detector, core):
    values = eventful()
    assert answers(detector, values) == np.nan_to_num(core.extend(values)).tolist()


@each_model
def test_asking_and_pickling_change_nothing(model):
    values, asked, found = eventful(3100)[800:1600], model.clone(), []
    for at, value in enumerate(values.tolist()):
        ask(asked, {"v": 1e6})
        found.append(ask(asked, {"v": value}))
        if at % 100 == 0:
            asked = pickle.loads(pickle.dumps(asked))
        asked.learn_one({"v": value})
        ask(asked, {"v": value})
    assert found == answers(model.clone(), values)


@each_model
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_learn_many_equals_learn_one(model, frame):
    values, one, many = sine(700), model.clone(), model.clone()
    answers(one, values[:600])
    many.learn_many(frame({"v": values[:2]}))
    many.learn_many(frame({"v": values[2:600]}))
    found = answers(many, values[600:])
    assert found == answers(one, values[600:])
    if hasattr(model, "classify"):
        scores = np.linspace(0, 3, 300)
        assert list(map(many.classify, scores)) == list(map(one.classify, scores))


@pytest.mark.parametrize("model", [*MODELS[:3], ssr.BagOfPatterns(alphabet=2)], ids=str)
def test_memory_is_bounded(model):
    model = model.clone()
    answers(model, noise(3000))
    before = len(pickle.dumps(model))
    answers(model, noise(9000, 1))
    assert len(pickle.dumps(model)) < 1.2 * before


@each_model
def test_a_typo_is_reported_and_an_absent_feature_is_missing(model):
    with pytest.warns(UserWarning, match="on='flwo' has not been seen.*'flow'"):
        model.clone({"on": "flwo"}).learn_one({"flow": 1.0})
    absent, missing = model.clone({"on": "v"}), model.clone()
    for each, hole in ((absent, {"other": "text"}), (missing, {"v": None})):
        answers(each, sine(400))
        each.learn_one(hole)
    assert answers(absent, sine(60)) == answers(missing, sine(60))


@each_model
def test_text_is_refused_before_anything_is_learnt(model):
    refused, clean = model.clone(), model.clone()
    for each in (refused, clean):
        answers(each, sine(400))
    with pytest.raises(TypeError, match=r"feature 'site' is 'north'.*on="):
        refused.learn_one({"v": 1.0, "site": "north"})
    assert answers(refused, sine(20)) == answers(clean, sine(20))


def test_several_features_are_series_of_their_own():
    detector, shapes = ssr.NoveltyDetector(), ssr.TemplateDistances({"rise": [1, 2, 3]})
    for model in (detector, shapes):
        model.learn_many(pd.DataFrame({"a": sine(500), "b": 1e6 * noise(500)}))
    assert detector.score_one({"a": 0, "b": 0}) < 1 < detector.score_one({"a": 9, "b": 0})
    assert set(shapes.transform_one({"a": 0, "b": 0})) == {"a_rise", "b_rise"}


def test_a_feature_that_turns_up_late_renames_no_output():
    shapes = ssr.TemplateDistances({"rise": [1, 2, 3]})
    shapes.learn_one({"a": 0})
    shapes.learn_many(pd.DataFrame({"a": noise(5), "b": noise(5)}))
    assert set(shapes.transform_one({"a": 0, "b": 0})) == {"rise", "b_rise"}


def test_a_frames_column_of_text_is_named():
    with pytest.raises(TypeError, match=r"feature 'site'.*on="):
        ssr.NoveltyDetector().learn_many(pd.DataFrame({"v": [1.0], "site": ["north"]}))


class Recorder(linear_model.LinearRegression):
    def learn_one(self, x, y):
        self.last = x


@pytest.mark.parametrize(
    "wrap", [lambda t: t, lambda t: t + compose.Select("v"), lambda t: t * "site"]
)
def test_a_pipeline_shows_each_point_once(wrap):
    values, recorder = noise(30), Recorder()
    pipeline = wrap(ssr.TemplateDistances(TEMPLATES, on="v")) | recorder
    for value, expected in zip(
        values, ss.DistanceProfile(TEMPLATES["peak"]).extend(values), strict=True
    ):
        pipeline.predict_one({"v": value, "site": "north"})
        pipeline.learn_one({"v": value, "site": "north"}, 0.0)
        assert recorder.last["peak"] == pytest.approx(np.nan_to_num(expected, nan=5**0.5))


@pytest.mark.parametrize("sparse", [False, True])
def test_word_counts_equal_the_cores(sparse):
    values, core = sine(400), ss.BagOfPatterns(16, 4, 4, 256)
    for value, counts in zip(
        values, answers(ssr.BagOfPatterns(sparse=sparse), values), strict=True
    ):
        core.update(value)
        assert {word: count for word, count in counts.items() if count} == core.counts
        assert len(counts) == (len(core.counts) if sparse else 4**4)


def test_a_huge_vocabulary_must_be_sparse():
    with pytest.raises(ValueError, match=r"65,536.*sparse=True"):
        ssr.BagOfPatterns(word_length=8)
    assert ssr.BagOfPatterns(word_length=8, sparse=True).transform_one({"v": 1}) == {}


def test_a_window_that_is_not_whole_counts_as_flat():
    shapes = ssr.TemplateDistances({"rise": [1, 2, 3]}, normalize=False)
    found = answers(shapes, np.array([1, 2, 3, np.nan, 2]))
    assert [each["rise"] ** 2 for each in found] == pytest.approx([5, 2, 0, 5, 2])


def test_word_counts_let_a_classifier_tell_two_rhythms_apart():
    labels = np.arange(6000) // 600 % 2 == 1
    values = np.where(labels, sine(6000, 9), sine(6000, 60))
    model = ssr.BagOfPatterns(history=32) | linear_model.LogisticRegression()
    stream = [({"v": value}, bool(label)) for value, label in zip(values, labels, strict=True)]
    assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.9


@pytest.mark.parametrize(
    "detector", [ssr.NoveltyDetector(), ssr.MatrixProfileDetector(16, normalize=False)], ids=str
)
@pytest.mark.parametrize("filtered", [False, True])
def test_detectors_find_spikes_in_progressive_validation(detector, filtered):
    values, labels = sine(3000), np.zeros(3000, bool)
    values[[1500, 2500]], labels[[1500, 2500]] = (9, -9), True
    model = compose.Select("v") | detector.clone()
    if filtered:
        model = anomaly.QuantileFilter(model, q=0.99, protect_anomaly_detector=False)
    stream = [({"v": value}, bool(label)) for value, label in zip(values, labels, strict=True)]
    metric = metrics.ROCAUC()
    assert evaluate.progressive_val_score(stream, model, metric).get() > 0.98


def test_the_profile_detector_flags_only_rare_scores():
    detector, values, flagged = ssr.MatrixProfileDetector(), sine(4000), []
    values[3000:3040] = noise(40)
    for value in values:
        flagged.append(detector.classify(detector.score_one({"v": value})))
        detector.learn_one({"v": value})
    assert any(flagged[3000:3040])
    assert sum(flagged[:3000]) < 10


@pytest.mark.parametrize(("normalize", "scale"), [(True, 1), (False, 1e-9), (False, 1e9)])
@pytest.mark.parametrize("clean", [sine(1500, 20, 0), 0.1 * np.arange(1500)], ids=["sine", "ramp"])
def test_the_profile_detector_flags_no_rounding_error(clean, normalize, scale):
    detector, values, flagged = ssr.MatrixProfileDetector(normalize=normalize), scale * clean, []
    values[-1] += scale / 10
    for value in values:
        flagged.append(detector.classify(detector.score_one({"v": value})))
        detector.learn_one({"v": value})
    assert np.flatnonzero(flagged).tolist() == [1499]


def drifts(values):
    drift, found = ssr.PatternDrift(), []
    for at, value in enumerate(values):
        drift.update(value)
        found += [at] * drift.drift_detected
        if at == 2900:
            drift = pickle.loads(pickle.dumps(drift))
    return found


@pytest.mark.parametrize("after", [sine(3000, 20), 0.7 * noise(3000, 1)], ids=["rhythm", "noise"])
def test_a_change_of_shapes_is_one_drift(after):
    [found] = drifts(np.r_[sine(3000), after])
    assert 3000 < found < 3300


def test_noise_rhythm_gaps_and_scale_are_no_drift():
    gappy = sine(20_000)
    gappy[5000:5700], gappy[9000:] = np.nan, 100 * gappy[9000:] + 5
    assert drifts(noise(20_000)) == drifts(gappy) == []


@pytest.mark.parametrize("rate", [0.005, 0.01, 0.03])
def test_rare_events_are_no_drift_until_they_become_common(rate):
    counts = np.random.default_rng(1).poisson(np.r_[np.full(50_000, rate), np.full(1000, 0.3)])
    [found] = drifts(counts)
    assert 50_000 < found < 50_400


def test_importing_leaves_rivers_slow_modules_alone():
    code = "from streamsim.river import NoveltyDetector\n"
    code += "import sys; sys.exit('river.anomaly' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=False).returncode == 0
