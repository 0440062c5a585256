"""The example ECG gives the same matches however it is delivered, by file, pipe or Kafka."""

import json
from collections import Counter

import numpy as np
import pytest

import streamsim as ss
from tests.connectors.files.test_source import pipe
from tests.support.command_line import run
from tests.support.deliveries import ALL, DELIVERIES, ECG, EXAMPLES, PVC, TIMES, is_right
from tests.support.kafka import run_once

RULE = ["--template", EXAMPLES / "pvc.csv", "--min-correlation", 0.95]
TRANSPORTS = pytest.mark.parametrize("transport", ["file", "pipe"])
SINE = np.sin(np.arange(4000) / 8) + np.random.default_rng(0).normal(0, 0.01, 4000)
SINE_ROWS = {"resent": np.r_[:3000, 2980:4000], "hole": np.r_[:3000, 3020:4000]}


def as_csv(times, values):
    rows = zip(times.tolist(), values.tolist(), strict=True)
    return "time,value\n" + "".join(f"{t!r},{v!r}\n" for t, v in rows)


@pytest.fixture
def watch(capfd, tmp_path):
    def watch(transport, times, values, *options, command="watch"):
        if transport == "pipe":
            path = pipe(tmp_path, as_csv(times, values))
        else:
            (path := tmp_path / "in.csv").write_text(as_csv(times, values))
        result = run(capfd, command, path, *options)
        path.unlink()
        return result

    return watch


@TRANSPORTS
@pytest.mark.parametrize("delivery", DELIVERIES)
def test_watch(watch, transport, delivery):
    result = watch(transport, *DELIVERIES[delivery], *RULE)
    assert is_right(delivery, len(result.events))
    assert ("was sorted" in result.err) <= (np.diff(DELIVERIES[delivery][0]).min() < 0)


@TRANSPORTS
@pytest.mark.parametrize("fault", SINE_ROWS)
def test_a_sine_stays_quiet(watch, transport, fault):
    rows = SINE_ROWS[fault]
    result = watch(transport, 1.7e9 + rows, SINE[rows], "--novelty")
    assert result.events == []
    assert {"resent": "20 repeated points: dropped", "hole": "1 long pause"}[fault] in result.err


@TRANSPORTS
@pytest.mark.parametrize("delivery", DELIVERIES)
@pytest.mark.slow
def test_watch_in_three_runs(watch, tmp_path, transport, delivery):
    (times, values), events = DELIVERIES[delivery], []
    # Between files a cut must be a moment in time. A pipe may be cut anywhere.
    clean_cuts = np.flatnonzero(
        np.maximum.accumulate(times)[:-1] < np.minimum.accumulate(times[::-1])[::-1][1:]
    )
    cuts = [12_345, 18_000] if transport == "pipe" else clean_cuts[len(clean_cuts) // 3 :][:1] + 1
    parts = np.split(np.arange(len(times)), cuts)
    for rows in parts:
        last = ["--flush"] * (rows is parts[-1])
        state = ["--state", tmp_path / "state", *last]
        events += watch(transport, times[rows], values[rows], *RULE, *state).events
    assert is_right(delivery, len(events))


@TRANSPORTS
@pytest.mark.parametrize("at", [9000, 17_998])
@pytest.mark.parametrize("retry", [0, 20])
def test_two_wild_times_in_a_row_under_a_state(watch, tmp_path, transport, at, retry):
    times = TIMES.copy()
    times[at : at + 2] = 4e9, 4e9 + 1
    rows, state = np.r_[:500, 500 - retry : 18_000], ["-q", *RULE, "--state", tmp_path / "state"]
    first = watch(transport, times[rows], ECG[rows], *state)
    second = watch(transport, times[18_000:], ECG[18_000:], *state, "--flush")
    assert len(first.events + second.events) == 84
    assert (first.err + second.err).strip() == "2 points: dropped for a time far from the rest"


def test_an_input_that_ends_in_doubt_says_so(watch):
    rows = np.r_[:2000, 100:103]
    assert "3 points ended the input behind" in watch("pipe", TIMES[rows], ECG[rows], *RULE).err


def test_search_takes_a_file_as_watch_does(watch):
    found = [
        watch("file", TIMES[rows], ECG[rows], *RULE, command="search").events
        for rows in (ALL, ALL.repeat(2))
    ]
    assert found[0] == found[1] != []


@pytest.mark.kafka
async def test_kafka_across_a_crash(group):
    await group.create()
    series = {f"ecg {name}": points for name, points in DELIVERIES.items()}
    series |= {f"sine {name}": (1.7e9 + rows, SINE[rows]) for name, rows in SINE_ROWS.items()}
    rules = [ss.MatchRule("pvc", PVC, 0.95, series="ecg*"), ss.NoveltyRule("odd", series="sine*")]
    for part, crash in (
        (slice(12_345), False),
        (slice(12_345, 24_500), True),
        (slice(24_500, None), False),
    ):
        records = [
            (name.encode(), json.dumps({"times": t.tolist(), "values": v.tolist()}).encode())
            for name, (times, values) in series.items()
            for t, v in zip(*(np.array_split(a[part], 20) for a in (times, values)), strict=True)
            if len(t)
        ]
        await group.produce(records)
        await run_once(group, rules=rules, crash=crash)
    counts = Counter(event.series for event in await group.events())
    assert set(counts) == {f"ecg {name}" for name in DELIVERIES}
    assert all(is_right(name, counts[f"ecg {name}"]) for name in DELIVERIES), counts
