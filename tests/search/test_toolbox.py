import numpy as np
import pytest

import streamsim as ss
from streamsim import search
from streamsim.errors import InputError
from streamsim.search import snippets
from tests.oracles import search as oracle
from tests.oracles import toolbox

TROUBLES = [(1, []), (2, ["gap", "offset"]), (3, ["spike"]), (5, ["flat"]), (6, ["reset"])]
cases = pytest.mark.parametrize(("seed", "kinds"), TROUBLES)
metrics = pytest.mark.parametrize("normalize", [True, False])


@metrics
@pytest.mark.parametrize(("seed", "kinds"), TROUBLES[:2])
def test_chains_equal_brute_force(seed, kinds, normalize):
    x = oracle.troubled(seed, 2, 300, kinds)
    found, expected = (
        search.find_chains(x.T, 8, 3, normalize=normalize),
        toolbox.chains(x, 8, normalize),
    )
    assert found[0].starts == expected[0]
    assert {chain.starts for chain in found} <= set(expected)
    ends = found[0].starts[0], found[0].starts[-1]
    assert found[0].distance ** 2 == pytest.approx(oracle.squared(x, x, 8, normalize)[0][ends])


@metrics
@cases
def test_consensus_equals_brute_force(seed, kinds, normalize):
    fleet = [oracle.troubled(seed + 2 * at, 1 + seed % 2, 70 + 9 * at, kinds) for at in range(5)]
    found = search.find_consensus([x.T for x in fleet], 9, normalize=normalize)
    radii = toolbox.consensus_radii(fleet, 9, normalize)
    assert found.distance**2 == pytest.approx(min(map(np.nanmin, radii)), abs=1e-6)
    assert found.distance**2 == pytest.approx(radii[found.series][found.start])
    for at, x in enumerate(fleet):
        squares = toolbox.between_shapes(found.values.T, x, 9, normalize)[0]
        assert found.distances[at] ** 2 == pytest.approx(np.nanmin(squares))
        assert found.distances[at] ** 2 == pytest.approx(squares[found.starts[at]])


@pytest.mark.parametrize(
    ("fleet", "message"),
    [
        ([range(9)], "at least 2 series"),
        (np.arange(9), "at least 2 series"),
        ({"a": range(9), "b": [1, 2]}, "but series 'b' only 2"),
        ({"a": range(9), "b": [1] * 9}, "series 'b' is flat"),
    ],
)
def test_a_fleet_that_can_share_nothing_is_refused(fleet, message):
    with pytest.raises(InputError, match=message):
        search.find_consensus(fleet, 4)


@metrics
@pytest.mark.parametrize(
    ("seed", "kinds", "length"), [(1, [], 12), (2, ["gap", "offset"], 19), (4, [], 7)]
)
def test_snippets_equal_brute_force(seed, kinds, length, normalize):
    x = oracle.troubled(seed, 2, 150, kinds)
    found = search.find_snippets(x.T, length, 3, normalize=normalize)
    starts, profiles = toolbox.snippets(x, length, 3, normalize)
    assert [each.start for each in found] == starts
    owners = np.where(np.isnan(profiles[0]), -1, profiles.argmin(axis=0))
    for rank, each in enumerate(found):
        places = [at for stretch in each.stretches for at in range(*stretch)]
        assert places == np.flatnonzero(owners == rank).tolist()
        assert each.share == pytest.approx(len(places) / (owners >= 0).sum())


def test_snippets_of_a_long_series_are_judged_at_spaced_positions(monkeypatch):
    steps = np.arange(3000)
    x = (
        np.where(steps < 2000, np.sin(steps / 3), steps % 25 / 12)
        + 0.02 * oracle.troubled(2, 1, 3000)[0]
    )
    monkeypatch.setattr(snippets, "_MOST_DISTANCES", 5000)
    waves, saws = search.find_snippets(x, 60)
    assert waves.start < 2000 <= saws.start
    assert (waves.share, saws.share) == pytest.approx((2 / 3, 1 / 3), abs=0.02)


@metrics
@cases
def test_a_motif_in_some_channels_equals_brute_force(seed, kinds, normalize):
    x = oracle.troubled(seed, 4, 560 if seed == 2 else 120, kinds)
    for size in (2,) if seed == 2 else (1, 3, 4):
        [motif] = search.find_motifs(x.T, 9, 1, subset=size, normalize=normalize)
        least = np.nanmin(toolbox.in_best_channels(x, 9, size, normalize))
        assert motif.distance**2 == pytest.approx(least, abs=1e-6)
        own = x[list(motif.channels)]
        other = own[:, motif.starts[1] :][:, :9]
        assert oracle.squared(motif.values.T, other, 9, normalize)[0] == pytest.approx(
            least, abs=1e-6
        )


@pytest.mark.parametrize("seed", [1, 2], ids=["walks", "noise"])
@pytest.mark.parametrize("planted", [(2, 5), (0, 1, 3, 7)])
def test_a_motif_names_its_channels(seed, planted):
    x = oracle.troubled(seed, 8, 2000)
    x[4], x[6, 1500] = 3.0, np.nan
    for channel in planted:
        shape = 30 * np.sin(np.linspace(0, 9 + channel, 50))
        for start in (300, 1480):
            x[channel, start : start + 50] = shape + oracle.troubled(start + 2 * channel, 1, 50)[0]
    one, two = (search.find_motifs(x.T, 50, subset="auto", n_jobs=n) for n in (1, 2))
    assert one == two
    assert (one[0].channels, one[0].values.shape) == (planted, (50, len(planted)))
    assert one[0].starts == pytest.approx((300, 1480), abs=5)


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_give_dates_and_names_and_take_durations(library):
    frame_of = pytest.importorskip(library).DataFrame
    x = oracle.troubled(2, 3, 400)
    x[1:, 300:312] = x[1:, 60:72]
    dates = np.datetime64("2024-01-13", "us") + np.arange(400) * np.timedelta64(10, "s")
    frame = frame_of({"when": dates, "a": x[0], "b": x[1], "c": x[2]})
    motif = search.find_motifs(frame, "2m", subset="auto")[0]
    assert (motif.window, motif.starts, motif.channels) == (12, (60, 300), ("b", "c"))
    assert motif.times == (motif.time, dates[300].item())
    assert motif.template[1:] == (10, ("b", "c"))
    monitor = ss.Monitor([ss.MatchRule("found", motif.template, min_correlation=0.999)])
    events = monitor.extend_frame(frame[["when", "c", "b"]], channels=True)
    assert [event.start for event in events] == [60, 300]
    [match] = search.find_matches(frame, frame[["c", "a", "b"]][100:120], 1)
    assert (match.start, match.distance) == (100, 0)
    assert 6 <= search.find_discords(frame, ("1m", "3m"))[0].window <= 18
    assert list(search.find_consensus(frame, "2m").starts) == ["a", "b", "c"]
