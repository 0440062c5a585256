"""The search functions beside STUMPY's, on one thread. It needs `../shared/data`.

Each comparison first checks that the two agree, where their definitions do.
"""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import stumpy
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks.harness import Row, compare, median_seconds
from streamsim import search

DATA = Path(__file__).parents[3] / "shared" / "data"
QUIET = {"n_jobs": 1, "progress": False}
TARGET = 5
WARM_UP = 2000  # points


def column(name: str, columns: Any) -> np.ndarray:
    return np.loadtxt(DATA / name, delimiter=",", skiprows=1, usecols=columns)


def timed(job: Callable[[], Any]) -> tuple[Any, float]:
    began = time.process_time()
    return job(), time.process_time() - began


def beside(
    work: str, ours: Callable[[], Any], name: str, peer: Callable[[int | None], Any]
) -> tuple[Any, Any, Row]:
    """Time both. The peer takes how many points to use, so that it compiles on a few."""
    peer(WARM_UP)
    theirs, seconds = timed(partial(peer, None))
    [own] = median_seconds(ours, repeats=3)
    return ours(), theirs, compare(work, own, f"`{name}`", seconds, TARGET)


def over_lengths(label: str, x: np.ndarray, lengths: range) -> Iterator[Row]:
    def stimp(points: int | None) -> Any:
        pan = stumpy.stimp(x[:points], lengths[0], lengths[-1], lengths.step, percentage=1.0)
        for _ in lengths:
            pan.update()
        return dict(zip(pan.M_, pan.P_, strict=True))

    pairs = partial(search.find_motifs, x, lengths, occurrences=2, **QUIET)
    # STUMPY's neighbours must then start over a window away, and ours at least that far.
    with patch.object(stumpy.config, "STUMPY_EXCL_ZONE_DENOM", 1):
        stimp(WARM_UP)
        profiles, seconds = timed(partial(stimp, None))
    best, least = pairs()[0], min(own.min() / np.sqrt(length) for length, own in profiles.items())
    assert_allclose(best.distance / np.sqrt(best.window), least, rtol=1e-5)
    sets, odd = (
        partial(f, x, lengths, **QUIET) for f in (search.find_motifs, search.find_discords)
    )
    for each in odd():
        assert_allclose(each.distance, profiles[each.window][each.start], rtol=1e-5)
    kinds = "Motif pairs", "Motifs with all occurrences", "Discords"
    for kind, own in zip(kinds, median_seconds(pairs, sets, odd, repeats=3), strict=True):
        yield compare(f"{kind}, {len(lengths)} lengths, {label}", own, "`stimp`", seconds, TARGET)


def subsets(label: str, x: np.ndarray, window: int) -> Iterator[Row]:
    """STUMPY averages the channels' distances where we add squares, so only one channel agrees."""
    ours = partial(search.find_motifs, x, window, subset="auto", **QUIET)
    with patch.object(stumpy.config, "STUMPY_EXCL_ZONE_DENOM", 1):
        _, (profiles, _), row = beside(
            f"Some channels, {label}",
            ours,
            "mstump",
            lambda n: stumpy.mstump(x[:n].T.copy(), window),
        )
    assert_allclose(ours(subset=1)[0].distance, profiles[0].min(), rtol=1e-4)
    yield row


def consensus(label: str, fleet: list[np.ndarray], window: int) -> Iterator[Row]:
    found, (radius, *place), row = beside(
        f"Consensus, {label}",
        partial(search.find_consensus, fleet, window, **QUIET),
        "ostinato",
        lambda n: stumpy.ostinato([x[:n] for x in fleet[: n and 3]], window),
    )
    assert_allclose(found.distance, radius, rtol=1e-5)
    assert_array_equal([found.series, found.start], place)
    yield row


def snippets(label: str, x: np.ndarray, window: int) -> Iterator[Row]:
    found, (_, starts, _, shares, *_), row = beside(
        f"Snippets, {label}",
        partial(search.find_snippets, x, window, 3, **QUIET),
        "snippets",
        lambda n: stumpy.snippets(x[:n], window, 3, percentage=0.5),
    )
    assert_array_equal([each.start for each in found], starts)
    assert_allclose([each.share for each in found], shares, atol=1e-3)
    yield row


def chains(label: str, x: np.ndarray, window: int) -> Iterator[Row]:
    def longest(points: int | None) -> np.ndarray:
        profile = stumpy.stump(x[:points], window)
        return stumpy.allc(profile.left_I_, profile.right_I_)[1]

    ours = partial(search.find_chains, x, window, **QUIET)
    [found], starts, row = beside(f"Chains, {label}", ours, "stump`, `allc", longest)
    assert_array_equal(found.starts, starts)
    yield row


def run() -> Iterator[Row]:
    steam, muscle = column("motif/steamgen.csv", None), column("motif/muscle_activation.csv", 1)
    beats = column("motif/ecg-heartbeat-av.csv", 1)
    gait = column("multichannel/daphnet_S06R02E0.csv", range(1, 10))
    hearts = [column(f"ecg/mitdb_{n}.csv.gz", -1)[:10_000] for n in (106, 116, 119, 208, 221)]
    pumps = [
        np.loadtxt(path, delimiter=";", skiprows=1, usecols=3)
        for path in sorted(DATA.glob("skab/*.csv"))
    ]
    yield from chains("ECG, 3,000 points", beats, 100)
    yield from chains("EMG, 14,950 points", muscle, 300)
    yield from consensus("5 ECGs of 10,000 points", hearts, 128)
    yield from consensus(f"{len(pumps)} pump currents of about 1,100", pumps, 60)
    yield from snippets("ECG, 3,000 points", beats, 128)
    yield from snippets("steam flow, 9,600 points", steam[:, 3], 640)
    yield from subsets("boiler, 4 of 9,600 points", steam, 200)
    yield from subsets(f"gait, 9 of {len(gait):,} points", gait, 64)
    yield from over_lengths("ECG, 3,000 points", beats, range(50, 150, 5))
    yield from over_lengths("EMG, 14,950 points", muscle, range(100, 500, 50))
