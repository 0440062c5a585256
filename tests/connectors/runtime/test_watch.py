"""The watch loop with a source and a sink of a program's own."""

import asyncio
from contextlib import closing

import numpy as np
import pytest

import streamsim as ss
from streamsim.formats.chunk import Chunk
from streamsim_connectors.files import PointSource
from streamsim_connectors.files.added_rules import AddedRules
from streamsim_connectors.files.saved_monitor import StateFile, start_monitor
from streamsim_connectors.files.state import load_state
from streamsim_connectors.runtime.sink import Sink
from streamsim_connectors.runtime.source import Source
from streamsim_connectors.runtime.watch import Watch
from streamsim_connectors.terminal.summary import summarise, warnings
from streamsim_connectors.web.access import Access
from streamsim_connectors.web.report import Report
from streamsim_connectors.web.watch import LivePage
from tests.connectors.files.test_source import pipe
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


def test_a_flood_of_names_on_a_pipe_is_forgotten(tmp_path, monkeypatch):
    monkeypatch.setattr("streamsim_connectors.runtime.watch.SPARE_NAMES", 100)
    lines = []
    for second, value in enumerate(VALUES):
        # The pump gets in at its second point, after names that will go, so its number changes.
        names = [*(f"request-{second}-{number}" for number in range(40)), "pump", "pump"]
        lines += [f"{name},{1_700_000_000_000 + 1000 * second},{value}\n" for name in names]
    sink, state = Collector(), tmp_path / "state"
    for stop in (len(lines) // 2, len(lines)):
        path = pipe(tmp_path, "series,time,value\n" + "".join(lines[:stop]))
        start = start_monitor([MATCH], {"max_series": 5}, state, AddedRules())
        with PointSource(path, allow_late=True) as source:
            keeper = StateFile(state, start, source, skip_old=False, last_run=False)
            report = Report(tmp_path / "report.html", "flood")
            Watch(start.monitor, source, [sink, report], keeper).run()
        path.unlink()
        assert len(source.names) <= 110
        assert len(load_state(state).history.names) <= 110
        assert len(list(report._thinners[1].series())) <= 110
    expected = ss.Monitor([MATCH]).extend("pump", VALUES, 1.7e9 + np.arange(len(VALUES)))
    assert [event.end_time for event in sink.found] == [event.end_time for event in expected] != []
    assert keeper.skipped >= len(VALUES) // 2


def test_a_rule_that_is_removed_on_the_page_ends_its_incidents():
    added, sink = AddedRules(), Collector()
    added.replace([ss.SilenceRule("quiet", "1m")])
    monitor = ss.Monitor(added.rules)
    monitor.update("pump", 1, 0)
    [page] = monitor.advance_to(100)

    class Removing(Queue):
        def __iter__(self):
            asyncio.run(live.remove("quiet"))
            return super().__iter__()

    with closing(LivePage(Access("127.0.0.1", 0, ""), "test", added)) as live:
        Watch(monitor, Removing(VALUES), [live, sink]).run()
    assert [(end.change, end.incident) for end in sink.found] == [("unwatched", page.id)]


def test_a_report_forgets_a_flood_of_names_that_its_source_does_not_track(tmp_path, monkeypatch):
    monkeypatch.setattr("streamsim_connectors.runtime.watch.SPARE_NAMES", 100)

    class Senders(Source):
        name, names, networked = "the senders", (), True

        def __iter__(self):
            for second, value in enumerate(VALUES):
                names = ["pump", *(f"request-{second}-{number}" for number in range(39))]
                yield Chunk(names, np.arange(40, dtype=np.int32), np.full(40, value), None)

    report = Report(tmp_path / "report.html", "flood")
    Watch(ss.Monitor([MATCH], max_series=5), Senders(), [report]).run()
    lengths = {each.name: each.length for each in report._thinners[1].series()}
    assert (len(lengths) <= 110, lengths["pump"]) == (True, len(VALUES))
