"""Tells a question about the point just learnt from one about the next point."""

from typing import Any


class LastPoint:
    """The point learnt last, and how often the caller comes back to such a point.

    A test-then-train loop asks about a point and then learns it. river's pipelines also ask after
    learning, and the point must not then count twice. Values alone cannot tell that from a series
    that repeats a value, nor can the dict: loops reuse one, and earlier steps make new ones. But a
    caller keeps to one order of calls, which shows each time that the value changes.
    """

    def __init__(self) -> None:
        self._usual_returns: int | None = None
        self.forget()

    def forget(self) -> None:
        self._x: Any = None
        self._values: list[float | None] | None = None
        self._questions = 0
        self._returns = 0  # how many of the first questions had its values

    def learn(self, x: Any, values: list[float]) -> None:
        known = _comparable(values)
        if self._questions and self._values is not None and known != self._values:
            self._usual_returns = self._returns
        self._x, self._values, self._questions, self._returns = x, known, 0, 0

    def is_meant(self, x: Any, values: list[float]) -> bool:
        """Take note of a question, and say whether it is about this point."""
        self._questions += 1
        if self._questions > self._returns + 1 or _comparable(values) != self._values:
            return False
        self._returns += 1
        if self._usual_returns is None:
            return x is self._x
        return self._returns <= self._usual_returns

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_x": None}  # the caller's dict may hold anything


def _comparable(values: list[float]) -> list[float | None]:
    return [value if value == value else None for value in values]
