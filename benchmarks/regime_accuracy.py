"""Score changes of regime on the Time Series Segmentation Benchmark, with cross-validation.

Run `python -m benchmarks.regime_accuracy FOLDER`. The folder's `index.csv` has the columns `file`,
`changes` and `class_changes`: a file of one column, its true changes, and those that ClaSS found.
"""

import csv
import sys
from itertools import pairwise, product
from pathlib import Path
from unittest.mock import patch

import numpy as np

import streamsim as ss
from streamsim.online.regimes import detector

THRESHOLDS = list(product((2.9, 3.3, 3.7), (0.3, 0.4, 0.5)))
FOLDS, SHUFFLES = 5, 100


def covering(true: list[int], found: list[int], length: int) -> float:
    """Give each point the best overlap, over their union, of its true segment with a found one."""
    ours = np.array(list(pairwise([0, *found, length])))
    total = 0.0
    for start, end in pairwise([0, *true, length]):
        shared = np.minimum(ours[:, 1], end) - np.maximum(ours[:, 0], start)
        spanned = np.maximum(ours[:, 1], end) - np.minimum(ours[:, 0], start)
        total += (end - start) * (shared / spanned).max()
    return total / length


def score(values: np.ndarray, true: list[int]) -> float:
    regimes = ss.Regimes()
    found = [change.start for change in regimes.extend(values) + regimes.flush()]
    return covering(true, found, len(values))


def cross_validated(scores: np.ndarray) -> float:
    """Score each fold of the series, which are the columns, by the best row on the others."""
    rng, held_out = np.random.default_rng(0), []
    for _ in range(SHUFFLES):
        for fold in np.array_split(rng.permutation(scores.shape[1]), FOLDS):
            held_out += scores[np.delete(scores, fold, axis=1).mean(axis=1).argmax(), fold].tolist()
    return float(np.mean(held_out))


def main(folder: Path) -> None:
    cases, theirs, scores = [], [], []
    for row in csv.DictReader((folder / "index.csv").read_text().splitlines()):
        values = np.loadtxt(folder / row["file"], skiprows=1)
        true, found = ([*map(int, row[key].split())] for key in ("changes", "class_changes"))
        cases.append((values, true))
        theirs.append(covering(true, found, len(values)))
    backwards = [(x[::-1], [len(x) - at for at in reversed(true)]) for x, true in cases]
    print(f"ClaSS, as published: {np.mean(theirs):.3f}")
    print(f"Defaults: {np.mean([score(*case) for case in cases]):.3f}")
    print(f"Defaults, backwards: {np.mean([score(*case) for case in backwards]):.3f}")
    for errors, skill in THRESHOLDS:
        with patch.multiple(detector, _ERRORS=errors, _LEAST_SKILL=skill):
            scores.append([score(*case) for case in cases])
    print(f"Cross-validated: {cross_validated(np.array(scores)):.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
