import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from streamsim.search import BagOfPatternsClassifier
from tests.oracles import symbolic as oracles
from tests.support.symbolic_data import two_channels, waves


def test_cross_validation_pipelines_and_grid_search():
    series, labels = waves(0, each=4)
    model = BagOfPatternsClassifier(window=24)
    assert is_classifier(model)
    assert repr(clone(model)) == "BagOfPatternsClassifier(window=24)"
    assert cross_val_score(model, series, labels, cv=2, error_score="raise").min() > 0.9
    cases, labels = two_channels(0, each=4)
    pipeline = make_pipeline(FunctionTransformer(np.negative), model)
    grid = {"bagofpatternsclassifier__alphabet": [4], "bagofpatternsclassifier__window": [2, 24]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(cases, labels)
    assert search.best_estimator_[-1].params_["windows"] == [search.best_estimator_[-1].window]
    assert search.score(*two_channels(1, each=2)) == 1
    with pytest.raises(ValueError, match="'size' is none of window"):
        model.set_params(size=3)


@pytest.mark.parametrize("method", ["ridge", "nearest"])
def test_scores_rank_the_classes(method):
    cases, labels = two_channels(0, each=3)
    model = BagOfPatternsClassifier(24, method=method)
    table, is_saw = pd.DataFrame(cases[:, 0]), [label.startswith("saw") for label in labels]
    assert cross_val_score(model, table, is_saw, cv=2, scoring="roc_auc").tolist() == [1, 1]
    best = model.fit(cases, labels).decision_function(cases).argmax(axis=1)
    assert model.classes_[best].tolist() == labels


@pytest.mark.parametrize("method", ["ridge", "nearest"])
def test_only_both_channels_tell_the_classes_apart(method):
    (train, known), (test, labels) = two_channels(0, each=3), two_channels(1, each=3)
    model = BagOfPatternsClassifier(method=method)
    assert model.fit(train[:, :1], known).score(test[:, 0], labels) < 0.9
    model.fit([pd.DataFrame({"x": x, "y": y}) for x, y in train], known)
    swapped = [{"y": y[at:], "x": x[at:]} for at, (x, y) in enumerate(test)]
    frames = list(map(pl.DataFrame, swapped))
    for form in (test, test.transpose(0, 2, 1), test.tolist(), swapped, frames):
        assert model.predict(form).tolist() == labels
    with pytest.raises(ValueError, match=r"1 channel.*the first had 2"):
        model.predict(test[:, 0])
    test[0, 1] = np.nan
    assert model.predict(test)[0].startswith("saw")


def test_the_nearest_series_is_nearest_over_all_channels():
    cases = np.random.default_rng(0).normal(size=(12, 3, 60))
    words = [[oracles.sax_words(x, 10, 3, 3) for x in case] for case in cases]
    bags = [
        {f"{at}{word}": n for at, each in enumerate(case) for word, n in oracles.bag(each).items()}
        for case in words
    ]
    counts = pd.DataFrame(bags).fillna(0).to_numpy()
    model = BagOfPatternsClassifier(10, 3, 3, method="nearest").fit(cases[:8], range(8))
    expected = np.linalg.norm(counts[8:, None] - counts[:8], axis=2)
    np.testing.assert_allclose(-model.decision_function(cases[8:]), expected)


@pytest.mark.slow
def test_scikit_learn_is_not_needed():
    code = "import sys; sys.modules['sklearn'] = None; import streamsim as ss; "
    code += "ss.search.BagOfPatternsClassifier().fit([range(9)], [1]).get_params()"
    subprocess.run([sys.executable, "-c", code], check=True)
