"""The cosine between a template's bag of patterns and that of as many of the latest samples."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Ints, Records
from streamsim.kernels.sax import bags, matching
from streamsim.online.arrays import Rows
from streamsim.online.matching.method import Layouts, Match, Method, MethodOptions, fields_of
from streamsim.online.matching.template import Template, correlation_of
from streamsim.online.sax.collection import Collection, empty_bag
from streamsim.online.sax.spelling import Spelling, default_window, scratch_for
from streamsim.validation import as_count


class BagOptions(MethodOptions):
    window: int | None = None
    word_length: int = 6
    alphabet: int = 4


class BagMatch(Method):
    kernel = matching.scan
    Options = BagOptions
    default_correlation = 0.8  # a cosine
    windowed = False

    def __init__(self, templates: Sequence[Template]) -> None:
        super().__init__(templates)
        self._spellings = {template.length: _spelling(template) for template in templates}
        self.context = max(spelling.window for spelling in self._spellings.values()) - 1

        own = [self._entries(number) for number in range(len(templates))]
        self._keys = {id(t): part["key"] for t, part in zip(templates, own, strict=True)}
        entries = np.concatenate([np.zeros(1, matching.ENTRY), *own])
        records = np.zeros(len(templates), matching.TEMPLATE)
        edges = np.cumsum([1, *map(len, own)])
        records["first"], records["stop"] = edges[:-1], edges[1:]
        records["squares"] = [np.square(part["count"]).sum() for part in own]
        cosines = np.maximum([1 - template.limit / 2 - 1e-9 for template in templates], 0)
        records["floor"] = cosines**2 * records["squares"]
        groups, index = self._group(entries, edges)
        spellings = np.concatenate([spelling.records for spelling in self._spellings.values()])
        flat, prefix, notes = scratch_for(self.context, channels=self.channels)
        block = flat.shape[1] - self.context
        words = np.zeros((self.channels, block), np.int64)
        shares, places = np.zeros((2, matching.MOST_WORDS + 1), np.int64)
        library = groups, spellings, records, entries, index
        self.work = matching.BagWork(flat, prefix, notes, block, words, shares, places, *library)

    @classmethod
    def resolve(cls, template: Template) -> BagOptions:
        if not template.threshold.normalize:
            raise InputError("method 'bop' always normalises its words; leave normalize out")
        if template.min_scale > 0 or template.max_scale < math.inf:
            raise InputError("method 'bop' ignores scale; leave min_scale and max_scale out")
        spelling = _spelling(template)
        return BagOptions(spelling.window, spelling.word_length, spelling.alphabet)

    @classmethod
    def limit(cls, template: Template) -> float:
        return template.threshold.squared_limit(1, cls.default_correlation)

    def _entries(self, number: int) -> Records:
        template = self.templates[number]
        counted = Collection.checked(template.values).bags(self._spellings[template.length])
        channels = np.repeat(np.arange(self.channels), np.diff(counted.starts))
        entries = np.zeros(len(channels), matching.ENTRY)
        entries["key"] = counted.vocabulary[counted.columns] * self.channels + channels + 1
        entries["count"], entries["template"] = counted.counts, number
        return entries[np.lexsort((entries["key"], -entries["count"]))]

    def _group(self, entries: Records, edges: Ints) -> tuple[Records, Ints]:
        groups, indexes = [], []
        first = bag = recent = index = 0
        for length, members in itertools.groupby(self.templates, lambda each: each.length):
            stop, spelling = first + len(list(members)), self._spellings[length]
            windows = length - spelling.window + 1
            bag_stop = bag + len(empty_bag(min(windows, spelling.size) * self.channels))
            indexes.append(empty_bag(int(edges[stop] - edges[first])))
            matching.chain(entries, edges[first], edges[stop], indexes[-1])
            index_stop = index + len(indexes[-1])
            groups.append((length, first, stop, bag, bag_stop, recent, windows, index, index_stop))
            first, bag, recent, index = stop, bag_stop, recent + windows, index_stop
        return np.array(groups, matching.GROUP), np.concatenate(indexes)

    def row_layouts(self) -> Layouts:
        groups = self.work.groups
        return {
            "bags": ((int(groups["bag_stop"][-1]), 2), np.int64),
            "trails": ((self.channels, int(groups["windows"].sum())), np.int64),
            "tallies": ((len(groups), self.channels), bags.TALLY),
            "dots": ((len(self.templates),), np.int64),
            "clear": ((len(groups),), np.int64),
        }

    def fitted(self, stored: dict[str, Any]) -> dict[str, Any]:
        shape, old = self.row_layouts()["bags"][0], stored["bags"]
        if old.shape[1:] == shape or len(self.work.groups) > 1:  # a rule has one group
            return stored
        new = np.zeros((len(old), *shape), np.int64)
        for row in range(len(old)):
            bags.move(old[row], new[row])
        return stored | {"bags": new}

    def bind(self, rows: Rows) -> None:
        names = "bags", "trails", "tallies", "dots", "clear"
        self.extra = matching.BagState(*(rows[name] for name in names))

    def describe(self, reports: Records) -> list[Match]:
        fields = fields_of(reports, "template", "start", "end", "cost", "detail")
        return [self._match(self.templates[index], *rest) for index, *rest in fields]

    def _match(self, template: Template, start: int, end: int, cost: float, detail: int) -> Match:
        keys, places = self._keys[id(template)], []
        while detail:
            detail, place = divmod(detail, len(keys) + 1)
            places.append(place - 1)
        codes, channels = np.divmod(keys[places] - 1, self.channels)
        words = self._spellings[template.length].words(codes)
        if self.channels > 1:
            words = [f"{channel}:{word}" for channel, word in zip(channels, words, strict=True)]
        distance, cosine = math.sqrt(cost), correlation_of(cost, 1)
        return Match(template.name, start, end, distance, cosine, words=words)


def _spelling(template: Template) -> Spelling:
    options, window = template.options, template.options.window
    if window is None:
        window = min(default_window(template.length, options.word_length), template.length)
    as_count(window, f"window, for a template of {template.length:,},", 2, template.length)
    return Spelling(window, options.word_length, options.alphabet)
