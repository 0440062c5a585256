"""Feed a stream in uneven batches, through pickles and snapshots."""

import pickle

from streamsim import Monitor
from tests.support.streams import cuts


def in_pieces(rng, matcher, x):
    found = []
    for part in cuts(rng, len(x)):
        found += matcher.extend(x[part])
        if rng.random() < 0.1:
            matcher = pickle.loads(pickle.dumps(matcher))
    return found + matcher.flush()


def at_once(matcher, x):
    return matcher.extend(x) + matcher.flush()


def monitored(rng, rule, x):
    """Return the events of one series that takes turns with another."""
    monitor, events = Monitor([rule], shapes=True), []
    for part in cuts(rng, len(x)):
        events += monitor.extend("watched", x[part]) + monitor.extend("other", x[::-1][part])
        if rng.random() < 0.1:
            monitor = Monitor.restore(monitor.snapshot())
    return [event for event in events + monitor.flush() if event.series == "watched"]


def spans(matches):
    return [(match.start, match.end) for match in matches]
