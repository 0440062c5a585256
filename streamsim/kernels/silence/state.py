"""What a silence rule knows of each series, and of the feed that they arrive in together."""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Record, Records, helper, inline

# What people have been told of a series. A covered one is silent, and another's event says so.
NOTHING, OPEN, COVERED = range(3)
STOPPED, NULLS, RECOVERED = range(3)

LONGEST_WAITS = 3.0  # that a series may be silent for, by default

# The longest of some waits, fading, and the last wait that was too long to count as usual.
WAITS = np.dtype([("longest", "f8"), ("outage", "f8")])

# A moment is a time or, in a series without times, a position.
SERIES = np.dtype(
    [
        ("samples", "i8"),
        ("moment", "f8"),  # of the latest sample
        ("next_position", "i8"),
        ("good_moment", "f8"),  # of the latest with a value, or else of the first
        ("good_position", "i8"),
        ("nulls_began", "f8"),
        ("spacing", "f8"),
        ("gaps", WAITS),  # between its own values
        ("delays", WAITS),  # between its arrivals, in the feed's time
        ("patience", "f8"),  # how long it may go unheard
        ("heard_time", "f8"),  # the feed's time at its latest point
        ("heard_flow", "f8"),  # and the feed's flow
        ("heard_moment", "f8"),  # and its own
        ("latest_heard", "f8"),  # the greatest `heard_time`, which steps back in a replay
        ("backlog_end", "f8"),  # until this moment, it is catching up with the others
        ("counted_flow", "f8"),  # the flow when it last added to it
        ("rate", "f8"),  # its part of the feed's
        ("turn_began", "f8"),  # a turn is a run of its points with no other series' between
        ("turn_span", "f8"),
        ("cursor", "i4"),  # scratch: its samples in the batch that are still to be taken
        ("stop", "i4"),
        ("turns", "i4"),  # 0 until its first has ended
        ("timed", "i1"),
        ("told", "i1"),
        ("absent", "i1"),  # it is not expected until it is heard again
        ("in_crowd", "i1"),  # it went absent in a silence that one event reported for several
        ("leads", "i1"),  # its event stands for the covered ones
    ]
)

FEED = np.dtype(
    [
        # The seconds' worth of the usual traffic that has arrived. It stands still in a stall, and
        # hardly moves while a few series replay a backlog.
        ("flow", "f8"),
        ("rate", "f8"),  # points a second that are expected
        ("expected", "i8"),  # the series that they come from
        ("next_review", "f8"),  # in flow
        ("thinned_flow", "f8"),  # when a series was last given up, so the rest count afresh
        ("present", "f8"),  # the time that most recent points agree on
        ("votes", "i8"),
        ("advanced", "f8"),  # the last time given to `advance_to`
        ("turn_row", "i8"),
        ("return_time", "f8"),  # when a series last came back with no event of its own
        ("return_flow", "f8"),
        ("away_since", "f8"),  # when that one had last been heard
        ("away_patience", "f8"),
        ("gap_began", "f8"),  # of the last silence that one event reported for several series
        ("gap_patience", "f8"),
        ("gap_has_ended", "i8"),  # it was found as a series came back, so it covers none still away
        ("reported", "i8"),
    ]
)

REPORT = np.dtype(
    [
        ("row", "i8"),
        ("change", "i8"),
        ("point", "i8"),
        ("good_position", "i8"),
        ("good_moment", "f8"),
        ("position", "i8"),
        ("moment", "f8"),
        ("others", "i8"),
        ("timed", "i8"),
    ]
)


class Fleet(NamedTuple):
    series: Records
    feeds: Records  # of one
    reports: Records
    after: float  # NaN to learn each series' own


def new_feed() -> Records:
    feed = np.zeros(1, FEED)
    for field in ("present", "advanced", "return_time", "away_since", "gap_began"):
        feed[field] = -np.inf
    feed["turn_row"] = -1
    return feed


@inline
def feed_time(feed: Record) -> float:
    return float(max(feed.present, feed.advanced))


@inline
def set_rate(feed: Record, one: Record, rate: float) -> None:
    feed.rate += rate - one.rate
    feed.expected += int(rate > 0) - int(one.rate > 0)
    one.rate = rate


@helper
def report(fleet: Fleet, row: int, change: int, point: int, moment: float, others: int) -> None:
    one, feed = fleet.series[row], fleet.feeds[0]
    entry = fleet.reports[feed.reported]
    feed.reported += 1
    entry.row, entry.change, entry.point, entry.others = row, change, point, others
    entry.good_position, entry.good_moment = one.good_position, one.good_moment
    entry.position, entry.moment, entry.timed = one.next_position - 1, moment, one.timed
    one.told = NOTHING if change == RECOVERED else OPEN
