"""Cross-validate the novelty detector's main thresholds, by series, on WSD and AIOps.

    python -m benchmarks.novelty_tuning

Every setting of the grid runs through a monitor on every series. Each fold of series is then scored
with the setting that does best on the other folds. The detector's other constants stay as they are.
"""

import itertools
from collections.abc import Iterator
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

import streamsim as ss
from benchmarks.labelled_alerts import DATA, incident_counts
from streamsim.online.novelty import bank, settings

FACTORS = {"level_bar": (0.85, 1, 1.15), "range_margin": (0.75, 1)}
MOST_FALSE_PAGES = {"wsd": 0.07, "aiops": 0.09}  # a series-day
FOLDS, SHUFFLES, WARM_UP = 5, 20, 1440


def _counts(tables: list[np.ndarray], factors: dict[str, float]) -> Iterator[np.ndarray]:
    def scaled(options: settings.Options) -> Any:
        values = settings.settings_for(options)
        for name, factor in factors.items():
            values[name] *= factor
        return values

    with patch.object(bank, "settings_for", scaled):
        for times, values, labels in tables:
            events = ss.Monitor([ss.NoveltyRule("odd")]).extend("s", values, times)
            paged = np.searchsorted(times, [one.end_time for one in events if one.is_trouble])
            yield incident_counts(times, labels, paged, WARM_UP)


def _figures(counts: np.ndarray) -> tuple[Any, Any]:
    """Return F1 and the false pages a series-day, from `counts[..., series, count]`."""
    caught, incidents, pages, false, days = counts.sum(axis=-2).T
    return 2 * caught / (incidents + pages), false / days


def _best(counts: np.ndarray, sources: np.ndarray) -> int:
    """Choose the setting with the highest total F1, among those with few enough false pages."""
    merit = np.zeros(len(counts))
    for source, most in MOST_FALSE_PAGES.items():
        f1, false = _figures(counts[:, sources == source])
        merit += f1 - 100 * np.maximum(false - most, 0)
    return int(merit.argmax())


def _held_out(counts: np.ndarray, sources: np.ndarray, seed: int) -> np.ndarray:
    folds = np.random.default_rng(seed).permutation(len(sources)) % FOLDS
    chosen = [_best(counts[:, folds != fold], sources[folds != fold]) for fold in range(FOLDS)]
    return counts[np.take(chosen, folds), np.arange(len(sources))]


def main() -> None:
    paths = sorted((DATA / "operations").glob("*_*"))
    sources = np.array([path.name.split("_")[0] for path in paths])
    tables = [pd.read_csv(path).to_numpy(float).T.copy() for path in paths]
    grid = [dict(zip(FACTORS, one, strict=True)) for one in itertools.product(*FACTORS.values())]
    counts = np.array([list(_counts(tables, factors)) for factors in grid])
    results = {
        "cross-validated": np.array([_held_out(counts, sources, seed) for seed in range(SHUFFLES)]),
        "default": counts[[grid.index(dict.fromkeys(FACTORS, 1))]],
    }
    for source, (name, result) in itertools.product(MOST_FALSE_PAGES, results.items()):
        f1, false = _figures(result[:, sources == source])
        print(f"{source}, {name}: F1 {f1.mean():.3f}, {false.mean():.3f} false pages a series-day")
    print("Best on all series, as factors of the default:", grid[_best(counts, sources)])


if __name__ == "__main__":
    main()
