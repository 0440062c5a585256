"""What series cost, and the rules and limits that a budget accepts."""

import json
import subprocess
import sys
import tracemalloc
from types import SimpleNamespace

import numpy as np
import proclimits
import pytest

import streamsim as ss
from streamsim.monitor.memory import default_budget
from tests.support.streams import Q

MATCH = ss.MatchRule("q", Q)
LONG = ss.MotifRule("long", 24, history=819_200)
NAMES = [f"s{number}" for number in range(65)]  # the last makes every array double


@pytest.fixture
def container(monkeypatch):
    def limit(size):
        monkeypatch.setattr(proclimits, "get_memory_budget", lambda: SimpleNamespace(limit=size))
        default_budget.cache_clear()

    yield limit
    default_budget.cache_clear()


@pytest.mark.parametrize(
    ("rule", "options"),
    [
        (ss.MatchRule("q", np.sin(np.arange(2000)), transform="diff"), {}),
        (MATCH, {"step": 1, "lateness": 3000}),
        (ss.MotifRule("repeat", 24), {}),
        (ss.NoveltyRule("odd"), {}),
    ],
)
def test_the_budget_covers_the_peak_of_memory_and_not_much_more(rule, options):
    monitor = ss.Monitor([rule], **options)
    monitor.warm_up()
    monitor.extend(NAMES[:-1], np.zeros(64), np.zeros(64))
    charged = monitor.stats.memory
    tracemalloc.start()
    copy = ss.Monitor.restore(monitor.snapshot())
    held = tracemalloc.get_traced_memory()[0]
    copy.forget(NAMES[4:])
    left = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held <= charged <= 2.2 * held
    assert left < held / 4


def test_long_names_and_wide_grids_are_charged_for():
    monitor = ss.Monitor(step=1, lateness=1000, max_memory="10MB")
    monitor.extend([name.ljust(1000, "é") for name in NAMES], np.zeros(65), np.zeros(65))
    assert monitor.stats.memory > 65 * (24 * 1000 + 1000)
    monitor.update("wide", np.zeros(50), 0)  # would widen every series' cells
    assert "wide" not in monitor.positions()


def test_a_rule_that_the_series_cannot_afford_is_refused_and_changes_nothing():
    monitor = ss.Monitor([MATCH], max_memory="1GB")
    monitor.extend(NAMES * 2, np.zeros(130))
    before = monitor.snapshot()
    with pytest.raises(ss.InputError, match=r"rule 'long'.* GiB of memory.*budget is 953\.7 MiB"):
        monitor.add(LONG)
    assert monitor.snapshot() == before
    monitor.add(LONG.replace(series="s1"))


@pytest.mark.parametrize(
    "rule", [LONG, ss.NoveltyRule("odd", history=1 << 22, channels=256, series="arm")]
)
def test_a_rule_too_large_for_one_series_is_refused(rule):
    with pytest.raises(ss.InputError, match="shorten the history"):
        ss.Monitor([rule], max_memory="50MB")


def test_a_new_rule_takes_the_room_of_series_with_one_point():
    monitor = ss.Monitor([MATCH], max_memory="10MB")
    monitor.extend(["a", "a", *NAMES], np.zeros(67))
    monitor.add(ss.MotifRule("repeat", 24))
    assert monitor.positions()["a"] == 2
    assert 5e6 < monitor.stats.memory <= 1e7


def test_a_snapshot_opens_whole_on_a_smaller_machine(container):
    container(8 << 30)
    large = ss.Monitor([MATCH, ss.MotifRule("repeat", 24)])
    large.extend(NAMES * 4, np.repeat(Q[:4], 65))
    container(320 << 20)
    small = ss.Monitor.restore(large.snapshot())
    assert small.stats.memory > small.limits.memory == 32 << 20
    small.set_rules(small.rules)
    small.update("newcomer", 0.0)
    events = small.extend(NAMES * 4, np.repeat(Q[4:], 65)) + small.flush()
    assert sorted(event.series for event in events) == sorted(NAMES)
    assert (small.stats.refused, small.stats.evicted) == (1, 0)


@pytest.mark.parametrize(
    ("given", "size"), [("2GB", 2 * 10**9), (" 1.5 gib", 3 << 29), ("512Mi", 1 << 29), (7000, 7000)]
)
def test_sizes(given, size, tmp_path):
    (path := tmp_path / "rules.toml").write_text(f"[monitor]\nmax_memory = {json.dumps(given)}")
    assert ss.Monitor.from_toml(path).limits.memory == size


@pytest.mark.parametrize(
    "bad",
    [{"max_memory": v} for v in ("lots", "512", "2m", 0, True)]
    + [{"max_idle": -1}, {"when_full": "drop"}],
)
def test_bad_limits(bad):
    with pytest.raises(ss.InputError, match=next(iter(bad))):
        ss.Monitor(**bad)


FLOOD = """
import resource, numpy as np, streamsim as ss
from streamsim.monitor.memory import default_budget

def status(key):
    return 1024 * int(open("/proc/self/status").read().split(key + ":")[1].split()[0])

rules = [ss.MatchRule("q", np.sin(np.arange(4000))), ss.MotifRule("repeat", 24, history=1024)]
ss.Monitor(rules).warm_up()
resource.setrlimit(resource.RLIMIT_AS, (status("VmSize") + (600 << 20),) * 2)
default_budget.cache_clear()
monitor, before = ss.Monitor(rules), status("VmRSS")
names = [f"request-{number}" for number in range(20_000)]
monitor.extend(names, np.zeros(len(names)))
for name in monitor.positions():
    monitor.extend(name, np.arange(4100.0))
print(monitor.stats.refused, (status("VmHWM") - before) / monitor.limits.memory)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.slow
def test_by_default_a_flood_stays_within_what_the_system_allows():
    done = subprocess.run(
        [sys.executable, "-c", FLOOD], capture_output=True, text=True, check=False
    )
    assert done.returncode == 0, done.stderr
    refused, resident_share = map(float, done.stdout.split())
    assert refused > 19_000
    assert 0.4 < resident_share < 1.1
