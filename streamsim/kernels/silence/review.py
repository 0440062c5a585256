"""Looks over all series for those that have stopped, and tells them from a feed that has."""

import math

from streamsim.kernels.core.jit import Record, helper, inline, kernel
from streamsim.kernels.silence.state import (
    COVERED,
    LONGEST_WAITS,
    OPEN,
    STOPPED,
    Fleet,
    feed_time,
    report,
    set_rate,
)

_MISSED_ROUNDS = 3.0
_FEW = 10  # series that stop together and still get an event each
_MOST_AT_ONCE = 100  # events from one call, after which one stands for all the rest


@inline
def is_shared_gap(feed: Record, began: float, patience: float) -> bool:
    return bool(abs(began - feed.gap_began) <= max(patience, feed.gap_patience))


@inline
def share_gap(feed: Record, began: float, patience: float, has_ended: bool) -> None:
    feed.gap_began, feed.gap_patience, feed.gap_has_ended = began, patience, has_ended


@inline
def _is_expected(one: Record) -> bool:
    return bool(one.timed and one.patience and not one.absent)


@inline
def _is_covered(one: Record) -> bool:
    return bool(one.absent and one.told == COVERED)


@helper
def _has_missed_rounds(fleet: Fleet, one: Record) -> bool:
    """Tell whether a series is overdue, and the others have come round several times without it."""
    feed, time, flow, patience = fleet.feeds[0], one.heard_time, one.heard_flow, one.patience
    if math.isnan(fleet.after):
        patience = max(patience, LONGEST_WAITS * one.turn_span)
    if one.absent or abs(time - feed.away_since) <= max(one.patience, feed.away_patience):
        # While others are still coming back, it may too. Their backlogs unsettle the feed's time.
        if feed.flow - feed.return_flow <= one.patience:
            return False
        time, flow = max(time, feed.return_time), max(flow, feed.return_flow)
    flowed, a_round = feed.flow - flow, max(one.spacing, feed.expected / feed.rate)
    # The flow alone decides for a series whose clock is ahead of the rest.
    overdue = (flowed if time > feed_time(feed) else feed_time(feed) - time) > patience
    return bool(overdue and flowed > _MISSED_ROUNDS * a_round)


@inline
def _stop_expecting(feed: Record, one: Record) -> None:
    one.absent, feed.thinned_flow = True, feed.flow
    set_rate(feed, one, 0.0)


@helper
def _give_up(fleet: Fleet, row: int, point: int, others: int) -> None:
    one, feed = fleet.series[row], fleet.feeds[0]
    if one.told != OPEN:
        report(fleet, row, STOPPED, point, feed_time(feed), others)
    one.in_crowd = one.leads = others > 0
    _stop_expecting(feed, one)


@helper
def review(fleet: Fleet, point: int) -> None:
    """Report the series that have stopped while the feed went on."""
    series, feed = fleet.series, fleet.feeds[0]
    covered, led, feed.rate, feed.expected = 0, False, 0.0, 0
    for one in series:
        feed.rate, feed.expected = feed.rate + one.rate, feed.expected + (one.rate > 0)
        covered, led = covered + _is_covered(one), led or bool(one.leads)
    if not feed.expected:
        return
    feed.next_review = feed.flow + feed.expected / feed.rate / 2
    most_are_covered = covered > feed.expected
    for row in range(len(series)):
        one = series[row]
        for_all = most_are_covered and _is_covered(one)
        wanted = _is_expected(one) or (_is_covered(one) and not (for_all and led))
        if wanted and feed.expected and _has_missed_rounds(fleet, one):
            _give_up(fleet, row, point, covered - 1 if for_all else 0)
            led |= for_all


@helper
def _stopped_with(fleet: Fleet, first: Record, reach: float) -> int:
    """Count the series, `first` among them, that were last heard about when it was."""
    count, now = 0, fleet.feeds[0].advanced
    for one in fleet.series:
        near = abs(one.heard_time - first.heard_time) <= max(one.patience, reach)
        count += _is_expected(one) and near and now - one.heard_time > first.patience / 2
    return count


@kernel
def pass_time(fleet: Fleet, now: float) -> None:
    """Report what is overdue by `now`, with one event for a crowd that stopped together."""
    series, feed = fleet.series, fleet.feeds[0]
    feed.advanced = now
    review(fleet, 0)
    for reported in range(_MOST_AT_ONCE + 2):
        first, due, expected = -1, math.inf, 0
        for row in range(len(series)):
            one = series[row]
            if not _is_expected(one):
                continue
            expected += 1
            if now - one.heard_time <= one.patience:
                continue
            if not feed.gap_has_ended and is_shared_gap(feed, one.heard_time, one.patience):
                one.told, one.in_crowd = OPEN if one.told == OPEN else COVERED, True
                _stop_expecting(feed, one)
            elif one.heard_time + one.patience < due:
                first, due = row, one.heard_time + one.patience
        if first < 0:
            return
        one = series[first]
        reach = one.patience if reported < _MOST_AT_ONCE else now - one.heard_time
        crowd = _stopped_with(fleet, one, reach)
        is_feed = crowd > 1 and (crowd > _FEW or 2 * crowd > expected) and one.told != OPEN
        if is_feed:
            share_gap(feed, one.heard_time, reach, False)
        _give_up(fleet, first, 0, crowd - 1 if is_feed else 0)
