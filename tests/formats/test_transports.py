"""One record gives the same points from a file, a pipe and Kafka. No broker is needed."""

import json
import os
import random
import subprocess
import sys
import threading
from datetime import UTC, datetime
from math import isfinite

import pytest

from streamsim.formats import Codec, Reading, codec, register_format
from streamsim.formats.decoder import STANDARD_HEADER, Decoder
from streamsim.formats.field_paths import resolve_format
from streamsim.formats.tables import ReadOptions, TableError, blocks
from streamsim.times import to_seconds_array
from streamsim_connectors.files import read_points
from tests.connectors.kafka.test_decoder import points, record
from tests.support.tables import read

PATHS = {"series": ["device.id", "labels"], "time": "at", "fields": ["data.x", "data.y"]}
CPU = {"name": "cpu", "tags": {"host": "a"}, "fields": {"idle": 1, "user": 2}, "timestamp": 17e8}


def lines(*documents):
    return "".join(json.dumps(document) + "\n" for document in documents)


def listed(chunks):
    found = []
    for chunk in chunks:
        rows = chunk.values.reshape(len(chunk), -1).tolist()
        times = to_seconds_array(chunk.times).tolist()
        for code, time, row in zip(chunk.codes, times, rows, strict=True):
            found.append((chunk.names[code], time, [x if isfinite(x) else None for x in row]))
    return found


def invent(rng, shape):
    """Return records, and the points that they were made from."""
    documents, expected = [], []
    channels = rng.choice([1, 1, 3]) if shape == "standard" else 1
    names = rng.choice([["a", "b/c", "лівий"], [7, 8], ["1", "NA"]])
    time_key = rng.choice(["time", "timestamp"])
    extra = rng.choice([{}, {"host": "h"}, {"unit": "V", "count": 3}])
    spell = rng.choice(
        [float, lambda t: int(t * 1000), lambda t: datetime.fromtimestamp(t, UTC).isoformat()]
    )
    batches_from = rng.choice([0, 5, 1100])
    for index in range(rng.choice([8, 1110])):
        name, time = rng.choice(names), 17e8 + 4 * index
        rows = [[rng.choice([None, 2, rng.random()]) for _ in range(channels)] for _ in range(2)]
        values = [row if channels > 1 else row[0] for row in rows]
        if shape == "standard":
            kind = rng.randrange(4) if index >= batches_from else 0
            times, head = [time, time + 0.5], {"series": name} | extra
            pairs = zip(times, values, strict=True)
            singles = [head | {time_key: spell(t), "value": v} for t, v in pairs]
            spaced = head | {time_key: spell(time), "interval": 0.5, "values": values}
            timed = head | {"times": list(map(spell, times)), "values": values}
            documents.append([singles[0], singles, spaced, timed][kind])
            expected += [(str(name), times[i], rows[i]) for i in range(2 if kind else 1)]
            continue
        fields = dict(zip("xy"[: rng.randint(1, 2)], values, strict=False))
        if shape == "telegraf":
            item = {"fields": fields, "name": "m", "tags": {"z": "q", "id": name}}
            item["timestamp"], prefix = spell(time), f"m.{name}.q"
            documents.append(rng.choice([item, {"metrics": [item]}]))
        else:
            item = {"device": {"id": name}, "labels": {"src": "eu"}, "data": fields}
            documents.append(item | {"at": spell(time)})
            prefix = f"{name}.src=eu"
        expected += [(f"{prefix}.{key}", time, [value]) for key, value in fields.items()]
    return documents, expected


@pytest.mark.parametrize("seed", range(60))
def test_every_transport_gives_the_points_that_the_records_were_made_from(
    seed, tmp_path, monkeypatch
):
    shape = ["standard", "standard", "standard", "telegraf", "paths"][seed % 5]
    documents, expected = invent(random.Random(seed), shape)
    form = {"standard": None, "telegraf": "telegraf", "paths": PATHS}[shape]
    runs, rejected = Decoder(resolve_format(form)).decode(map(record, documents))
    assert (listed(run.chunk() for run in runs), rejected) == (expected, [])

    monkeypatch.setattr(blocks, "PIECE_BYTES", 1 << 13)
    file, pipe = tmp_path / "file", tmp_path / "pipe"
    file.write_text(lines(*documents))
    os.mkfifo(pipe)
    detected = ReadOptions(format=PATHS if shape == "paths" else None)
    for options in (detected, ReadOptions(format=form or "json"), ReadOptions(likely_format=form)):
        assert listed(read_points(file, options)) == expected
    threading.Thread(target=pipe.write_text, args=[lines(*documents)], daemon=True).start()
    assert listed(read_points(pipe, detected)) == expected


