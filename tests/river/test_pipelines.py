"""Every order in which river calls an estimator gives what a test-then-train loop does."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from river import anomaly, base, compose, evaluate, linear_model, metrics

import streamsim as ss
from streamsim import river as ssr
from tests.river.test_estimators import MODELS, answers, ask, each_model
from tests.support.streams import noise, sine

each_detector = pytest.mark.parametrize("model", MODELS[:2], ids=str)
each_transformer = pytest.mark.parametrize("model", MODELS[2:], ids=str)


class Log(base.Regressor):
    def __init__(self):
        self.learnt, self.asked = [], []

    def learn_one(self, x, y):
        self.learnt.append(x)

    def learn_many(self, X, y):
        self.learnt += X.to_dicts() if isinstance(X, pl.DataFrame) else X.to_dict("records")

    def predict_one(self, x):
        self.asked.append(x)
        return 0.0


def repetitive(length=700):
    """Whole numbers that often repeat, with a flat start, a spike and missing values."""
    values = np.round(3 * sine(length))
    values[:5], values[500:502], values[600:603] = 0, 40, np.nan
    return values


def test_a_filter_withholds_a_spike_and_no_clean_point():
    values, log = np.r_[np.sin(np.arange(1200) / 3), 9], Log()
    model = (
        anomaly.ThresholdFilter(ssr.NoveltyDetector(), 1.0, protect_anomaly_detector=False) | log
    )
    for value in values.tolist():
        model.learn_one({"v": value}, 0.0)
    assert [x["v"] for x in log.learnt] == values[:-1].tolist()


@each_detector
@pytest.mark.parametrize("kind", [anomaly.ThresholdFilter, anomaly.QuantileFilter])
@pytest.mark.parametrize("wrap", [lambda d: d, lambda d: compose.Select("v") | d])
def test_a_filter_in_a_pipeline_judges_each_point_by_its_own_score(model, kind, wrap):
    values, judged = repetitive(), []
    gate = kind(wrap(model.clone()), 0.9, protect_anomaly_detector=False)
    gate.classify = judged.append
    pipeline = gate | Log()
    for value in values.tolist():
        pipeline.learn_one({"v": value}, 0.0)
    assert judged == answers(model.clone(), values)


@each_model
@pytest.mark.parametrize("reused", [False, True], ids=["new dicts", "one dict"])
@pytest.mark.parametrize(("before", "after"), [(1, 0), (2, 0), (0, 1), (1, 1), (1, 2)])
def test_asking_before_or_after_learning_gives_one_answer(model, reused, before, after):
    values, asked, x = repetitive(), model.clone(), {}
    for at, expected in enumerate(answers(model.clone(), values)):
        x["v"] = values[at]
        point = (lambda: x) if reused else x.copy
        found = [ask(asked, point()) for _ in range(before)]
        asked.learn_one(point())
        found += [ask(asked, point()) for _ in range(after)]
        assert found == [expected] * len(found) or at < 10  # until the value first changes


def test_a_repeated_value_is_a_new_point():
    values = repetitive()
    expected = np.nan_to_num(ss.MatrixProfile(32).extend(values)).tolist()
    assert answers(ssr.MatrixProfileDetector(), values) == expected


@each_transformer
@pytest.mark.parametrize("wrap", [lambda t: t, lambda t: compose.Select("v") | t])
def test_a_model_predicts_and_learns_from_the_same_features(model, wrap):
    values, log = repetitive(), Log()
    pipeline = wrap(model.clone()) | log
    for value in values.tolist():
        pipeline.predict_one({"v": value})
        pipeline.learn_one({"v": value}, 0.0)
    assert log.asked == log.learnt == answers(model.clone(), values)


@each_transformer
@pytest.mark.parametrize("on", [None, "a"])
def test_outputs_have_the_same_names_from_the_first_point(model, on):
    model, names = model.clone({"on": on}), set()
    for value in repetitive():
        names.add(tuple(model.transform_one({"a": value, "b": 1.0})))
        model.learn_one({"a": value, "b": 1.0})
    [only] = names
    assert len(only) == len(model.clone().transform_one({"a": 0})) * (1 if on else 2) > 0


@each_transformer
@pytest.mark.parametrize("filtered", [False, True])
def test_half_space_trees_hear_a_change_of_shape(model, filtered):
    values, labels = sine(600, 50, 0), np.arange(600) >= 550
    values[550:] = noise(50)
    limits = {"rise": (0, 4), "peak": (0, 4)}
    trees = anomaly.HalfSpaceTrees(window_size=100, limits=limits, seed=0)
    pipeline, expected = model.clone() | trees.clone(), []
    for x in answers(model.clone(), values):
        expected.append(trees.score_one(x))
        trees.learn_one(x)
    assert np.mean(expected[550:]) > np.mean(expected[400:550])
    if filtered:
        pipeline = anomaly.QuantileFilter(pipeline, 0.95, protect_anomaly_detector=False)
    stream = [({"v": value}, bool(label)) for value, label in zip(values, labels, strict=True)]
    evaluate.progressive_val_score(stream[:500], pipeline, metrics.ROCAUC())
    assert answers(pipeline, values[500:]) == expected[500:]


@pytest.mark.parametrize(
    "model",
    [*MODELS[2:], ssr.TemplateDistances({"rise": [1, 2, 3]}, normalize=False)],
    ids=str,
)
@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("wrap", [lambda t: t, lambda t: t + compose.Select("v")])
def test_learn_many_in_a_pipeline_shows_each_row_its_own_window(model, frame, wrap):
    values, log = repetitive(), Log()
    pipeline = wrap(model.clone()) | log
    for part in np.split(values, [2, 2, 3, 300, 601, 602]):
        pipeline.learn_many(frame({"v": part}), pd.Series(part))
    found = [{name: value for name, value in x.items() if name != "v"} for x in log.learnt]
    assert found == answers(model.clone(), values)


def test_a_model_learns_from_mini_batches():
    labels = np.arange(6000) // 150 % 2 == 1
    frame = pd.DataFrame({"v": np.where(labels, sine(6000, 9), sine(6000, 60)), "y": labels})
    model = ssr.BagOfPatterns(history=32) | linear_model.LogisticRegression()
    for start in range(0, 5400, 50):
        model.learn_many(frame[start : start + 50][["v"]], frame[start : start + 50]["y"])
    with compose.learn_during_predict():
        predicted = model.predict_many(frame[5400:][["v"]])
    assert (predicted == frame[5400:]["y"]).mean() > 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("kind", [ssr.BagOfPatternsClassifier, ssr.BagOfPatternsClusterer])
def test_whole_series_are_learnt_from_a_frames_rows(kind, frame):
    beats = [[0, 1, 2, 3] * 9, [0, 3] * 20, [0, 1, 2, 3] * 7]
    model = compose.Select("beat") | kind()
    model.learn_many(frame({"beat": beats, "bed": [1, 2, 3]}), pd.Series([0, 1, 0]))
    assert [model.predict_one({"beat": beat}) for beat in beats] == [0, 1, 0]
