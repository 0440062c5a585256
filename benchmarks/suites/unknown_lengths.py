"""How often motifs and discords are right when no length is given. It needs `../shared/data`."""

import csv
from collections.abc import Iterator
from itertools import product
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from benchmarks.harness import Row
from streamsim import search

DATA = Path(__file__).parents[3] / "shared" / "data"
# None of these was used to choose the search's constants.
SHAPES = ("BeetleFly", "BirdChicken", "OSULeaf", "ToeSegmentation1", "Lightning2", "Worms")
LONGEST_SERIES = 32_000
SLACK = 100  # points, as the UCR anomaly archive allows


def planted(name: str, count: int, pole: float) -> tuple[np.ndarray, np.ndarray, int]:
    """Return noise that holds some different examples of one class, their starts and length."""
    random = np.random.default_rng([count, *name.encode()])
    table = np.loadtxt(DATA / f"ucr_classification/{name}_TRAIN.tsv.gz")
    examples = random.permutation(table[table[:, 0] == table[0, 0], 1:])[:count]
    length = examples.shape[1]
    starts = random.integers(2 * length, 5 * length, count).cumsum()
    noise = random.standard_normal(starts[-1] + 3 * length)
    x = lfilter([0.5 * np.sqrt(1 - pole**2)], [1, -pole], noise)
    for start, example in zip(starts, examples, strict=True):
        x[start : start + length] = example
    return x, starts, length


def f1(motif: search.Motif, starts: np.ndarray, length: int) -> float:
    """An occurrence is right if it shares half of the shorter window with a planted one."""
    own = np.array(motif.starts)[:, None]
    shared = np.minimum(own + motif.window, starts + length) - np.maximum(own, starts)
    found = (shared >= min(motif.window, length) / 2).any(axis=0).sum()
    return float(2 * min(found, len(own)) / (len(own) + len(starts)))


def motifs() -> Iterator[Row]:
    scores = []
    for name, count, pole in product(SHAPES, (3, 8), (0.0, 0.95)):
        x, *truth = planted(name, count, pole)
        guessed = search.find_motifs(x, k=1, progress=False)
        told = search.find_motifs(x, truth[1], 1, occurrences=count, progress=False)
        scores.append([f1(found[0], *truth) for found in (guessed, told)])
    ours, told = np.mean(scores, axis=0)
    work = f"Top motif's F1, {len(scores)} planted sets"
    yield Row(work, f"{ours:.2f}", f"told the length and the count {told:.2f}")


def discords() -> Iterator[Row]:
    hits = []
    with (DATA / "ucr_anomaly/index.csv").open() as index:
        for row in csv.DictReader(index):
            x = np.loadtxt(DATA / "ucr_anomaly" / row["file"], skiprows=1)
            if len(x) <= LONGEST_SERIES:
                first, last = int(row["anomaly_start"]) - SLACK, int(row["anomaly_end"]) + SLACK
                tops = (search.find_discords(x, n, 1, progress=False)[0] for n in (None, 128))
                hits.append([top.start < last and top.end > first for top in tops])
    ours, fixed = np.sum(hits, axis=0)
    work = f"Top discord is the anomaly, of {len(hits)} UCR series"
    yield Row(work, str(ours), f"at a window of 128 {fixed}")


def run() -> Iterator[Row]:
    yield from motifs()
    yield from discords()
