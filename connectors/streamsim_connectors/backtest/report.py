"""A backtest's outcomes as a table."""

from collections.abc import Iterator

from streamsim.time_text import format_time
from streamsim_connectors.backtest.replay import Correction, Outcome, Replay
from streamsim_connectors.runtime.text import counted, printable


def table(replay: Replay, outcomes: list[Outcome]) -> Iterator[str]:
    """Yield the lines that describe one rule."""
    facts = [counted(replay.points, "point"), counted(len(replay.history), "series", "series")]
    facts += [f"{_figure(replay.days)} days"] * bool(replay.days)
    facts += [counted(replay.labels, "label")] * bool(replay.labels)
    yield printable(f"{replay.rule.name} ({replay.rule.kind}): {', '.join(facts)}")
    option = outcomes[0].option or "threshold"
    rows = [[option, "events", "per day" if replay.days else "per 10,000 points"]]
    rows[0] += ["precision", "recall"] * bool(replay.labels)
    notes = [""]
    for outcome in outcomes:
        rate = outcome.per_day or outcome.per_10000_points or 0
        row = [_or_dash(outcome.threshold, ".9g"), f"{outcome.events:,}", _figure(rate)]
        shares = [_or_dash(share, ".2f") for share in (outcome.precision, outcome.recall)]
        rows.append(row + shares * bool(replay.labels))
        notes.append(", ".join(["current"] * outcome.current + ["suggested"] * outcome.suggested))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row, note in zip(rows, notes, strict=True):
        yield "  ".join(["", *map(str.rjust, row, widths), note]).rstrip()
    if replay.strictness and replay.strictness.event_field:
        yield _advice(replay, next((outcome for outcome in outcomes if outcome.suggested), None))
    for outcome in outcomes:
        yield from _correction(outcome.corrected) if outcome.corrected else ()


def _correction(corrected: Correction) -> Iterator[str]:
    precision, recall = (
        _or_dash(share, ".2f") for share in (corrected.precision, corrected.recall)
    )
    yield (
        f"With {counted(len(corrected.unless), 'counter-example')} at the current threshold: "
        f"{counted(corrected.events, 'event')}, precision {precision}, recall {recall}."
    )
    for each in corrected.unless:
        time = "" if each.start_time is None else f", at {format_time(each.start_time)}"
        yield printable(f"  {each.series}, rows {each.start}:{each.end}{time}")


def _advice(replay: Replay, best: Outcome | None) -> str:
    if best is None:
        cause = "no match touches a label" if replay.labels else "nothing is close"
        return f"No threshold to suggest: {cause}."
    reason = (
        "has the best F1 on the labels"
        if replay.labels
        else "parts the close matches from the rest"
    )
    return f"Suggested: {best.option} = {best.threshold:.9g}, which {reason}."


def _or_dash(number: float | None, form: str) -> str:
    return "-" if number is None else format(number, form)


def _figure(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"
