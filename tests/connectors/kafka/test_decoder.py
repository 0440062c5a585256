"""Records as producers send them, and as nobody should. No broker is needed."""

import json
import os
from math import isfinite

import numpy as np
import pytest
from aiokafka import ConsumerRecord
from hypothesis import given, settings
from hypothesis import strategies as st

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim.formats.decoder import MAX_RECORD_BYTES, Decoder
from streamsim.formats.json_records import MAX_NESTING
from streamsim_connectors.kafka.batch_size import BatchSize
from streamsim_connectors.kafka.feed import encode_records
from streamsim_connectors.kafka.state import PartitionState

EXAMPLES = int(os.environ.get("STREAMSIM_FUZZ", "200"))
STAMP = 1_700_000_000.5


def record(value, key=b"key", offset=0, stamp=STAMP):
    raw = value if value is None or isinstance(value, bytes) else json.dumps(value).encode()
    return ConsumerRecord("in", 0, offset, int(1000 * stamp), 0, key, raw, None, 0, 0, ())


def points(*records, form=None):
    """Return (series, time, value) for each point, with None for NaN."""
    runs, rejected = Decoder(form).decode(records)
    assert not rejected
    found = []
    for run in runs:
        names = [name for i, name in enumerate(run.names) for _ in range(run.counts.get(i, 1))]
        rows = np.reshape(run.values, (-1, run.channels))
        rows = np.where(np.isnan(rows), None, rows).tolist()
        times = [None if np.isnan(time) else time for time in run.times]
        found += zip(names, times, [r if run.channels > 1 else r[0] for r in rows], strict=True)
    return found


def reason(each, form=None, **options):
    runs, (rejected,) = Decoder(form, **options).decode([each])
    assert not runs
    return rejected.reason


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"series": "a", "time": 3, "value": 1.5, "unit": "V"}, [("a", 3, 1.5)]),
        ({"series": 7, "timestamp": 3, "value": "2"}, [("7", 3, 2)]),
        ({"value": 2}, [("key", STAMP, 2)]),
        ({"time": None, "value": None}, [("key", None, None)]),
        ({"time": "1970-01-01T01:00:02+01:00", "value": 2}, [("key", 2, 2)]),
        ({"series": "NaN", "time": 1, "value": float("nan")}, [("NaN", 1, None)]),
        ({"time": 1, "value": float("-inf")}, [("key", 1, None)]),
        (b"1.5\n", [("key", STAMP, 1.5)]),
        (b"-3", [("key", STAMP, -3)]),
        (b"nan", [("key", STAMP, None)]),
        ({"values": [1, None], "times": [4, 5]}, [("key", 4, 1), ("key", 5, None)]),
        ({"values": [1, 2], "time": 4, "interval": 0.5}, [("key", 4, 1), ("key", 4.5, 2)]),
        (
            {"values": [1, 2], "time": 17e11, "interval": 1},
            [("key", 17e8, 1), ("key", 17e8 + 1, 2)],
        ),
        ({"values": [1, 2]}, [("key", None, 1), ("key", None, 2)]),
        ({"values": []}, []),
        ({"time": 1, "value": [1, None, 3]}, [("key", 1, [1, None, 3])]),
        ({"values": [[1, 2], [3, 4]], "times": [1, 2]}, [("key", 1, [1, 2]), ("key", 2, [3, 4])]),
        ([{"series": "a", "value": 1}, {"value": 2}], [("a", STAMP, 1), ("key", STAMP, 2)]),
    ],
)
def test_standard_records(value, expected):
    assert points(record(value)) == expected


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "empty"),
        (b"{", "truncated"),
        (b"\xff\xfe", "malformed"),
        ({"value": "high"}, "$.value"),
        ({"value": True}, "$.value"),
        ({"temperature": 3}, "set `format`"),
        ({"value": 1, "values": [1]}, "either"),
        ({"value": 1, "time": "yesterday"}, "yesterday"),
        ({"values": [1, 2], "times": [1]}, "2 values but 1 times"),
        ({"values": [1, 2], "interval": 1}, "needs `time`"),
        ({"values": [[1, 2], [3]]}, "channels"),
        ({"value": [0] * 257}, "257 channels"),
        ([{"value": 1}, {"value": [1, 2]}], "equally many channels"),
        ([{"value": 1}, {}], "either"),
    ],
)
def test_bad_records_say_why(value, message):
    assert message in reason(record(value))


def test_keys():
    assert "names no series" in reason(record(b"1", key=None))
    assert "UTF-8" in reason(record(b"1", key=b"\xff"))
    named = record({"series": "a", "value": 1}, key=None)
    assert points(named) == [("a", STAMP, 1)]
    assert "key records by series" in reason(named, needs_key=True)


def test_limits_from_both_sides():
    def nested(depth):
        return record(b'{"value":1,"a":"[[[","b":' + b"[" * depth + b"]" * depth + b"}")

    assert points(nested(MAX_NESTING - 1))
    assert "levels deep" in reason(nested(MAX_NESTING))
    assert "levels deep" in reason(nested(400_000))
    assert points(record(b"1".ljust(MAX_RECORD_BYTES)))
    assert "limit is" in reason(record(b"1".ljust(MAX_RECORD_BYTES + 1)))


