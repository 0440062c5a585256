"""Later releases must read what version 1 stored, so these literals never change."""

import msgspec

from streamsim_connectors.kafka.idle import Pace
from streamsim_connectors.kafka.state import Change, Snapshot
from streamsim_connectors.kafka.store import Checkpoint, Link, Pointer, parse_checkpoint


def stored(document, kind):
    return msgspec.msgpack.decode(msgspec.msgpack.encode(document), type=kind)


def test_version_1():
    metadata = (
        '{"streamsim":1,"partitions":2,"points":30,"control":4,'
        '"snapshot":["snapshot-a",5,6,7],"change":null}'
    )
    pointer = Pointer(key="snapshot-a", first=5, last=6, checksum=7)
    assert parse_checkpoint(metadata) == Checkpoint(
        streamsim=1, partitions=2, points=30, control=4, snapshot=pointer
    )

    form = {"series": [], "time": None, "value": "v", "fields": [], "channels": [], "each": None}
    snapshot = {
        "offset": 1,
        "taken": 2.0,
        "format": form,
        "paces": {"a": [3, 4, 5]},
        "monitor": b"m",
    }
    assert stored(snapshot, Snapshot) == Snapshot(
        1, 2.0, form, {"a": Pace(latest=3, usual=4, ended=5)}, b"m"
    )

    change = {"offset": 1, "format": None, "rules": [{"name": "r"}], "flush": ["a"]}
    assert stored({"change": change, "previous": ["snapshot-a", 5, 6, 7]}, Link) == Link(
        Change(1, None, rules=[{"name": "r"}], flush=["a"]), pointer
    )
    assert stored({"offset": 1, "format": None, "max_series": 2}, Change).max_series == 2
