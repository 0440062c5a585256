"""Turn the windows that pass a threshold into one report for each occurrence.

Call `offer` for each passing window of a template, in order, and `expire` after a series' samples.
A window that is not offered has failed. All-zero records are the state of a new series.
"""

from typing import NamedTuple

import numpy as np

from streamsim.kernels.core.jit import Ints, Record, Records, helper, inline, kernel

# What a template demands. `limit` is the largest cost, usually a squared distance, that passes.
TERMS = np.dtype(
    [
        ("limit", "f8"),
        ("min_scale", "f8"),
        ("max_scale", "f8"),
        ("settle", "i8"),
        ("cooldown", "i8"),
        ("needs_failure", "i8"),
    ]
)

# One for each series. No hold of the series falls due before `next_due`.
CURSOR = np.dtype([("seen", "i8"), ("next_due", "i8")])

_FINDING = [
    ("start", "i8"),
    ("end", "i8"),
    ("cost", "f8"),
    ("scale", "f8"),
    ("offset", "f8"),
    ("detail", "i8"),  # free for the match method
    ("due", "i8"),  # the sample count at which it is reported; 0 if nothing is held
]

# One for each series and template.
HOLD = np.dtype([*_FINDING, ("next_start", "i8"), ("last_pass", "i8"), ("blocked", "i8")])

REPORT = np.dtype([*_FINDING, ("row", "i8"), ("template", "i8")])

NEVER = 1 << 62


class Ledger(NamedTuple):
    """Everything that holding and reporting need. Call kernels that take it through `Pinned`."""

    terms: Records  # by template
    cursors: Records  # by series
    holds: Records  # by series and template
    reports: Records
    reported: Ints  # one element: how many reports wait


@inline
def _release(ledger: Ledger, row: int, template: int) -> None:
    hold, report = ledger.holds[row, template], ledger.reports[ledger.reported[0]]
    report.start, report.end, report.cost = hold.start, hold.end, hold.cost
    report.scale, report.offset, report.detail = hold.scale, hold.offset, hold.detail
    report.due, report.row, report.template = hold.due, row, template
    ledger.reported[0] += 1
    hold.next_start = hold.start + ledger.terms[template].cooldown + 1
    hold.due = 0


@helper
def offer(
    ledger: Ledger,
    row: int,
    template: int,
    start: int,
    end: int,
    cost: float,
    scale: float,
    offset: float,
) -> bool:
    """Consider a window that passed, and say whether it is now the one held."""
    terms, cursor, hold = ledger.terms[template], ledger.cursors[row], ledger.holds[row, template]
    if 0 < hold.due < end:
        _release(ledger, row, template)
    if end > hold.last_pass + 1:
        hold.blocked = 0
    hold.last_pass = end
    if hold.due:
        if cost >= hold.cost or start < hold.next_start:
            return False
    elif hold.blocked or start < hold.next_start:
        return False
    hold.start, hold.end, hold.cost, hold.scale, hold.offset = start, end, cost, scale, offset
    hold.due = end + terms.settle
    hold.blocked = terms.needs_failure
    cursor.next_due = min(cursor.next_due, hold.due)
    return True


@helper
def expire(ledger: Ledger, row: int, now: int) -> None:
    """Report what has settled in a series that is `now` samples long."""
    cursor: Record = ledger.cursors[row]
    if cursor.next_due > now:
        return
    cursor.next_due = NEVER
    for template in range(len(ledger.terms)):
        due = ledger.holds[row, template].due
        if 0 < due <= now:
            _release(ledger, row, template)
        elif due:
            cursor.next_due = min(cursor.next_due, due)


@kernel
def flush(ledger: Ledger, row: int) -> None:
    """Report everything that a series holds."""
    expire(ledger, row, NEVER - 1)
