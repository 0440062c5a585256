"""The rules added on a watch's live page, which are kept in a rules file beside its state."""

from collections.abc import Collection, Iterable
from pathlib import Path

import tomli_w

from streamsim import Rule
from streamsim.atomic_files import remove_drafts, write_atomically
from streamsim.monitor.config import load_config
from streamsim.monitor.settings import Settings

_LONG = "template", "unless"  # these go last


def rules_toml(rules: Iterable[Rule], settings: Settings | None = None) -> str:
    """Return rules as a rules file holds them, with the `step` of the grid that they are for."""
    tables = [sorted(rule.to_dict().items(), key=lambda e: e[0] in _LONG) for rule in rules]
    grid = {"monitor": {"step": settings.step}} if settings and settings.step else {}
    return tomli_w.dumps(grid | {"rule": list(map(dict, tables))})


class AddedRules:
    """The file is written at each change and the state only now and then, so the file decides.

    A rule in `given` hides an added one of its name.
    """

    def __init__(self, state: Path | None = None, given: Iterable[Rule] = ()) -> None:
        self.path = state.parent / f"{state.name}.rules.toml" if state else None
        self.rules: list[Rule] = []
        self._found = False
        if self.path:
            remove_drafts(self.path)
        if self.path and self.path.exists():
            hidden, self._found = {rule.name for rule in given}, True
            self.rules = [rule for rule in load_config(self.path).rules if rule.name not in hidden]

    def replace(self, rules: list[Rule]) -> None:
        if self.path:
            write_atomically(self.path, rules_toml(rules).encode())
        self.rules = rules

    def applied_to(self, stored: Iterable[Rule], added_then: Collection[str]) -> list[Rule]:
        """Bring a state's rules up to date. One that was moved without the file keeps them all."""
        now = {rule.name: rule for rule in self.rules}
        removed = set(added_then) - set(now) if self._found else set()
        kept = {rule.name: rule for rule in stored if rule.name not in removed}
        return list((kept | now).values())
