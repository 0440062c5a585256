"""Count novelty's pages on WSD and AIOps when each false one is marked as normal.

    python -m benchmarks.novelty_marks

A series is given a day at a time. After each day its false pages are marked, with the values up to
their incident's end, so a mark affects only later days. How much further a change may go
was chosen on these series.
"""

import numpy as np
import pandas as pd

import streamsim as ss
from benchmarks.labelled_alerts import DATA, incident_counts
from benchmarks.novelty_tuning import WARM_UP

DAY, CONTEXT, LABEL_MARGIN = 1440, 128, 60


def counts(times: np.ndarray, values: np.ndarray, labels: np.ndarray, marks: bool) -> np.ndarray:
    monitor, paged = ss.Monitor([rule := ss.NoveltyRule("odd")]), []
    for begin in range(0, len(values), DAY):
        stop = min(begin + DAY, len(values))
        events = monitor.extend("s", values[begin:stop], times[begin:stop])
        events = [event for event in events if event.end_time is not None]
        rows = np.searchsorted(times, [event.end_time for event in events]).tolist()
        ends = {event.incident: row for event, row in zip(events, rows, strict=True)}
        for event, row in zip(events, rows, strict=True):
            paged += [row] * event.is_trouble
            first = max(row - event.end + event.start - CONTEXT, 0)
            last = ends[event.incident] + 1 if ends[event.incident] > row else stop
            if marks and event.is_trouble and not labels[first : last + LABEL_MARGIN].any():
                rule = rule.mark_normal(event, values[first:last], event.end - 1 - (row - first))
        monitor.set_rules([rule])
    return incident_counts(times, labels, np.array(paged, int), WARM_UP)


def main() -> None:
    for source in ("wsd", "aiops"):
        paths = sorted((DATA / "operations").glob(f"{source}_*"))
        tables = [pd.read_csv(path).to_numpy(float).T.copy() for path in paths]
        for marks in (False, True):
            caught, incidents, _, false, _ = sum(counts(*table, marks) for table in tables)
            label = f"{source}, {'with' if marks else 'without'} marks"
            print(f"{label}: {caught:.0f} of {incidents:.0f} incidents, {false:.0f} false pages")


if __name__ == "__main__":
    main()
