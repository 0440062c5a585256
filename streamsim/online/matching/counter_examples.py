"""Windows that resemble a template and are not it, and the matches that they rule out."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats
from streamsim.limits import MAX_COUNTER_EXAMPLES
from streamsim.online.matching.bank import Bank
from streamsim.online.matching.template import TIE, Template
from streamsim.validation import as_count

WINDOWS_AT_ONCE = 64

# Every window is to be measured, whatever its size and whatever came before it.
_UNCONDITIONAL: dict[str, Any] = {"settle": 0, "cooldown": 0, "min_scale": None, "max_scale": None}


def checked_counter_examples(template: Template, windows: Sequence[Floats]) -> list[Template]:
    """Make a template of each window, which compares as `template` does."""
    as_count(len(windows), "the number of counter-examples", 0, MAX_COUNTER_EXAMPLES)
    options, examples = template.settings() | _UNCONDITIONAL, []
    for number, window in enumerate(windows, 1):
        example = Template(label := f"counter-example {number}", window, **options)
        if example.channels != template.channels:
            raise InputError(
                f"{label} has {example.channels} channel(s), "
                f"but the template has {template.channels}"
            )
        if example.length != template.length and not template.method.varies_in_length:
            raise InputError(
                f"{label} has {example.length:,} points, but the template has {template.length:,}: "
                "cut it from the start to the end of a false match"
            )
        example.needs_failure = False
        examples.append(example)
    return examples


class CounterExamples:
    """Runs the template's own method over matched windows, so it suits every method."""

    def __init__(self, template: Template, examples: Sequence[Template]) -> None:
        self._bank, self._typical_cost = Bank(examples), template.typical_cost

    def are_closer(self, windows: Sequence[Floats], costs: Floats) -> NDArray[np.bool_]:
        """Flag the `(points, channels)` windows that match a counter-example at less than `costs`.

        Each takes a row of state, so give at most `WINDOWS_AT_ONCE`.
        """
        bank, count = self._bank, len(windows)
        bank.grow(count)
        bank.rows.clear(slice(count))
        edges = np.cumsum([0, *map(len, windows)])
        runs = np.column_stack([np.arange(count), edges[:-1], edges[1:]])
        reports = bank.advance(runs, np.concatenate(windows).T.copy())
        holds = bank.rows["holds"][:count]
        least = np.where(holds["due"] > 0, holds["cost"], np.inf).min(axis=1)
        np.minimum.at(least, reports["row"], reports["cost"])
        return np.asarray(least < costs - TIE * (np.abs(costs) + self._typical_cost))
