"""The watch loop with a source and a sink of a program's own."""

import numpy as np
import pytest

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.files.saved_monitor import StateFile, start_monitor
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.watch import Watch
from streamsim_connectors.terminal.summary import summarise, warnings
from tests.support.kafka import MATCH, ONE_BUMP

VALUES = np.array(ONE_BUMP * 3, float)


class Queue(Source):
    name, names = "the queue", ("pump",)

    def __init__(self, values, error=None):
        self._values, self._error = values, error

    def __iter__(self):
        for part in np.array_split(self._values, 7):
            yield Chunk(["pump"], np.zeros(len(part), np.int32), part, None)
        if self._error:
            raise self._error


class Collector(Sink):
    def __init__(self):
        self.found, self.ended = [], False

    def events(self, events):
        self.found += events

    def end(self, announce, stopped):
        self.ended = True


def watch(source, sink, path, flush=False):
    start = start_monitor([MATCH], {}, path, AddedRules())
    keeper = StateFile(path, start, source, skip_old=False, last_run=flush)
    return Watch(start.monitor, source, [sink], keeper, flush)


def test_a_new_source_is_watched_saved_and_summarised(tmp_path):
    sink, monitor = Collector(), ss.Monitor([MATCH])
    watch(Queue(VALUES[:100]), sink, tmp_path / "state").run()
    (last := watch(Queue(VALUES[100:]), sink, tmp_path / "state", flush=True)).run()
    assert sink.found == monitor.extend("pump", VALUES) + monitor.flush()
    assert len(sink.found) == 3
    assert next(summarise(last, 1)).startswith(f"{len(VALUES) - 100} points, 1 series")
    assert list(warnings(last)) == []


@pytest.mark.parametrize("error", [ss.InputError("bad record"), ValueError("a bug")])
def test_bad_input_saves_what_came_before_and_a_bug_saves_nothing(tmp_path, error):
    with pytest.raises(type(error)):
        watch(Queue(VALUES, error), sink := Collector(), tmp_path / "state").run()
    assert sink.ended
    assert (tmp_path / "state").exists() == isinstance(error, ss.InputError)
