import pytest

from streamsim import Event
from streamsim.monitor.events import Span
from streamsim_connectors.runtime.event_text import describe_finding

PLACE = {"id": "1", "rule": "r", "series": "s", "start": 9, "end": 12}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "match", "correlation": 0.9812}, "match, correlation 0.981"),
        ({"kind": "match", "rank": 2, "distance": 0.0}, "match no. 2, distance 0"),
        ({"kind": "nearest", "rank": 1, "distance": 1.5}, "nearest no. 1, distance 1.5"),
        (
            {"kind": "motif", "rank": 1, "neighbor": Span(start=2, end=5), "distance": 1.0},
            "motif no. 1 of 2:5, distance 1",
        ),
        ({"kind": "unheard-of", "details": {"note": "a\x1bb"}}, "unheard-of, note a\\x1bb"),
    ],
)
def test_a_finding_in_words(fields, words):
    assert describe_finding(Event(**PLACE, start_time=None, end_time=None, **fields)) == words
