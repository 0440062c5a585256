"""A kind of rule, in one file. Try it with `streamsim --plugin stuck.py watch ...`."""

import math

import streamsim as ss


@ss.register_rule
class StuckRule(ss.DetectorRule):
    """Fires when a series has given the same value `repeats` times in a row."""

    kind = "stuck"

    def __init__(self, name, repeats=20, **common):
        self.repeats = self.lookback = round(repeats)
        if self.repeats < 2:
            raise ss.InputError(f"repeats must be at least 2, not {repeats}")
        super().__init__(name, {"repeats": self.repeats}, **common)

    def detector(self):
        return StuckDetector(self.repeats)

    def strictness(self):
        return ss.Strictness("repeats", self.repeats, bounds=(2, math.inf))

    @classmethod
    def describe(cls, event):
        return f"stuck at {event.details['value']:g}"


class StuckDetector(ss.Detector):
    def __init__(self, repeats):
        self.repeats, self.value, self.run = repeats, math.nan, 0

    def scan(self, values, times, seen):
        found = []
        for end, value in enumerate(values[:, 0].tolist(), seen + 1):
            self.value, self.run = value, self.run + 1 if value == self.value else 1
            if self.run == self.repeats:
                found.append(ss.Finding(end, end - self.run, end, {"details": {"value": value}}))
        return found

    def dump(self):
        return [self.value, self.run]

    def load(self, stored):
        self.value, self.run = stored
