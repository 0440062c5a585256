"""Count the PVCs that each match method finds, and its false matches, on MIT-BIH records.

Run `python -m benchmarks.pvc_methods FOLDER`. The folder holds `mitdb_N.csv.gz` (one column of
values at 360 Hz) and `mitdb_N_beats.csv` (`sample,symbol`) for each record N.
"""

import sys
from pathlib import Path

import numpy as np

import streamsim as ss

BEFORE, AFTER = 72, 144  # the template's samples around a beat's label: 0.2 s and 0.4 s
TOLERANCE = 54  # 0.15 s

SETTINGS = {
    "Euclidean, 0.9 (default)": {},
    "Euclidean, 0.95": {"min_correlation": 0.95},
    "DTW, 0.9": {"method": "dtw", "min_correlation": 0.9},
    "DTW, 0.96 (default)": {"method": "dtw"},
    "DTW, 0.97": {"method": "dtw", "min_correlation": 0.97},
    "DTW, 0.99": {"method": "dtw", "min_correlation": 0.99},
    "DTW, 0.95, band 8": {"method": "dtw", "min_correlation": 0.95, "band": 8},
    "Envelope, 0.8 (default)": {"method": "envelope"},
}


def template_of(values: np.ndarray, pvcs: np.ndarray) -> np.ndarray:
    first = pvcs[pvcs >= BEFORE][0]
    return values[first - BEFORE : first + AFTER]


def judge(starts: np.ndarray, pvcs: np.ndarray) -> tuple[int, np.ndarray]:
    """Return how many PVCs some matches find, and the starts of the false ones."""
    near = np.abs(starts[:, None] + BEFORE - pvcs) <= TOLERANCE
    return near.any(axis=0).sum(), starts[~near.any(axis=1)]


def score(values: np.ndarray, pvcs: np.ndarray, options: dict) -> tuple[int, int]:
    matcher = ss.TemplateMatcher({"pvc": template_of(values, pvcs)}, **options)
    starts = np.array([match.start for match in matcher.extend(values) + matcher.flush()])
    found, false = judge(starts, pvcs)
    return found, len(false)


def read_records(folder: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    records = {}
    for path in sorted(folder.glob("mitdb_*.csv.gz")):
        name = path.name.removesuffix(".csv.gz")
        beats = np.genfromtxt(folder / f"{name}_beats.csv", None, delimiter=",", names=True)
        pvcs = beats["sample"][beats["symbol"] == "V"]
        records[name.removeprefix("mitdb_")] = np.loadtxt(path, skiprows=1), pvcs
    return records


def main(folder: Path) -> None:
    records = read_records(folder)
    counts = [len(pvcs) for _, pvcs in records.values()]
    print("| Record |", " | ".join(records), "| All |\n" + "|---" * (len(records) + 2) + "|")
    print("| PVCs |", " | ".join(f"{count:,}" for count in (*counts, sum(counts))), "|")
    for label, options in SETTINGS.items():
        scores = [score(values, pvcs, options) for values, pvcs in records.values()]
        cells = (f"{found:,} / {false:,}" for found, false in (*scores, np.sum(scores, axis=0)))
        print(f"| {label} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
