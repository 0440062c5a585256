"""The rules and dismissals added on a watch's live page, which are kept beside its state."""

from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec
import tomli_w

from streamsim import InputError, Rule
from streamsim.atomic_files import remove_drafts, write_atomically
from streamsim.monitor.config import load_config
from streamsim.monitor.settings import Settings
from streamsim_connectors.runtime.dismissals import Dismissal, with_dismissals, without_dismissals

_LONG = "template", "unless"  # these go last
_MOST_UNDONE = 1000


def rules_toml(rules: Iterable[Rule], settings: Settings | None = None) -> str:
    """Return rules as a rules file holds them, with the `step` of the grid that they are for."""
    tables = [sorted(rule.to_dict().items(), key=lambda e: e[0] in _LONG) for rule in rules]
    grid = {"monitor": {"step": settings.step}} if settings and settings.step else {}
    return tomli_w.dumps(grid | {"rule": list(map(dict, tables))})


class _Dismissals(msgspec.Struct):
    done: list[Dismissal] = []
    undone: list[Dismissal] = []  # which the rules of a state that was saved before still have


class AddedRules:
    """The files are written at each change and the state only now and then, so the files decide.

    A rule in `given` hides an added one of its name. `rules` are without their dismissals.
    """

    def __init__(self, state: Path | None = None, given: Iterable[Rule] = ()) -> None:
        self.path = state.parent / f"{state.name}.rules.toml" if state else None
        self.rules: list[Rule] = []
        self._found = False
        self._dismissals_path = state.parent / f"{state.name}.dismissed.json" if state else None
        self._dismissals = _Dismissals()
        for path in filter(None, [self.path, self._dismissals_path]):
            remove_drafts(path)
        if (dismissed := self._dismissals_path) and dismissed.exists():
            try:
                self._dismissals = msgspec.json.decode(dismissed.read_bytes(), type=_Dismissals)
            except (msgspec.DecodeError, UnicodeError) as error:
                raise InputError(f"{dismissed} is damaged ({error}); mend or delete it") from None
        if self.path and self.path.exists():
            hidden, self._found = {rule.name for rule in given}, True
            self.rules = [rule for rule in load_config(self.path).rules if rule.name not in hidden]

    def replace(self, rules: list[Rule]) -> None:
        if self.path:
            write_atomically(self.path, rules_toml(rules).encode())
        self.rules = rules

    @property
    def dismissals(self) -> list[Dismissal]:
        return self._dismissals.done

    def replace_dismissals(self, dismissals: list[Dismissal]) -> None:
        kept = {dismissal.event: dismissal for dismissal in dismissals}
        gone = [each for each in self.dismissals if kept.get(each.event) != each]
        changed = _Dismissals(dismissals, [*self._dismissals.undone, *gone][-_MOST_UNDONE:])
        if self._dismissals_path:
            write_atomically(self._dismissals_path, msgspec.json.encode(changed))
        self._dismissals = changed

    def applied_to(self, stored: Iterable[Rule], added_then: Collection[str]) -> list[Rule]:
        """Bring a state's rules up to date. One that was moved without the file keeps them all."""
        now = {rule.name: rule for rule in self.rules}
        removed = set(added_then) - set(now) if self._found else set()
        kept = {rule.name: rule for rule in stored if rule.name not in removed}
        rules = without_dismissals((kept | now).values(), self._dismissals.undone)
        return with_dismissals(rules, self.dismissals)
