"""Threads that divide a batch's series leave no trace in the events or the state."""

import threading

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor.rules import threaded_scan
from tests.support.deliveries import ECG, PVC

RULES = {
    "templates": [ss.MatchRule("a", PVC), ss.NearestRule("b", PVC[:40], k=2)],
    "some series": [ss.MatchRule("a", np.diff(PVC), series="s*[0-4]", transform="diff")],
    "a method with state": [ss.MatchRule("a", PVC, method="bop")],
    "motif": [ss.MotifRule("a", 72, history=1024)],
    "novelty": [ss.NoveltyRule("a", sensitivity=3)],
}


def run(rules, threads):
    monitor, events = ss.Monitor(rules, shapes=True), []
    monitor.use_threads(threads)
    # More series join, so the rows move between batches.
    for part, series in zip(np.split(np.arange(len(ECG)), 6), [2, 5, 5, 9, 12, 12], strict=True):
        owners = ss.Coded([f"s{n}" for n in range(series)], np.arange(6000) // 500 % series)
        events += monitor.extend(owners, ECG[part], part / 120)
    return events + monitor.flush(), monitor.snapshot()


@pytest.mark.parametrize("kind", RULES)
def test_threads_change_nothing(kind, monkeypatch):
    expected, scanning = run(RULES[kind], 1), set()
    runner = type(ss.Monitor(RULES[kind])._engine.runners[0])
    scan = runner.scan
    monkeypatch.setattr(threaded_scan, "_SECONDS_A_THREAD", 1e-12)
    monkeypatch.setattr(
        runner, "scan", lambda *all: scanning.add(threading.get_ident()) or scan(*all)
    )
    assert run(RULES[kind], 3) == expected
    assert expected[0]
    assert len(scanning) > 1
