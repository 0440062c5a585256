"""Windows whose ABBA pieces spell the template's symbols."""

from collections.abc import Sequence

import msgspec
import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.abba import matching
from streamsim.kernels.core.jit import Records
from streamsim.limits import MAX_WINDOW
from streamsim.online.abba.pieces import cut, name_in_turn, per_spread, spell
from streamsim.online.matching.method import Match, Method, MethodOptions, fields_of
from streamsim.online.matching.template import Template
from streamsim.validation import as_count, as_real

_SYMBOLS_PER_EDIT = 3
_BLOCK = 1024


class SymbolOptions(MethodOptions):
    tol: float = 0.1
    alpha: float = 0.5
    max_edits: int | None = None

    def __post_init__(self) -> None:
        self.tol, self.alpha = as_real(self.tol, "tol", 0, 1), as_real(self.alpha, "alpha", 0, 1e6)
        if self.max_edits is not None:
            self.max_edits = as_count(self.max_edits, "max_edits", 0, MAX_WINDOW)


class SymbolMatch(Method):
    kernel = matching.scan
    Options = SymbolOptions
    default_correlation = 0.5

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        self._strings: list[str] = []
        records, meanings, first, (starts, values) = [], [], 0, self.end_to_end()
        for template, at in zip(templates, starts, strict=True):
            tol, alpha, edits = msgspec.structs.astuple(template.resolved_options)
            per_unit = per_spread(template.values[0])
            pieces = cut(template.values[0], tol, per_unit) * [1, per_unit]
            span, stop = float(pieces[:, 0].mean()), first + len(pieces)
            labels, alphabet = name_in_turn(pieces, span, 1.0, alpha)
            records.append((at, template.length, first, stop, edits, tol, alpha, span, per_unit))
            meanings.append(alphabet[labels])
            self._strings.append(spell(labels))
            first = stop
        table, symbols = np.array(records, matching.TEMPLATE), np.vstack(meanings).copy()
        self.extra = matching.SymbolTemplates(table, values, self.frames(), symbols, self.normalize)
        block, edit_row = max(_BLOCK, self.context), np.zeros(max(map(len, meanings)) + 2, np.int64)
        flat = np.zeros((1, self.context + block))
        self.work = matching.SymbolWork(flat, block, np.zeros((1, 4)), edit_row)

    @classmethod
    def resolve(cls, template: Template) -> SymbolOptions:
        if template.channels > 1:
            raise InputError(f"method 'abba' takes one channel, not {template.channels}")
        values, (tol, alpha, edits) = template.values[0], msgspec.structs.astuple(template.options)
        if edits is None:
            edits = len(cut(values, tol, per_spread(values))) // _SYMBOLS_PER_EDIT
        return SymbolOptions(tol, alpha, as_count(edits, "max_edits", 0, template.length))

    def describe(self, reports: Records) -> list[Match]:
        matches = super().describe(reports)
        details = fields_of(reports, "template", "detail")
        for match, (index, edits) in zip(matches, details, strict=True):
            string = self._strings[index]
            match.score, match.words = max(1 - edits / len(string), 0.0), [string]
        return matches
