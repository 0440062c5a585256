"""Every released snapshot format must open whole, and carry on as if never stored.

`python -m tests.stored.test_snapshots` writes the files for a new format. Older ones never change.
"""

import gzip
from pathlib import Path

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.snapshot import FORMAT_VERSION
from tests.support.shared_data import EXAMPLES

TIMES, ECG = np.loadtxt(EXAMPLES / "ecg.csv", delimiter=",", skiprows=1)[3500:9000].T
PVC = np.loadtxt(EXAMPLES / "pvc.csv", delimiter=",", skiprows=1, usecols=1)
STORED_AT = 2233  # just after the first PVC, so that its match is still held
CLOCKS = {"arrival": {}, "grid": {"step": 1 / 120, "lateness": 0.05}}


def half_way(clock):
    rules = [
        ss.MatchRule("pvc", PVC, 0.95),
        ss.NearestRule("near", PVC[::-1], k=3, min_correlation=0.5),
        ss.MotifRule("repeat", 72, history=600),
    ]
    if clock == "arrival":
        rules += [
            ss.MatchRule(method, PVC, method=method)
            for method in ("dtw", "envelope", "bop", "abba")
        ]
        rules += [ss.MatchRule("spring", PVC, max_distance=3, normalize=False, method="spring")]
        rules += [ss.NoveltyRule("novel", history=2048, sensitivity=2)]
    monitor = ss.Monitor(rules, shapes=True, **CLOCKS[clock])
    monitor.extend("ecg", ECG[:STORED_AT], TIMES[:STORED_AT] + 0.004)
    return monitor


def the_rest(monitor):
    return monitor.extend("ecg", ECG[STORED_AT:], TIMES[STORED_AT:] + 0.004) + monitor.flush()


def path_of(version, clock):
    return Path(__file__).parent / f"format-{version}-{clock}.snapshot.gz"


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("version", [1])
def test_a_stored_snapshot_carries_on(version, clock):
    stored = ss.Monitor.restore(gzip.decompress(path_of(version, clock).read_bytes()))
    fresh = half_way(clock)
    assert (stored.rules, stored.stats, stored.holding()) == (fresh.rules, fresh.stats, ["ecg"])
    events = the_rest(stored)
    assert events == the_rest(fresh)
    assert {event.rule for event in events} == {rule.name for rule in stored.rules}


if __name__ == "__main__":
    for name in CLOCKS:
        with path_of(FORMAT_VERSION, name).open("xb") as file:
            file.write(gzip.compress(half_way(name).snapshot(), mtime=0))
