"""Search over history, beside aeon 1.3.0, STUMPY and SCAMP."""

import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyscamp
import stumpy
from scipy.stats import zscore

from benchmarks import isolated_peers
from benchmarks.harness import Row, compare, ecg, median_seconds, random_walk
from streamsim.search import MassSNN, RandomProjectionIndexANN, StompMotif

LENGTH = 256
SEEDS = (0, 1, 2)


def seconds_once(job: Callable[[], object], clock: Callable[[], float]) -> float:
    began = clock()
    job()
    return clock() - began


def mass(kind: str, x: np.ndarray, query: np.ndarray) -> Iterator[Row]:
    """STUMPY is timed on its distance profile alone, which is less work."""
    aeon = isolated_peers.run("mass", series=x, query=query, k=3)

    def search(normalize: bool) -> np.ndarray:
        return MassSNN(LENGTH, normalize).fit(x).predict(query, k=3)[0]

    for normalize, seconds, starts in zip((False, True), *aeon.values(), strict=True):
        np.testing.assert_array_equal(search(normalize), starts)
        profile = partial(stumpy.mass, query, x, normalize=normalize)
        ours, theirs = median_seconds(partial(search, normalize), profile, repeats=3)
        peer = ("aeon", float(seconds)) if seconds < theirs else ("`stumpy.mass`", theirs)
        work = f"`MassSNN`, 10^6 points, {kind}, {'normalised' if normalize else 'raw'}"
        yield compare(work, ours, *peer, 10)


def stomp() -> Iterator[Row]:
    x = random_walk(131_072)

    def motifs(threads: int) -> object:
        return StompMotif(LENGTH, True, n_jobs=threads, progress=False).fit_predict(x, k=3)

    def scamp(threads: int) -> object:
        return pyscamp.selfjoin(x, LENGTH, threads=threads)

    cpu, wall, work = time.process_time, time.perf_counter, "`StompMotif`, 131,072 points"
    (ours,) = median_seconds(partial(motifs, 1), repeats=3)
    stumpy.stump(x[:1024], LENGTH)
    stump = seconds_once(partial(stumpy.stump, x, LENGTH), cpu)
    yield compare(f"{work}, one thread", ours, "`stumpy.stump`", stump, 10)
    yield compare(f"{work}, one thread", ours, "pyscamp", seconds_once(partial(scamp, 1), cpu), 2.5)
    one, two = median_seconds(partial(motifs, 1), partial(motifs, 2), repeats=3, clock=wall)
    yield compare(
        f"{work}, two threads", two, "pyscamp", seconds_once(partial(scamp, 2), wall), 2.5
    )
    yield compare(f"{work}, two threads", two, "itself on one", one, 1.7)


def index() -> Iterator[Row]:
    walks = np.random.default_rng(7).standard_normal((100_100, 1, 128)).cumsum(axis=2)
    cases, queries = walks[100:], walks[:100]
    truth = np.argsort(zscore(queries[:, 0], axis=1) @ zscore(cases[:, 0], axis=1).T)[:, -10:]

    def recall(found_by_seed: list) -> float:
        hits = (zip(truth, found, strict=True) for found in found_by_seed)
        return float(np.mean([np.isin(*pair) for pairs in hits for pair in pairs]))

    aeon = isolated_peers.run("index", cases=cases, queries=queries, k=10, seeds=SEEDS)
    indexes = [RandomProjectionIndexANN(random_state=seed).fit(cases) for seed in SEEDS]
    build, query, reranked = median_seconds(
        lambda: RandomProjectionIndexANN().fit(cases),
        lambda: indexes[0].predict(queries, k=10),
        lambda: indexes[0].predict(queries, k=10, rerank=True),
    )
    yield compare("Index of 100,000 cases, build", build, "aeon", float(aeon["build"]), 5)
    yield compare("Index, 100 queries", query, "aeon", float(aeon["query"]), 5)
    yield compare("Index, 100 queries, re-ranked", reranked, "aeon", float(aeon["query"]), 5)
    plain, best = (
        recall([each.predict(queries, k=10, rerank=rerank)[0] for each in indexes])
        for rerank in (False, True)
    )
    theirs = recall(aeon["found"])
    yield Row("Index, recall at 10", f"{plain:.3f}", f"aeon {theirs:.3f}", plain / theirs, 1)
    yield Row("Index, recall at 10, re-ranked", f"{best:.3f}", "a recall of 0.9", best / 0.9, 1)


def run() -> Iterator[Row]:
    yield from mass("random walk", random_walk(10**6), random_walk(LENGTH, seed=1))
    # The recording repeats to fill the length, and the noise keeps its copies apart.
    beats = ecg(10**6) + 0.01 * np.random.default_rng(0).standard_normal(10**6)
    yield from mass("ECG", beats, ecg(10**4)[5658:][:LENGTH])
    yield from index()
    yield from stomp()
