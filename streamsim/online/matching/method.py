"""What a match method provides, and what it reports."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar, Self

import msgspec
import numpy as np
from numpy.typing import DTypeLike

from streamsim.errors import InputTypeError
from streamsim.kernels.core.jit import Floats, Ints, Pinned, Records
from streamsim.kernels.core.occurrences import Ledger
from streamsim.kernels.core.windows import measure
from streamsim.online.arrays import Rows
from streamsim.online.matching.template import DEFAULT_CORRELATION, Template, correlation_of

Layouts = dict[str, tuple[tuple[int, ...], DTypeLike]]  # the shape and type of arrays, by name


class Match(msgspec.Struct, omit_defaults=True, gc=False):
    """One occurrence of a template. Fields that do not apply are None.

    Attributes:
        template: The template's name.
        start: The position of the window's first sample, from 0.
        end: One more than the position of its last.
        distance: How far the window is from the template.
        correlation: The same as a likeness, whose best is 1.
        scale: The window is about `scale * template + offset`.
        offset: See `scale`.
        score: The method's own figure, such as the fraction that an envelope covers.
        words: The symbols behind a symbolic match.

    Example:
        >>> from streamsim import TemplateMatcher
        >>> matcher = TemplateMatcher({"spike": [0, 1, 5, 1, 0]}, min_correlation=0.99)
        >>> [match] = matcher.extend([3, 2, 2, 4, 12, 4, 2, 3])
        >>> match.start, match.end, round(match.scale), round(match.offset)
        (2, 7, 2, 2)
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


def fields_of(reports: Records, *names: str) -> Iterator[tuple[Any, ...]]:
    """Yield some fields of each record, as Python's numbers."""
    return zip(*[reports[name].tolist() for name in names], strict=True)


class MethodOptions(msgspec.Struct):
    """The base for a method's own options. None stands for a default that follows the template."""

    @classmethod
    def checked(cls, options: dict[str, Any]) -> Self:
        for key in options.keys() - set(cls.__struct_fields__):
            raise InputTypeError(f"unknown option {key!r:.80}")
        return cls(**options)


class Method:
    """A way to compare templates with streams. One instance serves any number of series.

    Its templates arrive shortest first, and agree in channels and in `normalize`.
    """

    kernel: ClassVar[Pinned]  # from `scan_kernel`
    work: Any  # what the kernel takes under that name, like the next
    extra: Any

    Options: ClassVar[type[MethodOptions]] = MethodOptions
    default_correlation: ClassVar[float] = DEFAULT_CORRELATION

    # True if a series' last samples are all its state. Rules can then share one instance,
    # whatever their options. Each window that it offers must end at a new sample.
    windowed: ClassVar[bool] = True
    varies_in_length: ClassVar[bool] = False  # whether a match may be shorter or longer

    def __init__(self, templates: Sequence[Template]) -> None:
        self.templates = templates
        self.channels = templates[0].channels
        self.normalize = templates[0].threshold.normalize
        self.context = templates[-1].length - 1  # samples that the ring keeps
        self.longest_match: int = templates[-1].length
        self._names = np.fromiter((template.name for template in templates), object)
        self._sizes = np.array([template.values.size for template in templates], float)

    @classmethod
    def resolve(cls, template: Template) -> Any:
        """Return a template's options with no None left, or raise if the method cannot take it."""
        return template.options

    @classmethod
    def threshold(cls, template: Template) -> tuple[str, float]:
        """Return the option that makes a rule stricter or looser, and its value in force."""
        correlation, distance, _ = msgspec.structs.astuple(template.threshold)
        if distance is not None:
            return "max_distance", distance
        return "min_correlation", cls.default_correlation if correlation is None else correlation

    @classmethod
    def limit(cls, template: Template) -> float:
        """Return the largest cost that passes."""
        return template.threshold.squared_limit(template.values.size, cls.default_correlation)

    def frames(self) -> Floats:
        """Return each template's frames, as `windows.measure` gives them."""
        frames = np.zeros((len(self.templates), self.channels, 4))
        for template, its_frames in zip(self.templates, frames, strict=True):
            measure(template.values, 0, template.length, its_frames)
        return frames

    def end_to_end(self) -> tuple[Ints, Floats]:
        """Return where each template starts, and all their values by channel."""
        starts = np.cumsum([0] + [template.length for template in self.templates[:-1]])
        values = np.concatenate([template.values for template in self.templates], axis=1)
        return starts, np.ascontiguousarray(values)

    def row_layouts(self) -> Layouts:
        """Name the arrays that one series needs beside its "ring". They start as zeros."""
        return {}

    def bind(self, rows: Rows) -> None:
        """Note where the arrays of `row_layouts` are, each time that they may have moved."""

    def scan(self, runs: Ints, samples: Floats, rings: Floats, ledger: Ledger) -> int:
        """Offer each passing window to the ledger, advance its cursors, and count its reports."""
        waiting: int = self.kernel.call(runs, samples, rings, ledger, self.work, self.extra, True)
        return waiting

    def load_kernels(self, rings: Floats, ledger: Ledger) -> None:
        """Compile or load each kernel, if `scan` chooses among several."""

    def fitted(self, stored: dict[str, Any]) -> dict[str, Any]:
        """Return stored rows in the shapes of `row_layouts`, where those depend on tuning."""
        return stored

    def describe(self, reports: Records) -> list[Match]:
        """Make a match of each `occurrences.REPORT`. There may be millions, so go by columns."""
        indexes, costs = reports["template"], reports["cost"]
        columns = [self._names[indexes], reports["start"], reports["end"], np.sqrt(costs)]
        if self.normalize:
            correlations = correlation_of(costs, self._sizes[indexes])
            columns += correlations, reports["scale"], reports["offset"]
        return list(map(Match, *[column.tolist() for column in columns]))
