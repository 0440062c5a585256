"""The example ECG as a stream, and the events that it must give by any way in."""

import json
from functools import cache

import streamsim as ss
from streamsim.formats.tables.templates import read_sampled
from streamsim_connectors.files import load_series
from tests.support.shared_data import ROOT

PVC = ROOT / "examples/data/pvc.csv"
PVC_OPTIONS = ("--template", PVC, "--min-correlation", 0.95)
PVC_RULE = ss.MatchRule("pvc", read_sampled(PVC).values, min_correlation=0.95)
EPOCH_MS = 1_700_000_000_000


@cache
def ecg_points():
    """Pairs of a time, in whole epoch milliseconds, and a value."""
    ecg = load_series(ROOT / "examples/data/ecg.csv")["value"]
    times = (EPOCH_MS + round(1000 * time) for time in ecg.times.tolist())
    return list(zip(times, ecg.values.tolist(), strict=True))


def ecg_batches(size=100):
    """Standard records that name no series."""
    parts = (zip(*ecg_points()[at : at + size], strict=True) for at in range(0, 36_000, size))
    return [json.dumps({"times": times, "values": values}).encode() for times, values in parts]


def assert_pvcs(events, series):
    """Events, or their JSON, are those of a plain monitor that is given the values."""
    values = [value for _, value in ecg_points()]
    expected = [(series, e.start, e.distance) for e in ss.Monitor([PVC_RULE]).extend("a", values)]
    found = [each if isinstance(each, dict) else json.loads(each.to_json()) for each in events]
    assert len(found) == 84
    assert [(each["series"], each["start"], each["distance"]) for each in found] == expected
