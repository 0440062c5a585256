"""Scores detectors on labelled incidents, the Numenta Anomaly Benchmark and the UCR archive."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parents[2] / "shared" / "data"

Scorer = Callable[[np.ndarray], np.ndarray]


def load(name: str) -> pd.DataFrame:
    """Return a data set's index, with each file's series in the column `series`."""
    index = pd.read_csv(DATA / name / "index.csv", keep_default_na=False)
    index["series"] = [
        pd.read_csv(DATA / name / file).iloc[:, -1].to_numpy(float) for file in index.file
    ]
    return index


def incident_counts(
    times: np.ndarray, labels: np.ndarray, pages: np.ndarray, warm_up: int
) -> np.ndarray:
    """Count incidents caught, incidents, pages, false pages and days, after `warm_up` rows.

    Labels within 60 rows of each other are one incident. A page within 10 rows catches it, and a
    page is false unless it comes from 10 rows before an incident to 60 after.
    """
    marked, pages = np.flatnonzero(labels), pages[pages >= warm_up, None]
    firsts = marked[np.diff(marked, prepend=-np.inf) > 60]
    lasts = marked[np.diff(marked, append=np.inf) > 60]
    begun, counted = pages >= firsts - 10, lasts >= warm_up
    caught = (begun & (pages <= lasts + 10)).any(axis=0) & counted
    false = ~(begun & (pages <= lasts + 60)).any(axis=1)
    days = (len(times) - warm_up) * np.median(np.diff(times)) / 86_400
    return np.array([caught.sum(), counted.sum(), len(pages), false.sum(), days])


def _sigmoid(position: np.ndarray) -> np.ndarray:
    return np.where(position > 3, -1, -np.tanh(2.5 * position))


def nab_score(index: pd.DataFrame, alerts: Sequence[Sequence[int]]) -> float:
    """Apply the standard profile of Lavin and Ahmad (2015): 0 for silence, 100 for perfection."""
    earned = possible = 0.0
    for row, raised in zip(index.itertuples(), alerts, strict=True):
        spans = np.array([span.split("-") for span in row.windows.split()], int).reshape(-1, 2)
        probation = min(len(row.series) * 15 // 100, 750)
        at = np.array([alert for alert in raised if alert >= probation], int)
        worth = np.full(len(at), -0.11)
        for first, last in spans:
            worth[at > last] = 0.11 * _sigmoid((at[at > last] - last) / (last - first))
            inside = np.flatnonzero((first <= at) & (at <= last))
            worth[inside] = 0
            if len(inside):
                lead = (at[inside[0]] - last - 1) / (last - first + 1)
                earned += 1 + _sigmoid(lead) / np.tanh(2.5)
            elif last < probation:
                earned += 1
        earned, possible = earned + worth.sum(), possible + 2 * len(spans)
    return float(100 * earned / possible)


def ucr_accuracy(index: pd.DataFrame, scorer: Scorer) -> float:
    """Return the share of series whose top score after training is within 100 of the anomaly."""
    peaks = index.train_end + [
        np.nanargmax(scorer(row.series)[row.train_end :]) for row in index.itertuples()
    ]
    return float(peaks.between(index.anomaly_start - 100, index.anomaly_end + 99).mean())


def spaced(positions: np.ndarray, calm: int = 100) -> list[int]:
    """Keep the alerts that come more than `calm` samples after the last one kept."""
    kept = [-calm - 1]
    for position in positions.tolist():
        if position - kept[-1] > calm:
            kept.append(position)
    return kept[1:]
