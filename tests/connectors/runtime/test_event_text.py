import pytest

from streamsim import Event
from streamsim.monitor.events import Span
from streamsim_connectors.runtime.event_text import describe_finding, sentence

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


RAW = {"kind": "match", "distance": 4860.0}
NOVELTY = {"kind": "novelty", "onset": 10, "onset_time": 20.0, "expected": (1.0, 3.0)}


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"kind": "match", "correlation": 0.9812}, "Matched the template (correlation 0.981)."),
        (RAW | {"values": [5.0, 9.951]}, "Reached 9.95."),
        (RAW | {"values": [5.0, 0.0], "transform": "rate"}, "Its rate reached 0."),
        (RAW | {"values": [0.1, -4.0], "transform": "diff"}, "Jumped by -4."),
        (RAW | {"values": [0.0] * 9, "transform": "diff"}, "Stood still."),
        (RAW | {"values": [0.0] * 9}, "Matched the template (distance 4860)."),
        (RAW, "Matched the template (distance 4860)."),
        (
            NOVELTY | {"change": "level", "value": 9.0, "channels": ["flow"]},
            "flow rose to 9, expected 1 to 3.",
        ),
        (
            NOVELTY | {"change": "shape", "value": 0.0},
            "Fell to 0, expected 1 to 3, in an unusual shape.",
        ),
        (
            NOVELTY | {"change": "shape", "value": 2.0, "correlation": 0.988},
            "Behaved unlike anything in its recent past, though within its usual range.",
        ),
        (
            NOVELTY | {"kind": "resolved", "change": "recovered", "value": 2.0},
            "Recovered after 5 min: now 2, expected 1 to 3.",
        ),
        (
            {"kind": "silence", "change": "stopped", "details": {"seconds": 360.0, "others": 3}},
            "Sent no points for 6 min, and 3 more series stopped with it.",
        ),
    ],
)
def test_what_happened_in_a_sentence(fields, words):
    assert sentence(Event(**PLACE, start_time=318.0, end_time=320.0, **fields)) == words