def test_telegraf():
    cpu = {
        "fields": {"usage_idle": 91.5, "cores": 4, "model": "x", "online": True},
        "name": "cpu",
        "tags": {"host": "web-1", "cpu": "cpu0"},
        "timestamp": 1700000000,
    }
    expected = [("cpu.cpu0.web-1.usage_idle", 17e8, 91.5), ("cpu.cpu0.web-1.cores", 17e8, 4)]
    assert points(record(cpu), form="telegraf") == expected
    words = cpu | {"fields": {"uptime_format": "3 days"}}
    assert points(record({"metrics": [cpu, words, cpu]}), form="telegraf") == expected * 2
    assert "no `name`" in reason(record(b"1"), "telegraf")


def test_paths():
    reading = record({"id": 7, "at": 2, "a": {"x": 1, "y": "2"}, "b": [{"x": 3}], "c.d": 4})

    def read(**paths):
        return points(reading, form=dict(**paths))

    assert read(value="b.0.x") == [("key", STAMP, 3)]
    assert read(series="id", time="at", value="c.d") == [("7", 2, 4)]
    assert read(channels=("a.x", "a.z", "a.y")) == [("key", STAMP, [1, None, 2])]
    assert [(name, value) for name, _, value in read(fields=("a.x", "a.y", "a.z", "b.0.x"))] == [
        ("key.a.x", 1),
        ("key.y", 2),
        ("key.b.0.x", 3),
    ]
    assert "none of e, f" in reason(reading, {"fields": ("e", "f")})
    assert "`a`" in reason(reading, {"value": "a"})


WORDS = ["series", "time", "timestamp", "value", "values", "times", "interval", "name", "tags"]
WORDS += ["fields", "metrics"]
leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.just(10**400),
    st.text(max_size=5),
    st.datetimes().map(str),
    st.sampled_from(["a", "b", "", "1e5", "nan", "inf", "\ud800", "x" * 5000]),
)
documents = st.recursive(
    leaves,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(WORDS), inner),
)
samples = st.floats() | st.lists(st.floats(), max_size=3)
plausible = st.one_of(
    st.fixed_dictionaries(
        {"value": samples}, optional={"series": leaves, "time": leaves | st.floats(0, 50)}
    ),
    st.fixed_dictionaries(
        {"values": st.lists(st.floats(-3, 3), min_size=8, max_size=8) | st.lists(samples)},
        optional={"time": leaves, "interval": leaves, "times": st.lists(leaves, max_size=2)},
    ),
    st.fixed_dictionaries(
        {
            "name": leaves,
            "tags": st.just({}),
            "timestamp": leaves,
            "fields": st.dictionaries(st.sampled_from("ab"), leaves),
        }
    ),
)
encoded = (plausible | documents).map(lambda document: json.dumps(document).encode())
damaged = st.builds(
    lambda raw, at, patch: raw[:at] + patch + raw[at + 1 :],
    encoded,
    st.integers(0, 40),
    st.binary(max_size=2),
)
forms = st.sampled_from(
    [None, None, "telegraf", {"value": "value", "time": "time"}, {"channels": ("value", "time")}]
)
pairs = st.tuples(encoded | damaged | st.binary(), st.sampled_from([b"a", b"b", b"\xff", None]))


@settings(max_examples=EXAMPLES)
@given(st.lists(pairs, max_size=12), forms, st.sampled_from([None, 1]))
def test_any_records_give_the_same_outcome_together_as_one_by_one_or_sliced(pairs, form, step):
    records = [record(raw, key, offset) for offset, (raw, key) in enumerate(pairs)]

    def outcome(batches, points):
        rule = ss.MatchRule("rise", [0, 1, 2, 3], min_correlation=0.5)
        state = PartitionState(ss.Monitor([rule], step=step), Decoder(form))
        size = BatchSize(points)
        size.fit = lambda *_: None
        decode = state.decoder.decode
        results = [result for batch in batches for result in state.process(decode(batch), size)]
        events = [event.to_json() for found, _ in results for event in found]
        refused = [(r.record.offset, r.reason.encode()) for _, some in results for r in some]
        return events, sorted(refused), state.monitor.stats

    whole = outcome([[each] for each in records], 1000)
    assert outcome([records], 1000) == outcome([records], 1) == outcome([records], 3) == whole


@settings(max_examples=EXAMPLES)
@given(st.data(), st.integers(1, 3), st.booleans())
def test_what_feed_writes_reads_back(data, channels, timed):
    row = st.tuples(
        st.integers(0, 1),
        st.floats(0, 1e10),
        st.lists(st.floats(), min_size=channels, max_size=channels),
    )
    rows = data.draw(st.lists(row, min_size=1, max_size=8))
    codes, times, values = map(np.array, zip(*rows, strict=True))
    names = ["bed 1", "лівий"]
    chunk = Chunk(names, codes, values if channels > 1 else values[:, 0], times if timed else None)
    expected = []
    for code, time, sample in sorted(rows, key=lambda row: row[0]):
        sample = [value if isfinite(value) else None for value in sample]
        expected.append(
            (names[code], time if timed else None, sample if channels > 1 else sample[0])
        )
    assert points(*(record(value, key) for key, value in encode_records(chunk))) == expected
