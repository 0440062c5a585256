"""Decides which columns hold the time, the series' name and the values."""

from collections import Counter
from typing import NamedTuple

from streamsim.formats.tables import vocabulary as known
from streamsim.formats.tables.cells import Kind, kind_of_column, runs_one_way
from streamsim.formats.tables.errors import BadLine, quoted
from streamsim.formats.tables.options import NO_COLUMN, ReadOptions
from streamsim.formats.tables.table import Sample
from streamsim.limits import MAX_CHANNELS

DEFAULT_SERIES = "value"


class Roles(NamedTuple):
    """Column indices. Several time columns, or several series columns, are joined."""

    names: list[str]
    time: list[int]
    series: list[int]
    values: list[int]
    channels: bool
    ignored: list[int]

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


def assign_roles(sample: Sample, options: ReadOptions) -> Roles:
    return _Assigner(sample, options).assign()


class _Assigner:
    def __init__(self, sample: Sample, options: ReadOptions) -> None:
        self.sample, self.options = sample, options
        self.names, self.cells = sample.names, sample.columns
        self.kinds = [kind_of_column(column) for column in sample.columns]
        self.free = list(range(len(self.names)))

    def assign(self) -> Roles:
        options = self.options
        time = self._take(self._given(options.time, "--time"))
        series = self._take(self._given(options.series, "--series"))
        values = self._take(self._given(options.values, "--value"))
        self._take([index for index in self.free if self._is_filler(index)])
        unused = []
        if not options.time:
            time = self._take(self._find_time(chosen=bool(values)))
        elif not time:
            unused = [i for i in self.free if known.is_one_of(self.names[i], known.TIME)]
            self._take(unused)
        if not options.series:
            series = self._take(self._find_series(time or unused, chosen=bool(values)))
        values = values or self._take(self._find_values())
        channels = (options.channels or self.sample.arrays) and len(values) > 1
        names = [name or str(index + 1) for index, name in enumerate(self.names)]
        repeated, count = Counter(names[index] for index in values).most_common(1)[0]
        if count > 1 and not channels:
            raise self._fault(f"{count} columns are named {quoted(repeated)}; rename them")
        if channels and len(values) > MAX_CHANNELS:
            raise self._fault(f"{len(values)} channels are more than the limit of {MAX_CHANNELS}")
        return Roles(names, time, series, values, channels, unused + self.free)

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
        return numbering and counts and len(self.names) > 1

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
        if found or len(free) + chosen < 2:
            return found
        numeric = [index for index in free if self.kinds[index] is Kind.NUMBER]
        if len(numeric) + chosen < 2:
            return []
        suspects = [index for index in numeric if known.hints_at_time(names[index])]
        if not self.sample.named or not names[numeric[0]]:
            suspects = numeric[:1]
        suspects += [index for index in numeric[:1] if _look_like_epochs(cells[index])]
        found = [index for index in suspects if runs_one_way(cells[index])][:1]
        if not found and suspects and suspects[0] == numeric[0]:
            name = names[suspects[0]] or suspects[0] + 1
            raise self._fault(
                f"column {quoted(name)} may be the time, but is not in order; "
                f"pass --time {quoted(name)} or --time none"
            )
        return found

    def _find_series(self, time: list[int], chosen: bool) -> list[int]:
        texts = [index for index in self.free if self.kinds[index] is Kind.TEXT]
        values = self._find_named_value()
        texts = [index for index in texts if not self._is_note(index) and index not in values]
        named = [index for index in self.free if known.names_series(self.names[index])]
        moments = list(zip(*(self.cells[index] for index in time), strict=True))
        shared_times = len(set(moments)) < len(moments)
        by_text = [index for index in named if index in texts]
        if by_text:
            return by_text + self._splitting(moments, by_text, named + texts)
        numeric = [index for index in self.free if self.kinds[index] is Kind.NUMBER]
        for index in named if len(numeric) + chosen > 1 else ():
            ids = self.cells[index]
            if not all(cell.isdigit() for cell in ids if cell) or not any(ids):
                continue  # a column named `signal` or `sensor` may hold the readings
            if len(set(ids)) < len(ids) or len(ids) == 1 or shared_times:
                return [index, *self._splitting(moments, [index], named + texts)]
            if not chosen and not values:
                raise self._doubt(index)
            if self.names[index].lower() != "id" or not runs_one_way(ids):
                raise self._doubt(index)
        if not self.sample.named:
            return texts
        found = self._splitting(moments, [], texts)
        if texts and not found and not chosen:
            raise self._doubt(texts[0])
        return found

    def _splitting(
        self, moments: list[tuple[str, ...]], found: list[int], candidates: list[int]
    ) -> list[int]:
        """Return the further columns that tell apart rows with the same time and series."""
        keys = list(zip(moments, *(self.cells[index] for index in found), strict=False))
        splitting = []
        for index in candidates:
            finer = list(zip(keys, self.cells[index], strict=False))
            if len(set(finer)) > 1.5 * len(set(keys)):
                splitting.append(index)
                keys = finer
        return splitting

    def _doubt(self, index: int) -> BadLine:
        name = quoted(self.names[index])
        return self._fault(
            f"column {name} may name the series; pass --series {name}, or --series none"
        )

    def _is_note(self, index: int) -> bool:
        flags = {cell.lower() for cell in self.cells[index]} <= {"true", "false", ""}
        return known.is_one_of(self.names[index], known.NOTES) or (flags and any(self.cells[index]))

    def _find_named_value(self) -> list[int]:
        return [index for index in self.free if known.is_one_of(self.names[index], known.VALUE)]

    def _find_values(self) -> list[int]:
        numeric = [index for index in self.free if self.kinds[index] in (Kind.NUMBER, Kind.EMPTY)]
        values = self._find_named_value() or [i for i in numeric if not self._is_note(i)] or numeric
        if not values:
            raise self._fault(f"no column of values among {self._listing()}; pass --value")
        return values


def _look_like_epochs(cells: list[str]) -> bool:
    whole = (cell.partition(".")[0] for cell in cells)
    return all(text[:1] in "12" and len(text) in (10, 13, 16, 19) for text in whole)
