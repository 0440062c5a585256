"""`streamsim backtest`: what rules would have reported, at several thresholds."""

from pathlib import Path
from typing import TYPE_CHECKING

from streamsim.errors import InputError
from streamsim_connectors.cli.history_options import QueryOptions
from streamsim_connectors.cli.input_options import InputFile, with_input_options
from streamsim_connectors.cli.option_groups import option, with_options
from streamsim_connectors.cli.output_options import OutputFormat
from streamsim_connectors.cli.rule_options import RuleSetup, with_rule_options
from streamsim_connectors.runtime.text import counted, printable
from streamsim_connectors.terminal.output import say
from streamsim_connectors.terminal.progress import ProgressBar

if TYPE_CHECKING:
    from streamsim.formats.tables import ReadOptions
    from streamsim_connectors.backtest.labels import Label
    from streamsim_connectors.backtest.replay import Correction, Outcome, Replay
    from streamsim_connectors.files import Series
    from streamsim_connectors.history.query import Query


@with_input_options
@with_options("past", QueryOptions)
@with_rule_options
def backtest(
    file: InputFile,
    setup: RuleSetup,
    past: QueryOptions,
    options: "ReadOptions",
    labels: Path | None = option(
        "--labels", "FILE", "Known incidents: start and end, or time, or row."
    ),
    label_column: str | None = option(
        "--label-column", "COLUMN", "A column that is not 0 during incidents."
    ),
    tolerance: int = option(
        "--tolerance", "SAMPLES", "How far an event may lie from its label.", 10, min=0, max=10**9
    ),
    save_rules: Path | None = option(
        "--save-rules", "FILE", "Write the rules, with any suggested counter-examples, as TOML."
    ),
    output_format: OutputFormat = option("--format", "table|json", "Default: a table.", "table"),
) -> None:
    """Count the events that each rule would have raised, at several thresholds."""
    import msgspec

    from streamsim import NoveltyRule
    from streamsim_connectors.backtest.labels import load_flagged, read_labels
    from streamsim_connectors.backtest.replay import Replay
    from streamsim_connectors.backtest.report import table
    from streamsim_connectors.files.fitting import spacings_in
    from streamsim_connectors.files.loading import load_with_channels

    if labels and label_column:
        raise InputError("give --labels or --label-column, not both")
    if (query := past.query_at(file)) and label_column:
        raise InputError("a query has no columns; give --labels")
    if save_rules and save_rules.exists():
        raise InputError(f"{save_rules} exists; give --save-rules a new file")
    if not setup.rules:
        setup.rules, setup.adaptable = [NoveltyRule("novelty")], {"novelty"}
    with ProgressBar() as bar:
        bar.update("Reading")
        if label_column:
            history, channels, known = load_flagged(file, label_column, options)
        else:
            history, channels = (_ask(query), ()) if query else load_with_channels(file, options)
            known = read_labels(labels, history, options) if labels else []
        setup.adapt(next(iter(history.values())).values[0].size, channels, spacings_in(history))
        if labels or label_column:
            known = _usable(known, history, setup)
        replays = [Replay(rule, setup.options, history, known, tolerance) for rule in setup.rules]
        results = [(replay, _run(replay, bar)) for replay in replays if replay.history]
    if not results:
        raise InputError("no rule watches these series; check their names and numbers of channels")
    if output_format == "json":
        print(*(msgspec.json.encode(row).decode() for _, rows in results for row in rows), sep="\n")
    else:
        print(*("\n".join(table(*result)) for result in results), sep="\n\n")
    say(*setup.notes)
    corrected = {row.rule: row.corrected for _, rows in results for row in rows if row.corrected}
    if save_rules:
        _save(save_rules, setup, corrected)
    elif corrected and output_format != "json":
        say("To use the counter-examples, run this again with --save-rules FILE")
    for replay in replays:
        if not replay.history:
            say(f"Rule {replay.rule.name} watches none of these series")
        if replay.too_short:
            short, rule = counted(replay.too_short, "series", "series"), replay.rule
            say(f"{short} ended within {rule.name}'s warm-up of {rule.warm_up:,} points")
    if dropped := max(replay.dropped for replay in replays):
        say(f"{counted(dropped, 'point')} dropped for a time far from the rest")


def _save(path: Path, setup: RuleSetup, corrected: "dict[str, Correction]") -> None:
    import tomli_w

    from streamsim import MatchRule
    from streamsim.atomic_files import write_atomically
    from streamsim_connectors.backtest.counter_examples import with_more
    from streamsim_connectors.files.added_rules import rules_toml

    rules = [
        with_more(rule, corrected[rule.name].unless)
        if isinstance(rule, MatchRule) and rule.name in corrected
        else rule
        for rule in setup.rules
    ]
    options = tomli_w.dumps({"monitor": setup.options}) + "\n" if setup.options else ""
    write_atomically(path, (options + rules_toml(rules)).encode())
    say(f"Wrote {counted(len(rules), 'rule')} to {path}")


def _ask(query: "Query") -> "dict[str, Series]":
    from streamsim_connectors.files.loading import gather
    from streamsim_connectors.history.query import QuerySource

    history = gather(source := QuerySource(query))
    say(*source.notes())
    if not history:
        raise InputError(f"{source.name} has no samples for that --query, --since and --until")
    return history


def _usable(labels: "list[Label]", history: "dict[str, Series]", setup: RuleSetup) -> "list[Label]":
    """Leave out the labels that no event could find."""
    if unknown := {label.rule for label in labels} - {None, *(rule.name for rule in setup.rules)}:
        say(f"Labels name rules that were not given: {', '.join(sorted(map(str, unknown))):.200}")
    inside = [
        label
        for label in labels
        if (times := history[label.series].times) is None
        or (label.end >= times[0] and label.start <= times[-1])
    ]
    if not inside:
        raise InputError("no label lies within the history; check the labels' times and zone")
    if outside := len(labels) - len(inside):
        say(f"{counted(outside, 'label')} outside the history left out")
    return inside


def _run(replay: "Replay", bar: ProgressBar) -> "list[Outcome]":
    done, stage = 0, printable(f"Replaying {replay.rule.name}")

    def advance(points: int) -> None:
        nonlocal done
        done += points
        bar.update(stage, done, replay.points)

    bar.update(stage, 0, replay.points)
    return replay.outcomes(advance)
