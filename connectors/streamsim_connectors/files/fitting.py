"""Fits templates to the spacing that a recording's series turn out to have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import tee

import numpy as np

from streamsim import InputError, MatchRule, Rule
from streamsim.formats.chunk import Chunk, group_by
from streamsim.formats.tables.errors import quoted
from streamsim.kernels.core.jit import Floats
from streamsim.online.matching.sampled import Sampled
from streamsim.times import spacing_of
from streamsim_connectors.files.loading import Series

Spacings = Iterable[tuple[str, float | None]]  # of each series, if it has a steady one

_ENOUGH_POINTS = 4096
# Times that count from 0 do not tell their unit, so they may be read as seconds and be none.
_UNITS = 1, 1e3, 1e6, 1e9, 1e-3, 1e-6, 1e-9


def _true_spacing(times: Floats) -> float | None:
    """Points that come in bursts have the times of their sending, which say nothing."""
    if (spacing := spacing_of(times)) is None:
        return None
    but_for_one_pause = np.ptp(times) - np.diff(times).max()
    return spacing if but_for_one_pause < 2 * spacing * len(times) else None


def spacings_in(history: Mapping[str, Series]) -> Spacings:
    for name, (_, times) in history.items():
        yield name, None if times is None else _true_spacing(times[:_ENOUGH_POINTS])


def spacings_along(chunks: Iterable[Chunk]) -> Spacings:
    """Judge each series by the first chunk that has two of its points."""
    judged = set()
    for chunk in chunks:
        if chunk.times is None:
            return
        order, starts = group_by(chunk.codes)
        for start, stop in zip(starts, [*starts[1:], len(order)], strict=True):
            name = chunk.names[chunk.codes[order[start]]]
            if stop - start > 1 and name not in judged:
                judged.add(name)
                yield name, _true_spacing(chunk.times[order[start:stop][:_ENOUGH_POINTS]])


def spacing_for(template: Sampled, spacings: Spacings, label: str) -> float | None:
    """Return the spacing to give a template: its own if a series has that, or else theirs.

    It is None if no series has any.
    """
    others: dict[str, float] = {}
    for name, spacing in spacings if template.spacing else ():
        if spacing is not None:
            if any(template.suits(spacing * unit) for unit in _UNITS):
                return template.spacing
            others[name] = spacing
    if not others:
        return None
    fine, coarse = min(others, key=others.__getitem__), max(others, key=others.__getitem__)
    middle = (others[fine] + others[coarse]) / 2
    fitted = template.at_spacing(middle, label)
    if not (fitted.suits(others[fine]) and fitted.suits(others[coarse])):
        raise InputError(
            f"{label} has a point every {template.spacing:.4g} s, series {quoted(fine)} every "
            f"{others[fine]:.4g} s and {quoted(coarse)} every {others[coarse]:.4g} s: "
            "take them one at a time, or put them on one grid with --step"
        )
    return middle


def resampling(label: str, given: Sampled, fitted: Sampled) -> Iterator[str]:
    """Say so if a template has been resampled."""
    if len(given.values) != len(fitted.values):
        yield f"{label} was resampled from {given.spacing:.4g} s a point to {fitted.spacing:.4g} s"


def fitted_rules(
    rules: Sequence[Rule],
    spacings: Spacings,
    channel_names: Sequence[str],
    earlier: Iterable[Rule] = (),
) -> Iterator[Rule]:
    """Fit each rule to its series. Where those say nothing, it follows its `earlier` self."""
    before = {rule.name: rule for rule in earlier if isinstance(rule, MatchRule)}
    for rule, all_spacings in zip(rules, tee(spacings, len(rules)), strict=True):
        spacing, names = None, channel_names
        if isinstance(rule, MatchRule):
            own = (each for each in all_spacings if rule.pattern.matches(each[0]))
            spacing = spacing_for(rule.sampled, own, f"template {rule.name!r}")
            if old := before.get(rule.name):
                spacing, names = spacing or old.spacing, names or old.channel_names
        yield rule.fitted(spacing, names)
