"""What a match method provides, and what it reports."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.core.occurrences import Ledger
from streamsim.online.arrays import Rows
from streamsim.online.matching.template import Template, correlation_of


class Match(msgspec.Struct, omit_defaults=True):
    """One occurrence of a template, from `start` up to but not including `end`.

    The window is about `scale * template + offset`. Fields that do not apply are None.
    """

    template: str
    start: int
    end: int
    distance: float | None = None
    correlation: float | None = None
    scale: float | None = None
    offset: float | None = None
    score: float | None = None
    words: list[str] | None = None


class NoOptions(msgspec.Struct, forbid_unknown_fields=True):
    """The base for a method's own options."""


class Method(ABC):
    """A way to compare templates with streams. One instance serves any number of series.

    Its templates arrive shortest first, and agree in channels and in `normalize`.
    """

    Options: ClassVar[type[NoOptions]] = NoOptions

    # True if a series' last samples are all its state. Rules can then share one instance.
    windowed: ClassVar[bool] = True

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates = templates
        self.channels = templates[0].channels
        self.normalize = templates[0].threshold.normalize
        self.context = templates[-1].length - 1  # samples that the ring keeps
        self.longest_match: int = templates[-1].length

    @classmethod
    def check_options(cls, options: dict[str, Any]) -> Any:
        for key in options.keys() - set(cls.Options.__struct_fields__):
            raise InputError(f"unknown option {key!r:.80}")
        plain = {
            key: value.item() if isinstance(value, np.generic) else value
            for key, value in options.items()
        }
        return msgspec.convert(plain, cls.Options)

    @classmethod
    def limit(cls, template: Template) -> float:
        """Return the largest cost that passes, or raise if the method cannot take the template."""
        return template.threshold.squared_limit(template.values.size)

    def row_layouts(self) -> dict[str, tuple[tuple[int, ...], DTypeLike]]:
        """Name the arrays that one series needs beside its "ring". They start as zeros."""
        return {}

    @abstractmethod
    def scan(self, runs: Ints, samples: Floats, rows: Rows, ledger: Ledger) -> int:
        """Offer each passing window to the ledger, advance its cursors, and count its reports."""

    def describe(
        self,
        template: Template,
        start: int,
        end: int,
        cost: float,
        scale: float,
        offset: float,
        detail: int,
    ) -> Match:
        """Turn a report into a match."""
        if not self.normalize:
            return Match(template.name, start, end, math.sqrt(cost))
        correlation = correlation_of(cost, template.values.size)
        return Match(template.name, start, end, math.sqrt(cost), correlation, scale, offset)
