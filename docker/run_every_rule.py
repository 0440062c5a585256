"""Runs every kind of rule and every match method, so that numba stores their compiled kernels."""

import tempfile
from pathlib import Path

import numpy as np

import streamsim as ss
from streamsim.monitor.rules.registry import KINDS, rule_from_dict
from streamsim.online.matching.template import METHODS
from streamsim_connectors.files import read_points

STEPS = np.arange(3000.0)
VALUES = np.sin(STEPS / 6) + np.random.default_rng(0).normal(0, 0.05, len(STEPS))
VALUES[2500] += 50
TEMPLATE = {"template": VALUES[:64]}
NEEDS = {"match": TEMPLATE, "nearest": TEMPLATE, "motif": {"window": 32}}
NEEDS |= {"spring": {"max_distance": 1}}


def rules() -> list[ss.Rule]:
    tables = [{"kind": kind, **NEEDS.get(kind, {})} for kind in KINDS.names()]
    tables += [
        {"kind": "match", "method": method, **TEMPLATE, **NEEDS.get(method, {})}
        for method in METHODS.names()
    ]
    tables += [{"kind": "match", "transform": "rate", **TEMPLATE}]
    tables += [{"kind": "match", "template": VALUES[:length]} for length in (16, 24, 32)]
    tables += [{"kind": "motif", "window": 16, "history": 128}]  # short ones have their own kernel
    return [rule_from_dict({"name": str(at), **table}) for at, table in enumerate(tables)]


def main() -> None:
    for step in (None, 1):
        monitor = ss.Monitor(rules(), step=step, shapes=True)
        monitor.warm_up()
        # Long, middling and short batches take different kernels.
        for part in np.split(np.arange(len(STEPS)), [2000, 2100, 2101, 2102]):
            monitor.extend(["a", "b"] * len(part), VALUES[part].repeat(2), STEPS[part].repeat(2))
            monitor = ss.Monitor.restore(monitor.snapshot())
        monitor.advance_to(2 * len(STEPS))
        monitor.flush()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "points.csv")).write_text("time,value\n1700000000000,1\n")
        list(read_points(path))


if __name__ == "__main__":
    main()
