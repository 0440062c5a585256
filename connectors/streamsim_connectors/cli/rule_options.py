"""The options that say what to watch for, shared by every command that builds a monitor."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option, switch, with_options

if TYPE_CHECKING:
    from streamsim.monitor.rules.base import Rule
    from streamsim_connectors.files.fitting import Spacings


@dataclass
class RuleSetup:
    """Rules, keyword arguments for `Monitor`, and the rules files' `[[alert]]` tables."""

    rules: "list[Rule]"
    options: dict[str, Any]
    files: dict[Path, object] = field(default_factory=dict)  # each with its tables, or None
    adaptable: set[str] = field(default_factory=set)  # from options such as --novelty
    notes: list[str] = field(default_factory=list)  # on what `adapt` has done

    def add_file(self, path: Path, step: str | None = None) -> None:
        """Several files act as one, so they must agree wherever they overlap."""
        from streamsim.monitor.config import load_config
        from streamsim.monitor.settings import Settings
        from streamsim.times import to_duration

        if any(path.samefile(other) for other in self.files):
            return
        config, earlier = load_config(path, step), {rule.name: rule for rule in self.rules}
        for rule in config.rules:
            if earlier.get(rule.name, rule) != rule:
                raise InputError(f"{path}: an earlier file has another rule named {rule.name!r}")
        for key, value in config.options.items():
            before = self.options.setdefault(key, value)
            is_duration = key in Settings.__struct_fields__  # "5s" agrees with 5
            if (
                to_duration(before, key) != to_duration(value, key)
                if is_duration
                else before != value
            ):
                raise InputError(f"{path} has {key} = {value!r}, and an earlier file {before!r}")
        self.rules += [rule for rule in config.rules if rule.name not in earlier]
        self.files[path] = config.connectors.get("alert")

    def adapt(
        self,
        channels: int,
        channel_names: Sequence[str],
        spacings: "Spacings",
        earlier: "Iterable[Rule]" = (),
    ) -> bool:
        """Fit the rules to an input, or to how they were before. Say whether any has changed."""
        from streamsim import MatchRule
        from streamsim.times import to_duration
        from streamsim_connectors.files.fitting import fitted_rules, resampling

        given = self.rules
        rules = [r.replace(channels=channels) if r.name in self.adaptable else r for r in given]
        if (step := self.options.get("step")) is not None:
            rules, spacings = [rule.fitted(to_duration(step, "step")) for rule in rules], ()
        self.rules = list(fitted_rules(rules, spacings, channel_names, earlier))
        for old, new in zip(given, self.rules, strict=True):
            if isinstance(old, MatchRule) and isinstance(new, MatchRule):
                self.notes += resampling(f"Template {old.name}", old.sampled, new.sampled)
        return self.rules != given


def rule_name_of(template: Path) -> str:
    """A file's name need not be valid Unicode, and a rule's must."""
    return Path(template.name.removesuffix(".gz")).stem.encode(errors="replace").decode()


def _setup(
    rules: list[Path] | None = option("--rules", "FILE", "A TOML file of rules. Repeatable."),
    template: list[Path] | None = option(
        "--template", "FILE", "Report matches of this shape. Repeatable."
    ),
    motif: list[str] | None = option(
        "--motif",
        "WINDOW",
        "Report repeats of any shape this long: points, or with --step a duration.",
    ),
    novelty: bool = switch("--novelty", "Report what is unlike anything before it."),
    silence: bool = switch("--silence", "Report series that stop, or send only nulls."),
    regimes: bool = switch("--regimes", "Report lasting changes in how a series moves."),
    min_correlation: float | None = option(
        "--min-correlation", "R", "For --template and --motif. Default: 0.9."
    ),
    step: str | None = option("--step", "DURATION", "Average points into a grid, as in 5s."),
    max_gap: str | None = option(
        "--max-gap", "DURATION", "Interpolate holes in the grid up to this."
    ),
    lateness: str | None = option("--lateness", "DURATION", "Wait this long for late points."),
) -> RuleSetup:
    import streamsim as ss
    from streamsim.formats.tables.templates import read_sampled
    from streamsim.monitor.settings import Settings

    if min_correlation is not None and not (template or motif):
        raise InputError("--min-correlation applies to --template and --motif; give one of them")
    setup = RuleSetup([], {})
    for path in rules or ():
        setup.add_file(path, step)
    threshold: dict[str, Any] = (
        {} if min_correlation is None else {"min_correlation": min_correlation}
    )
    for path in template or ():
        setup.rules.append(ss.MatchRule(rule_name_of(path), read_sampled(path), **threshold))
    for window in motif or ():
        name = "motif" if motif == [window] else f"motif-{window}"
        rule = ss.MotifRule(name, int(window) if window.isdecimal() else window, **threshold)
        setup.rules.append(
            rule.at_step(Settings.checked(step or setup.options.get("step"), None, None).step)
        )
        setup.adaptable.add(name)
    if novelty:
        setup.rules.append(ss.NoveltyRule("novelty"))
        setup.adaptable.add("novelty")
    if silence:
        setup.rules.append(ss.SilenceRule("silence"))
        setup.adaptable.add("silence")
    if regimes:
        setup.rules.append(ss.RegimeRule("regime"))
        setup.adaptable.add("regime")
    grid = {"step": step, "max_gap": max_gap, "lateness": lateness}
    setup.options |= {key: text for key, text in grid.items() if text is not None}
    return setup


with_rule_options = with_options("setup", _setup, first=True)
