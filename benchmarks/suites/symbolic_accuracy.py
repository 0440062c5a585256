"""How well symbols classify, cluster, rebuild and forecast. The first two need `../shared/data`."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score

from benchmarks.harness import Row, ecg
from streamsim import ABBA, FABBA
from streamsim.online.transcript import abba_transcript
from streamsim.river.abba_forecaster import ABBAForecaster
from streamsim.search import BagOfPatternsClassifier, PatternMatrix
from tests.support.shared_data import ROOT
from tests.support.symbolic_data import WAVES, ecg_excerpts, ucr

PUBLISHED = ROOT.parent / "shared" / "data" / "ucr_classification" / "published_accuracy.csv"
LAGS = 32
PERIODS = (24, 37.3, 50, 64, 73.5, 100, 150.5)


def _classification() -> Iterator[Row]:
    published = pd.read_csv(PUBLISHED, index_col="dataset")
    sets = [(ucr(name, "TRAIN"), ucr(name, "TEST")) for name in published.index]
    for method, peers in (("nearest", ["BoP"]), ("ridge", ["SAXVSM", "BOSS"])):
        model = BagOfPatternsClassifier(method=method)
        ours = np.mean([model.fit(*train).score(*test) for train, test in sets])
        theirs = ", ".join(f"{peer} {published[peer].mean():.3f}" for peer in peers)
        yield Row(f'Mean accuracy, `method="{method}"`', f"{ours:.3f}", theirs)


def _clustering() -> Iterator[Row]:
    excerpts, records = ecg_excerpts()
    matrix, points = PatternMatrix(excerpts), np.array([(x - x.mean()) / x.std() for x in excerpts])
    euclidean = {
        "ward": fcluster(linkage(points, "ward"), 5, "maxclust"),
        "kmeans": KMeans(5, n_init=20, random_state=0).fit_predict(points),
    }
    for method, labels in euclidean.items():
        ours, theirs = (
            adjusted_rand_score(records, y) for y in (matrix.cluster(5, method), labels)
        )
        yield Row(f"Adjusted Rand index, ECG, {method}", f"{ours:.2f}", f"Euclidean {theirs:.2f}")
    chosen = matrix.cluster()
    score = f"{adjusted_rand_score(records, chosen):.2f} ({chosen.max() + 1} groups)"
    yield Row("Adjusted Rand index, ECG, ward without k", score, "")


def _rebuilding() -> Iterator[Row]:
    x = ecg(36_000)
    models = {"FABBA()": FABBA(), "FABBA(alpha=0.1)": FABBA(alpha=0.1), "ABBA()": ABBA()}
    for name, model in models.items():
        found = abba_transcript(x, model, model.fit_transform(x)).summary()
        ours = f"{found['rmse']:.3f} at a ratio of {found['compression_ratio']:.1f}"
        beside = f"pieces {found['piece_rmse']:.3f}, standard deviation {found['std']:.3f}"
        yield Row(f"Reconstruction error, ECG, `{name}`", ours, beside)


def _autoregression(x: np.ndarray, horizon: int) -> np.ndarray:
    rows = np.lib.stride_tricks.sliding_window_view(x, LAGS + 1)
    *weights, constant = np.linalg.lstsq(np.c_[rows[:, :-1], np.ones(len(rows))], rows[:, -1])[0]
    values = list(x[-LAGS:])
    for _ in range(horizon):
        values.append(np.dot(weights, values[-LAGS:]) + constant)
    return np.array(values[LAGS:])


def _forecasting(kind: str, noise: float) -> Row:
    errors = []
    for seed, period in enumerate(PERIODS):
        known, horizon = int(20.3 * period), int(5 * period)
        wave = WAVES[kind](np.arange(known + horizon) / period)
        seen = wave[:known] + noise * np.random.default_rng(seed).standard_normal(known)
        model = ABBAForecaster()
        for value in seen:
            model.learn_one(value)
        forecasts = np.array([model.forecast(horizon), _autoregression(seen, horizon)])
        errors.append(np.sqrt(np.square(forecasts - wave[known:]).mean(axis=1)))
    ours, theirs = np.mean(errors, axis=0)
    work = f"Forecast error, {kind}" + f" with noise of {noise}" * bool(noise)
    return Row(work, f"{ours:.3f}", f"AR({LAGS}) {theirs:.3f}")


def run() -> Iterator[Row]:
    if PUBLISHED.exists():
        yield from _classification()
        yield from _clustering()
    yield from _rebuilding()
    for kind, noise in (("sine", 0), ("triangle", 0), ("square", 0), ("sine", 0.1), ("sine", 0.3)):
        yield _forecasting(kind, noise)