@pytest.mark.parametrize(
    ("documents", "options", "message"),
    [
        ([{"time": 1, "values": [1, 2, 3]}], {}, "line 1: .*no usable time.*--input-format table"),
        ([{"values": [1]}, {"values": [[1, 2]]}], {}, "line 2: .*equally many channels"),
        ([{"values": [1]}, {"values": [1], "times": [1, 2]}], {}, "line 2: .*1 values but 2"),
        ([{"values": [1], "times": [1e30]}], {}, "line 1: .*no usable time"),
        ([CPU], {"time_unit": "ms"}, "--time-unit is for tables"),
        ([{"series": "a", "host": h, "value": 1} for h in "xy"], {}, "--series 'series,host'"),
    ],
)
def test_what_a_file_cannot_settle_is_refused(documents, options, message):
    with pytest.raises(TableError, match=message):
        read(lines(*documents), **options)


def test_a_table_can_still_be_asked_for():
    assert read(lines({"time": 1, "values": [1, 2]}), format="table") == [("value", 1, [1, 2])]
    assert read(lines(CPU), values=("fields.idle",)) == [("cpu/a", 17e8, 1)]


def test_a_likely_format_leaves_csv_and_standard_records_alone():
    for text in ("time,series,value\n1,a,2\n", lines({"series": "a", "time": 1, "value": 2})):
        assert read(text, likely_format=PATHS) == [("a", 1, 2)]
    with pytest.raises(TableError, match=r"line 1: the record has no `device\.id`"):
        read(lines({"at": 1, "data": {"x": 1}}), likely_format=PATHS)


@pytest.mark.slow
def test_a_state_keeps_the_names_that_a_table_gave(tmp_path):
    def watch(start, *options):
        rows = [CPU | {"fields": {"x": n % 4, "y": 0}, "timestamp": n} for n in range(start, 40)]
        (tmp_path / "in").write_text(lines(*rows[:20]))
        (tmp_path / "rise").write_text("0\n1\n2\n3\n")
        command = [sys.executable, "-m", "streamsim_connectors.cli", "watch", tmp_path / "in"]
        command += ["--template", tmp_path / "rise", *options]
        output = subprocess.run(command, capture_output=True, check=True).stdout
        return {json.loads(line)["series"] for line in output.splitlines()}

    state = "--state", tmp_path / "state"
    assert watch(0, *state, "--input-format", "table") == watch(20, *state) == {"cpu/a/fields.x"}
    assert watch(20) == {"cpu.a.x"}


def test_different_labels_are_different_series():
    sets = [{"src": "eu"}, {"dst": "eu"}, {"a": "x.b=y"}, {"a": "x", "b": "y"}, {"a": "x.b%3Dy"}]
    sets += [{"a": "x.b", "c": "1"}, {"a": "x", "b.c": "1"}]
    form = resolve_format({"series": ["name", "labels"], "value": "v"})
    found = points(*(record({"name": "q", "labels": s, "v": 1}) for s in sets), form=form)
    assert [name for name, _, _ in found[:2]] == ["q.src=eu", "q.dst=eu"]
    assert len({name for name, _, _ in found}) == len(sets)


def test_a_stored_format_without_label_keys_keeps_its_names():
    given, labelled = {"series": "labels", "value": "v"}, record({"labels": {"s": "eu"}, "v": 1})
    stored = given | {"time": None, "fields": [], "channels": [], "each": None}
    kept = resolve_format(given, stored)
    for form in (stored, kept, resolve_format(given, kept)):
        assert points(labelled, form=form)[0][0] == "eu"
    assert points(labelled, form=resolve_format(given | {"label_keys": True}, kept))[0][0] == "s=eu"


def test_a_marked_standard_record_is_read_under_any_format():
    marked = record({"series": "a", "time": 1, "value": 2})
    marked.headers = (STANDARD_HEADER,)
    assert points(marked, record(CPU), form="telegraf")[:2] == [
        ("a", 1, 2),
        ("cpu.a.idle", 17e8, 1),
    ]


def test_a_registered_format_with_a_setting(monkeypatch):
    class Words(Codec):
        scale: float = 1

        def decode(self, record):
            series, time, value = record.value.decode().split()
            return Reading(series, int(time), self.scale * float(value))

    monkeypatch.setattr(codec.FORMATS, "_loaded", {})
    register_format("words", Words)
    assert read('a" 1 2\r\n\nb 2 3', format="words") == [('a"', 1, 2), ("b", 2, 3)]
    assert points(record(b"a 1 2"), form={"name": "words", "scale": 10}) == [("a", 1, 20)]
