from contextlib import closing

import numpy as np

from streamsim import Event
from streamsim_connectors.web.event_store import EventStore, arriving
from tests.support.command_line import run
from tests.support.live import noise


def test_an_incident_that_ends_in_a_run_without_the_page_is_over_there(tmp_path, capsys):
    def watch(values):
        (points := tmp_path / "points.csv").write_text(
            "value\n" + "\n".join(map(str, values)) + "\n"
        )
        return run(capsys, "watch", points, "--novelty", "--state", tmp_path / "state")

    page = Event.from_json(watch(np.append(noise(600), 9 + noise(5))).out)
    with closing(EventStore(path := tmp_path / "state.events.db")) as store:
        store.add(arriving([page], {}))
        assert store.open_incidents() == 1
        assert len(watch(np.append(noise(600, 1), -30)).out.splitlines()) == 2
        assert [each.event.kind for each in store.incident(page)] == ["novelty", "resolved"]
        assert store.open_incidents() == 0
    path.write_text("damaged")
    assert "may show incidents as open" in watch(noise(10, 2)).err
