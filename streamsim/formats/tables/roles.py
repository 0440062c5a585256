"""Decides which columns hold the time, the series' name and the values."""

from collections import Counter
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from streamsim.formats.tables import vocabulary as known
from streamsim.formats.tables.cells import Kind, kind_of_column, numbers_in, runs_one_way
from streamsim.formats.tables.errors import UNORDERED, BadLine, quoted
from streamsim.formats.tables.options import NO_COLUMN, ReadOptions
from streamsim.formats.tables.splitting import Columns, Scan, follow, is_key, tells_apart
from streamsim.formats.tables.table import Sample
from streamsim.limits import MAX_CHANNELS

DEFAULT_SERIES = "value"
_MOST_KEYS = 20  # columns; what names a series does not stand far into a wide table
_CLASSES = set(range(-9, 10))


class Roles(NamedTuple):
    """Column indices. Several time columns, or several series columns, are joined."""

    names: list[str]
    time: list[int]
    series: list[int]
    values: list[int]
    channels: bool
    ignored: list[int]
    guessed: bool  # only the even spacing of its first rows makes the column the time

    @property
    def used(self) -> list[int]:
        return sorted({*self.time, *self.series, *self.values})

    @property
    def labels(self) -> list[str]:
        """The series that one row feeds, or their suffixes where a column names the series."""
        names = [self.names[index] for index in self.values]
        if len(names) > 1 and not self.channels:
            return names
        plain = self.channels or names[0].isdigit() or known.is_one_of(names[0], known.VALUE)
        return [DEFAULT_SERIES if plain else names[0]]

    def series_of(self, owners: list[str]) -> list[str]:
        """Name the series that the rows of these owners feed: each owner's `labels` in turn."""
        labels = self.labels
        if len(labels) == 1:
            return owners
        return (
            [f"{owner}/{label}" for owner in owners for label in labels] if self.series else labels
        )


def assign_roles(sample: Sample, options: ReadOptions, scan: Scan = lambda _: ()) -> Roles:
    roles = _Assigner(sample, options, scan).assign()
    if options.channels and len(roles.values) < options.known_channels:  # labels were among them
        return _Assigner(sample, replace(options, known_series=sample.names), scan).assign()
    return roles


