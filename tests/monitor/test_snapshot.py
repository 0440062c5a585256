"""What lets stored state outlive a release: resolved settings, names and versions."""

import io
import tracemalloc

import numpy as np
import pytest

import streamsim as ss
from streamsim.monitor import snapshot
from streamsim.monitor.migrations import format_1
from streamsim.monitor.recent_samples import RecentSamples
from streamsim.monitor.rules.registry import load_rule
from streamsim.online.matching.method import Method
from tests.support.shared_data import EXAMPLES

ECG = np.loadtxt(EXAMPLES / "ecg.csv", delimiter=",", skiprows=1, usecols=1)[:12000]
PVC = ECG[5658:5730]


def half_way():
    rules = [ss.MatchRule("pvc", PVC), ss.MotifRule("repeat", 72), ss.NearestRule("near", PVC)]
    monitor = ss.Monitor(rules)
    monitor.extend("ecg", ECG[:5000])
    return monitor


def the_rest(monitor):
    return monitor.extend("ecg", ECG[5000:]) + monitor.flush()


def stored_state(monitor):
    return snapshot.decode(io.BytesIO(monitor.snapshot()))


def test_a_changed_default_leaves_a_restored_rule_as_it_was(monkeypatch):
    stored, expected = half_way().snapshot(), the_rest(half_way())
    monkeypatch.setattr(Method, "default_correlation", 0.999)
    monkeypatch.setitem(ss.MotifRule.__init__.__kwdefaults__, "history", 500)
    assert the_rest(half_way()) != expected
    restored = ss.Monitor.restore(stored)
    assert the_rest(restored) == expected
    assert restored.rules[0].to_dict()["min_correlation"] == 0.9


def test_unchanged_defaults_stay_defaults():
    restored = ss.Monitor.restore(half_way().snapshot())
    assert restored.rules[1].to_dict() == {"kind": "motif", "name": "repeat", "window": 72}


def test_runners_are_found_by_their_rules_names():
    stored = stored_state(half_way())
    stored["runners"].reverse()
    assert the_rest(ss.Monitor.load(stored)) == the_rest(half_way())


def test_a_part_is_migrated_once_and_a_newer_one_is_refused(monkeypatch):
    expected, old = the_rest(half_way()), stored_state(half_way())
    for runner in old["runners"]:
        recent = runner["state"]["recent"]
        recent["state"] = {name.upper(): array for name, array in recent["state"].items()}

    def lower_names(state, owner):
        assert all(name.isupper() for name in state)
        return {name.lower(): array for name, array in state.items()}

    with monkeypatch.context() as later:
        later.setattr(RecentSamples, "migrations", (*RecentSamples.migrations, lower_names))
        new = ss.Monitor.load(old).snapshot()
        assert the_rest(ss.Monitor.restore(new)) == expected
    with pytest.raises(ss.InputError, match="upgrade streamsim"):
        ss.Monitor.restore(new)


@pytest.mark.parametrize("size", [1, 7, 4096, 1 << 30])
def test_a_snapshot_is_read_in_pieces_of_any_size(size):
    monitor = ss.Monitor([ss.MatchRule("pvc", PVC)])
    monitor.extend("ecg", ECG[:5700])
    data, reader = monitor.snapshot(), snapshot.SnapshotReader()
    assert snapshot.SnapshotWriter(monitor.dump()).size == len(data)
    for start in range(0, len(data), size):
        reader.feed(data[start : start + size])
    assert ss.Monitor.load(reader.finish()).snapshot() == data


@pytest.mark.parametrize("spelling", [str, lambda path: path])
def test_saving_to_a_path_and_restoring_from_it(tmp_path, spelling):
    monitor = ss.Monitor([ss.MatchRule("q", ECG[:72])])
    monitor.extend("s", ECG[:100])
    monitor.save(spelling(tmp_path / "snapshot"))
    assert ss.Monitor.restore(spelling(tmp_path / "snapshot")).snapshot() == monitor.snapshot()


def test_saving_and_restoring_make_no_second_copy(tmp_path):
    monitor = ss.Monitor([ss.MatchRule("long", ECG[:4096])])
    monitor.extend([f"s{number}" for number in range(256)], np.zeros(256))
    monitor.warm_up()
    tracemalloc.start()
    try:
        with (tmp_path / "snapshot").open("wb") as file:
            monitor.save(file)
        saving = tracemalloc.get_traced_memory()[1]
        with (tmp_path / "snapshot").open("rb") as file:
            restored = ss.Monitor.restore(file)
        held, restoring = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    size = (tmp_path / "snapshot").stat().st_size
    assert max(saving, restoring - held) < size / 10
    assert restored.positions() == monitor.positions()


# Format 1 left these out. If one changes, `format_1` has to fill in the value given here.
WORKED_OUT_IN_FORMAT_1 = [
    ({"kind": "match"}, {"min_correlation": 0.9, "settle": 9, "cooldown": 36, "min_scale": 0}),
    ({"kind": "match", "method": "dtw"}, {"min_correlation": 0.96, "band": 8}),
    (
        {"kind": "match", "method": "bop"},
        {"min_correlation": 0.8, "window": 17, "word_length": 6, "alphabet": 4},
    ),
    (
        {"kind": "match", "method": "abba"},
        {"min_correlation": 0.5, "tol": 0.1, "alpha": 0.5, "max_edits": 2},
    ),
    (
        {"kind": "match", "method": "envelope"},
        {"min_fraction": 0.85, "window": 9, "epsilon": 0.3, "max_gap": 9, "min_length": 18}
        | {"scale_tolerance": 1.2, "stride": 1},
    ),
    (
        {"kind": "match", "method": "spring", "normalize": False, "max_distance": 1},
        {"max_length": 1024},
    ),
    ({"kind": "nearest"}, {"min_correlation": 0.9, "settle": 36, "cooldown": 36}),
    ({"kind": "motif"}, {"min_correlation": 0.9, "settle": 36, "cooldown": 72}),
]


@pytest.mark.parametrize(("given", "expected"), WORKED_OUT_IN_FORMAT_1)
def test_rules_of_format_1_keep_their_defaults(given, expected):
    rule = load_rule(format_1.rule({"name": "a", "template": PVC.tolist(), **given}))
    assert {key: rule.settings()[key] for key in expected} == expected
