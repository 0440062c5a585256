"""Series in which every rule finds something in each cycle, and the rules."""

import json

import numpy as np

import streamsim as ss

CYCLE = 200
EPOCH = 1_700_000_000
SWING = np.interp(range(40), [0, 6, 14, 26, 32, 39], [0, 0.2, 2, -1, 0.6, 0]).round(3)
SAW = (np.arange(72) % 12 / 6).round(3)
CLASSES = {
    "match": ss.MatchRule,
    "nearest": ss.NearestRule,
    "motif": ss.MotifRule,
    "novelty": ss.NoveltyRule,
}


def signal(seed, length, phase=0):
    """Each cycle has SWING, a new shape, the last cycle's new shape, and SAW, in fading noise."""
    rng = np.random.default_rng(seed)
    cycles = (length + phase) // CYCLE + 1
    shapes = [np.interp(range(24), range(0, 25, 3), rng.normal(size=9)) for _ in range(cycles + 1)]
    values = np.zeros((cycles, CYCLE))
    for number, cycle in enumerate(values):
        cycle[:40], cycle[120:192] = SWING, SAW
        cycle[50:74], cycle[86:110] = shapes[number + 1], shapes[number]
        cycle += rng.normal(0, 0.06 * 0.85**number + 0.005, CYCLE)
    return values.ravel()[phase : phase + length].round(3)


def signals(length, names=("pump-1", "pump-2", "fan")):
    """After whole cycles and 42 points, they are just past a SWING, within one, and past a SAW."""
    return {name: signal(seed, length, (0, 180, 152)[seed % 3]) for seed, name in enumerate(names)}


def incidents(seed, length, at):
    """A rhythm that stops for a while, or spikes, at each of some positions."""
    values = np.sin(np.arange(length) / 8) + np.random.default_rng(seed).normal(0, 0.05, length)
    for number, start in enumerate(at):
        if number % 2:
            values[start] += 4 * 2**number
        else:
            values[start : start + 40] = np.cos(np.arange(40) * (number + 1))
    return values.round(2)


def rule(name, kind="match", **options):
    plain = {key: np.asarray(value).tolist() for key, value in options.items()}
    return {"name": name, "kind": kind, **plain}


def build(table):
    options = dict(table)
    return CLASSES[options.pop("kind")](**options)


def toml(rules=(), alerts=(), **tables):
    headed = [(f"[{name}]", table) for name, table in tables.items()]
    headed += [("[[rule]]", each) for each in rules] + [("[[alert]]", each) for each in alerts]
    return "\n".join(
        header + "\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in table.items())
        for header, table in headed
    )


SPRING = {"method": "spring", "max_distance": 1.0, "normalize": False}
DEFAULTS = [
    rule("euclidean", template=SWING),
    *(rule(method, template=SWING, method=method) for method in ("dtw", "envelope", "abba")),
    rule("spring", template=SWING, **SPRING),
    rule("bop", template=SAW, method="bop"),
    rule("nearest", "nearest", template=SWING),
    rule("motif", "motif", window=24),
]
EXPLICIT = [
    rule("euclidean", template=SWING, min_correlation=0.8, settle=9, cooldown=30, min_scale=0.5),
    rule("as-default", template=SWING, min_correlation=0.9, normalize=True, series="pump-*"),
    rule("raw", template=SAW, max_distance=1.5, normalize=False, series=["fan", "pump-2"]),
    rule("dtw", template=SWING, method="dtw", band=7, min_correlation=0.95, max_scale=2),
    rule("spring", template=SWING, max_length=90, settle=8, **SPRING),
    rule(
        "envelope",
        template=SWING,
        method="envelope",
        window=8,
        epsilon=0.4,
        max_gap=5,
        scale_tolerance=1.5,
        min_length=12,
        stride=2,
        min_fraction=0.6,
    ),
    rule("bop", template=SAW, method="bop", window=12, word_length=4, alphabet=3),
    rule("abba", template=SWING, method="abba", tol=0.2, alpha=0.6, max_edits=2),
    rule("nearest", "nearest", template=SWING, k=3, history=450, min_correlation=-1),
    *(
        rule(f"nearest-{method}", "nearest", template=template, k=2, history=450, method=method)
        for method, template in (("dtw", SWING), ("envelope", SWING), ("abba", SWING), ("bop", SAW))
    ),
    rule("nearest-spring", "nearest", template=SWING, k=2, history=450, **SPRING),
    rule("motif", "motif", window=24, history=300, min_correlation=0.97, settle=6, cooldown=20),
    rule(
        "raw-motif", "motif", window=24, history=300, max_distance=1, normalize=False, series="fan"
    ),
    rule("repeats", "motif", template=SWING, history=256, every_repeat=True, series="pump-1"),
]
FEW = [
    rule("swing", template=SWING),
    rule("nearest", "nearest", template=SWING, k=2, history=450),
    rule("motif", "motif", window=24, history=300),
]