class _Assigner:
    def __init__(self, sample: Sample, options: ReadOptions, scan: Scan) -> None:
        self.sample, self.options, self.scan = sample, options, scan
        self.names, self.cells = sample.names, sample.columns
        self.held = {name.rpartition("/")[2] for name in options.known_series}
        self.free, self.series, self.guessed = list(range(len(self.names))), list[int](), False
        self.named_values = [i for i in self.free if known.is_one_of(self.names[i], known.VALUE)]
        self.kinds = list(map(self._kind_of, self.free))

    def assign(self) -> Roles:
        options = self.options
        time = self._take(self._given(options.time, "--time"))
        series = self._take(self._given(options.series, "--series"))
        values = self._take(self._given(options.values, "--value"))
        self._take([index for index in self.free if self._is_filler(index)])
        unused = []
        if not options.time and not options.rate:
            time = self._take(self._find_time(chosen=bool(values)))
        elif not time:
            unused = [i for i in self.free if known.is_one_of(self.names[i], known.TIME)]
            self._take(unused)
        if not options.series:
            unused = unused + self._find_series(time or unused, chosen=bool(values))
            series = self._take(self.series)
        values = values or self._take(self._find_values())
        channels = (options.channels or self.sample.arrays) and len(values) > 1
        names = [name or str(index + 1) for index, name in enumerate(self.names)]
        repeated, count = Counter(names[index] for index in values).most_common(1)[0]
        if count > 1 and not channels:
            raise self._fault(f"{count} columns are named {quoted(repeated)}; rename them")
        if channels and len(values) > MAX_CHANNELS:
            raise self._fault(f"{len(values)} channels are more than the limit of {MAX_CHANNELS}")
        return Roles(names, time, series, values, channels, unused + self.free, self.guessed)

    def _fault(self, cause: str) -> BadLine:
        return BadLine(self.sample.line, cause)

    def _listing(self) -> str:
        return ", ".join(map(quoted, self.names[:12])) + ", ..." * (len(self.names) > 12)

    def _take(self, indices: list[int]) -> list[int]:
        taken = set(indices)
        self.free = [index for index in self.free if index not in taken]
        return indices

    def _given(self, asked: tuple[str, ...], option: str) -> list[int]:
        if asked == NO_COLUMN and option != "--value":
            return []
        found = []
        for name in asked:
            matches = [i for i, own in enumerate(self.names) if own == name] or [
                i for i, own in enumerate(self.names) if own.lower() == name.strip().lower()
            ]
            matches = matches or [i for i, n in enumerate(self.names) if n.startswith(name + "[")]
            if not matches and name.isdecimal() and 1 <= float(name) <= len(self.names):
                matches = [int(name) - 1]
            if not matches and "," in name:
                matches = self._given(tuple(name.split(",")), option)
            if not matches:
                raise self._fault(f"{option} {quoted(name)} is none of {self._listing()}")
            found += matches
        return found

    def _is_filler(self, index: int) -> bool:
        """An empty column from a trailing delimiter, or the row numbers that pandas and R add."""
        name, kind = self.names[index], self.kinds[index]
        if kind is Kind.EMPTY:
            return len(self.names) > 1 and (not name or not self.sample.named)
        words = known.words_of(name)
        numbering = words[0] in known.ROW_NUMBERS if words else index == 0
        counts = all(map(str.isdigit, self.cells[index])) and runs_one_way(self.cells[index])
        return numbering and counts and len(self.names) > 1 and name not in self.held

    def _find_time(self, chosen: bool) -> list[int]:
        free, names, cells = self.free, self.names, self.cells
        dated = [index for index in free if self.kinds[index] is Kind.DATE]
        clocks = [index for index in dated if ":" in max(cells[index], key=len)[:3]]
        days = [index for index in dated if ":" not in "".join(cells[index])]
        if len(clocks) == len(days) == 1 and len(dated) == 2:
            return days + clocks
        exact = [index for index in free if known.is_one_of(names[index], known.TIME)]
        exact = [index for index in exact if self.kinds[index] is not Kind.EMPTY]
        if len(exact) > 1:  # `T` beside `time` is a temperature
            exact = [index for index in exact if names[index].lower() != "t"] or exact
        if len(exact) > 1:
            exact = [index for index in exact if index in dated and index not in days] or exact
        found = exact or dated
        if len(found) > 1:
            both = " and ".join(quoted(names[index]) for index in found[:2])
            raise self._fault(f"{both} both look like the time; choose with --time")
        numeric = [index for index in free if self.kinds[index] is Kind.NUMBER]
        if found or len(numeric) + chosen < 2:
            return found
        suspects = [index for index in numeric if known.hints_at_time(names[index])]
        if not self.sample.named or not names[numeric[0]]:
            suspects = numeric[:1]
        suspects += [index for index in numeric[:1] if _look_like_epochs(cells[index])]
        even = numeric[:1] * (not self.options.known_untimed and self._is_even(*numeric))
        found = [index for index in suspects + even if runs_one_way(cells[index])][:1]
        if not found and (suspects + even)[:1] == numeric[:1]:
            raise self._fault(UNORDERED.format(quoted(names[numeric[0]] or numeric[0] + 1)))
        self.guessed = not {*found} <= {*suspects}
        return found

    def _is_even(self, index: int, *others: int) -> bool:
        """Tell whether this is the first column, evenly spaced, and not `x1` beside `x2`."""
        name, *rest = (self.names[i].rstrip("0123456789") for i in (index, *others))
        if index != self.free[0] or name in rest or known.is_familiar(name):
            return False
        steps = np.diff(numbers := np.sort(numbers_in(self.cells[index])))
        if len(steps) < 9 or not 0 < np.median(steps) <= max(steps) < 1e20:
            return False
        drift = np.ptp(numbers - np.linspace(numbers[0], numbers[-1], len(numbers)))
        exact = np.isclose(steps, np.median(steps), 1e-6, 0)  # all but the pauses
        return bool(drift < np.median(steps) / 2.5 or exact.mean() > 0.9)

    def _find_series(self, time: list[int], chosen: bool) -> list[int]:
        """Fill `series`. Return the columns that name only the logger."""
        others = [index for index in self.free if index not in self.named_values]
        texts = [i for i in others if self.kinds[i] is Kind.TEXT and not self._is_note(i)]
        named = [index for index in self.free if known.names_series(self.names[index])]
        # Under units and statistics, a site or an id that never changes is the logger's own.
        ids = [index for index in self.free if self.names[index].endswith("ID")]
        logged = {*named, *texts, *ids} if len(self.sample.heading) > 2 else ()
        fixed = self._take([index for index in sorted(logged) if len(set(self.cells[index])) == 1])
        named, varied = ([i for i in each if i not in fixed] for each in (named, texts))
        self.series = [i for i in named if i in texts] or self._find_id(time, named, chosen)
        self.series = self.series if self.sample.named else list(texts)
        self._split(cells := dict(enumerate(self.cells)), time, named * bool(self.series) + varied)
        if spare := [index for index in texts if index not in self.series]:
            first = {index: self.cells[index][0] for index in self.series}
            self._split(follow(self.scan, time, first, spare), time, spare)
        for index in others[:_MOST_KEYS] * (len(self.free) + chosen > len(self.series) + 1):
            if index not in texts and is_key(cells, time, self.series, index):
                if numbers_in(self.cells[index]) and not self.held:
                    raise self._doubt(index)  # or it counts the rows within a second
                self.series += [index] * (not numbers_in(self.cells[index]))
        if varied and not self.series and not chosen:
            raise self._doubt(varied[0])
        return [index for index in fixed if index not in self.series]

    def _find_id(self, time: list[int], named: list[int], chosen: bool) -> list[int]:
        moments = list(zip(*(self.cells[index] for index in time), strict=True))
        numeric = [index for index in self.free if self.kinds[index] is Kind.NUMBER]
        for index in named if len(numeric) + chosen > 1 else ():
            ids = self.cells[index]
            if not all(cell.isdigit() for cell in ids if cell) or not any(ids):
                continue  # a column named `signal` or `sensor` may hold the readings
            if len(set(ids)) < len(ids) or len(ids) == 1 or len(set(moments)) < len(moments):
                return [index]
            counts = self.names[index].lower() == "id" and runs_one_way(ids)
            if not (counts and (chosen or self.named_values)):
                raise self._doubt(index)
        return []

    def _split(self, cells: Columns, time: list[int], candidates: list[int]) -> None:
        """Add to `series` each column that tells apart the series that it names so far."""
        for index in candidates:
            verdict = tells_apart(cells, time, self.series, index)
            if verdict is None and not self.held:
                raise self._doubt(index)
            self.series += [index] * bool(verdict)

    def _doubt(self, index: int) -> BadLine:
        *others, name = (self.names[i] for i in (*self.series, index))
        both, rest = quoted(",".join([*others, name])), quoted(",".join(others))
        cure = f"pass --series {both}, or --series {rest if others else 'none'}"
        return self._fault(f"column {quoted(name)} may name the series; {cure}")

    def _is_note(self, index: int) -> bool:
        name, cells = self.names[index], {cell.lower() for cell in self.cells[index]} - {""}
        label = known.names_label(name) and {*(numbers_in([*cells]) or cells)} <= _CLASSES
        flags = cells <= {"true", "false"} or all(c[:3] in known.WEEKDAYS for c in cells)
        note = known.is_one_of(name, known.NOTES)
        return note or (label and name not in self.held) or (flags and bool(cells))

    def _find_values(self) -> list[int]:
        numeric = [index for index in self.free if self.kinds[index] in (Kind.NUMBER, Kind.EMPTY)]
        named = [index for index in self.named_values if index in self.free]
        values = named or [index for index in numeric if not self._is_note(index)] or numeric
        if not values:
            raise self._fault(f"no column of values among {self._listing()}; pass --value")
        return values

    def _kind_of(self, index: int) -> Kind:
        """Numbers with a unit are numbers, but not codes such as `1A`, nor names such as `10 m`."""
        if (kind := kind_of_column(cells := self.cells[index])) is not Kind.QUANTITY:
            return kind
        naming = known.names_series(self.names[index])
        endings = {cell.lstrip("0123456789") for cell in cells if cell[:1].isdigit()}
        codes = "".join(cells).isalnum() and (naming or len(endings) > 1)
        beside_values = self.named_values and index not in self.named_values
        few = naming and 10 * (len(set(cells)) - 1) < len(cells) and len(self.names) > 2
        return Kind.TEXT if codes or beside_values or few else Kind.NUMBER


def _look_like_epochs(cells: list[str]) -> bool:
    whole = (cell.partition(".")[0] for cell in cells)
    return all(text[:1] in "12" and len(text) in (10, 13, 16, 19) for text in whole)
