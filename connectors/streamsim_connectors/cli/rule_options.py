"""The options that say what to watch for, shared by every command that builds a monitor."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamsim.errors import InputError
from streamsim_connectors.cli.option_groups import option, switch, with_options

if TYPE_CHECKING:
    from streamsim.monitor.rules.base import Rule


@dataclass
class RuleSetup:
    """Rules, keyword arguments for `Monitor`, and the rules file's entries for connectors."""

    rules: "list[Rule]"
    options: dict[str, Any]
    connectors: dict[str, Any]
    adaptable: set[str] = field(default_factory=set)  # from --motif and --novelty
    file: Path | None = None
    added: "list[Rule]" = field(default_factory=list)  # on the live page, in earlier runs

    def resume_added(self, path: Path) -> "list[Rule]":
        """Take on and return the rules that the live page saved, unless ours have their names."""
        from streamsim.monitor.config import load_config

        own = {rule.name for rule in self.rules}
        saved = load_config(path).rules if path.exists() else []
        self.added = [rule for rule in saved if rule.name not in own]
        if own:  # giving any would replace the state's own
            self.rules += self.added
        return self.added

    def adapt(self, channels: int) -> None:
        """Make the adaptable rules take series of this many channels."""
        self.rules = [
            rule.replace(channels=channels) if rule.name in self.adaptable else rule
            for rule in self.rules
        ]


def rule_name_of(template: Path) -> str:
    """A file's name need not be valid Unicode, and a rule's must."""
    return Path(template.name.removesuffix(".gz")).stem.encode(errors="replace").decode()


def _setup(
    rules: Path | None = option("--rules", "FILE", "A TOML file of rules."),
    template: list[Path] | None = option(
        "--template", "FILE", "Report matches of this shape. Repeatable."
    ),
    motif: list[int] | None = option("--motif", "WINDOW", "Report repeats of any shape this long."),
    novelty: bool = switch("--novelty", "Report what is unlike anything before it."),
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
    from streamsim.formats.tables import read_template
    from streamsim.monitor.config import load_config

    if min_correlation is not None and not (template or motif):
        raise InputError("--min-correlation applies to --template and --motif; give one of them")
    setup = RuleSetup([], {}, {})
    if rules:
        config = load_config(rules)
        setup = RuleSetup(
            list(config.rules), dict(config.options), dict(config.connectors), file=rules
        )
    threshold: dict[str, Any] = (
        {} if min_correlation is None else {"min_correlation": min_correlation}
    )
    for path in template or ():
        setup.rules.append(ss.MatchRule(rule_name_of(path), read_template(path), **threshold))
    for window in motif or ():
        name = "motif" if motif == [window] else f"motif-{window}"
        setup.rules.append(ss.MotifRule(name, window=window, **threshold))
        setup.adaptable.add(name)
    if novelty:
        setup.rules.append(ss.NoveltyRule("novelty"))
        setup.adaptable.add("novelty")
    grid = {"step": step, "max_gap": max_gap, "lateness": lateness}
    setup.options |= {key: text for key, text in grid.items() if text is not None}
    return setup


with_rule_options = with_options("setup", _setup, first=True)
