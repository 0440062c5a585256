"""Different labels never share a series, even where they give one name."""

import pytest

from streamsim import InputError, Monitor
from streamsim.formats import origins
from streamsim.formats.decoder import Decoder
from streamsim.formats.origins import Origins
from streamsim_connectors.files import read_points
from streamsim_connectors.kafka.state import Change, PartitionState
from tests.connectors.kafka.test_decoder import record


def metric(tags, field="n", time=1):
    return record({"name": "q", "tags": tags, "fields": {field: 1}, "timestamp": time})


def refusals(*records, form="telegraf"):
    return len(Decoder(form).decode(records)[1])


@pytest.mark.parametrize(
    ("first", "second", "refused"),
    [
        (metric({"src": "eu"}), metric({"dst": "eu"}), 1),
        (metric({"a": "x.y", "b": "z"}), metric({"a": "x", "b": "y.z"}), 1),
        (metric({"a": "x"}), metric({}, "x.n"), 1),
        (metric({"src": "eu"}), metric({"dst": "eu"}, "age"), 0),
        (metric({"a": 7, "b": "x"}), metric({"b": "x", "a": "7"}), 0),
    ],
)
def test_the_later_of_two_origins_is_refused(first, second, refused):
    assert refusals(first, second, first) == refused


def test_several_paths_can_collide_too():
    records = [record({"a": a, "b": b, "v": 1}) for a, b in [("x.y", "z"), ("x", "y.z")]]
    assert refusals(*records, form={"series": ["a", "b"], "value": "v", "label_keys": True}) == 1


def test_a_flood_is_forgotten_and_a_steady_series_is_not(monkeypatch):
    monkeypatch.setattr(origins, "GENERATION_BYTES", 50 * origins.ENTRY_BYTES)
    decoder = Decoder("telegraf")
    for wave in range(100):
        decoder.decode([metric({"src": "eu"}), *(metric({"id": f"{wave}-{n}"}) for n in range(30))])
        assert decoder.decode([metric({"dst": "eu"})])[1]
    assert len(decoder.origins.recent) + len(decoder.origins.older) < 110


def test_older_state_replays_unchecked_until_the_recorded_change():
    state = PartitionState(Monitor(), Decoder("telegraf"))
    state.decoder.origins = None
    state.apply(Change(0, {"name": "telegraf"}))
    assert state.decoder.origins is None
    state.apply(Change(0, {"name": "telegraf"}, check_origins=True))
    assert state.decoder.origins == Origins()


def test_a_file_names_the_line(tmp_path):
    lines = [metric({"src": "eu"}).value, metric({"dst": "eu"}, time=2).value]
    (file := tmp_path / "metrics.jsonl").write_bytes(b"\n".join(lines))
    with pytest.raises(InputError, match=r"line 2: other labels already gave .*'q\.eu\.n'"):
        list(read_points(file))
