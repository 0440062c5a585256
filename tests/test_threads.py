"""Threads may share any public object."""

import copy
import inspect
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import streamsim as ss
from streamsim.locking import locked
from tests.support.streams import Q

THREADS = 4


def together(work):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(THREADS) as pool:
            return list(pool.map(work, range(THREADS)))
    finally:
        sys.setswitchinterval(interval)


def test_threads_that_share_a_monitor_lose_nothing():
    monitor = ss.Monitor([ss.MatchRule("q", Q, 0.99)])

    def work(thread):
        events = []
        for number in range(100):
            name = f"{thread}-{number}"
            events += monitor.extend(name, Q[:4])
            events += [event for value in Q[4:] for event in monitor.update(name, value)]
            if number % 25 == 0:
                monitor.add(ss.MatchRule(name, np.arange(20.0 + number)))
                assert ss.Monitor.restore(monitor.snapshot()).positions()[name] == len(Q)
        return events

    events = [event for some in together(work) for event in some] + monitor.flush()
    assert len({event.series for event in events}) == len(events) == 100 * THREADS
    assert (monitor.stats.points, len(monitor.rules)) == (100 * THREADS * len(Q), 1 + 4 * THREADS)


@pytest.mark.parametrize(
    "make",
    [
        lambda: ss.TemplateMatcher({"q": Q}),
        lambda: ss.MatrixProfile(8, history=64),
        lambda: ss.DistanceProfile(Q),
        lambda: ss.RollingStats(8),
        lambda: ss.BagOfPatterns(8),
        ss.Novelty,
        ss.StreamingABBA,
    ],
)
def test_threads_that_share_a_stream_give_what_one_would(make):
    shared, alone, block = make(), make(), np.tile(Q, 3) * np.linspace(1, 2, 24)

    def work(_):
        for _ in range(100):
            shared.extend(block)

    together(work)
    for _ in range(100 * THREADS):
        alone.extend(block)
    for each in (pickle.loads(pickle.dumps(shared)), copy.deepcopy(shared), shared):
        assert repr(each.extend(block)) == repr(copy.deepcopy(alone).extend(block))


def test_a_search_can_be_fitted_anew_while_others_ask():
    series = [np.r_[np.zeros(size), Q, np.zeros(size)] for size in (10, 3000)]
    search = ss.search.MassSNN(len(Q)).fit(series[0])

    def work(thread):
        return {int(search.fit(series[thread % 2]).predict(Q)[0][0]) for _ in range(50)}

    assert set().union(*together(work)) <= {10, 3000}


def public_classes():
    for module in (ss, ss.search):
        for each in (getattr(module, name) for name in dir(module) if name[0].isupper()):
            if any(
                hasattr(each, verb) for verb in ("update", "extend", "fit", "nearest", "search")
            ):
                yield each


@pytest.mark.parametrize("cls", list(public_classes()))
def test_every_public_method_takes_the_lock(cls):
    for name, member in inspect.getmembers_static(cls):
        method = member.fget if isinstance(member, property) else member
        if not name.startswith("_") and inspect.isfunction(method):
            assert "_lock" in method.__code__.co_varnames, name


def test_a_locked_method_takes_its_arguments_as_before():
    @locked
    class Sample:
        def call(self, a, /, b=2, *rest, c=3, **more):
            return a, b, rest, c, more

    assert Sample().call(1) == (1, 2, (), 3, {})
    assert Sample().call(1, 4, 5, c=6, d=7) == (1, 4, (5,), 6, {"d": 7})
