"""Count PVCs found and false matches on MIT-BIH records, with and without counter-examples.

Run `python -m benchmarks.pvc_counter_examples FOLDER`, on the folder of `pvc_methods`. The first
false match of a record becomes a counter-example, then the first that remains, up to three.
"""

import sys
from pathlib import Path

import numpy as np

import streamsim as ss
from benchmarks.pvc_methods import AFTER, BEFORE, judge, read_records, template_of

CORRECTIONS = 3


def starts_of(rule: ss.MatchRule, values: np.ndarray) -> np.ndarray:
    monitor = ss.Monitor([rule])
    return np.array([event.start for event in monitor.extend("ecg", values) + monitor.flush()])


def corrected(rule: ss.MatchRule, values: np.ndarray, pvcs: np.ndarray) -> ss.MatchRule:
    for _ in range(CORRECTIONS):
        for start in judge(starts_of(rule, values), pvcs)[1][:1]:
            rule = rule.replace(unless=[*rule.unless, values[start : start + BEFORE + AFTER]])
    return rule


def scores(values: np.ndarray, pvcs: np.ndarray) -> dict[str, tuple[int, int]]:
    plain, half = ss.MatchRule("pvc", template_of(values, pvcs)), len(values) // 2
    trials = {
        "Whole record, no counter-examples": (plain, 0),
        "Whole record, three from it": (corrected(plain, values, pvcs), 0),
        "Second half, no counter-examples": (plain, half),
        "Second half, three from the first": (corrected(plain, values[:half], pvcs), half),
    }
    counts = {}
    for label, (rule, first) in trials.items():
        found, false = judge(starts_of(rule, values[first:]) + first, pvcs)
        counts[label] = found, len(false)
    return counts


def main(folder: Path) -> None:
    records = {name: scores(*record) for name, record in read_records(folder).items()}
    print("| Found / false |", " | ".join(records), "| All |\n" + "|---" * (len(records) + 2) + "|")
    for label in next(iter(records.values())):
        row = [record[label] for record in records.values()]
        cells = (f"{found:,} / {false:,}" for found, false in (*row, np.sum(row, axis=0)))
        print(f"| {label} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
