import numpy as np
import pytest

from streamsim import search
from streamsim.errors import InputError
from tests.oracles import search as oracle
from tests.oracles import toolbox
from tests.support.shared_data import shared


def recorded(name):
    return np.loadtxt(shared(f"motif/{name}.csv"), delimiter=",", skiprows=1, usecols=1)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("seed", [1, 2])
def test_the_closest_pair_of_any_length_equals_brute_force(seed, normalize):
    x, lengths = oracle.troubled(seed, 2, 200, ["gap"]), range(8, 30, 3)
    x[:, 150:170] = x[:, 20:40] + 0.01 * oracle.troubled(4, 2, 20)
    squares = {
        length: oracle.blank_diagonal(toolbox.between_shapes(x, x, length, normalize), length - 1)
        for length in lengths
    }
    motifs = search.find_motifs(x.T, lengths, occurrences=2, normalize=normalize)
    costs = [squares[each.window][each.starts] / each.window for each in motifs]
    assert costs == pytest.approx([each.distance**2 / each.window for each in motifs])
    assert costs[0] == pytest.approx(min(np.nanmin(squares[n]) / n for n in lengths))
    assert costs == sorted(costs)
    rows = [row for each in motifs for at in each.starts for row in range(at, at + each.window)]
    assert len(rows) == len(set(rows))


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_discords_of_several_lengths_equal_brute_force(seed):
    x, lengths = oracle.troubled(seed, 1, 220, ["gap"]), [7, 12, 21]
    found = search.find_discords(x[0], lengths, 4)
    assert [(each.start, each.window) for each in found] == toolbox.discords_by_vote(x, lengths, 4)
    for each in found:
        row = oracle.blank_diagonal(oracle.squared(x, x, each.window, True)[0], each.window - 1)
        assert each.distance**2 == pytest.approx(np.nanmin(row[each.start]))
        assert each.neighbor == np.nanargmin(row[each.start])


def test_with_no_length_a_planted_shape_is_found_with_its_nearest_windows():
    x, planted, shares = oracle.troubled(2, 1, 1200, ["gap"]), [90, 300, 555, 800, 1010], []
    for start in planted:
        x[0, start : start + 60] += 4 * np.sin(np.linspace(0, 4, 60) ** 2)
    motif = search.find_motifs(x[0], progress=shares.append)[0]
    assert np.add(motif.starts, motif.window / 2) == pytest.approx(np.add(planted, 30), abs=15)
    assert 40 < motif.window < 120
    squares = oracle.squared(motif.values, x, motif.window, True)[0][0]
    assert motif.starts == tuple(sorted(oracle.greedy(squares, 5, motif.window - 1)))
    assert motif.distances == pytest.approx(np.sqrt(squares[list(motif.starts)]))
    assert np.diff(shares).min() > -1e-9
    assert shares[-1] == pytest.approx(1)
    x[0, 1100:1140] = x[0, 400:440]
    [exact] = search.find_motifs(x[0], min_correlation=0.999)
    assert (exact.starts[1] - exact.starts[0], exact.distance) == (700, 0)


def test_the_labelled_beats_and_calibration_are_recovered():
    beats, calibration, *_ = search.find_motifs(recorded("ecg-heartbeat-av"))
    assert (len(beats.starts), len(calibration.starts)) == (19, 6)
    assert beats.starts[0] > 1000 > calibration.starts[-1]


@pytest.mark.slow
def test_the_labelled_muscle_movements_are_recovered():
    labels = np.loadtxt(shared("motif/muscle_activation_labels.csv"), str, delimiter=",")[1:]
    motifs = search.find_motifs(recorded("muscle_activation"))
    for motif, label in zip(motifs, ("recovery", "activation"), strict=False):
        middles = np.sort(labels[labels[:, 0] == label, 1].astype(int)) + 150
        assert np.add(motif.starts, motif.window // 2) == pytest.approx(middles, abs=175)


def test_an_uneven_rhythm_has_a_period():
    ecg = recorded("ecg-heartbeat-av")
    assert [search.suggest_length(x) for x in (ecg, ecg[1200:])] == pytest.approx([100] * 2, abs=8)


@pytest.mark.parametrize("x", [[1] * 200, [None] * 200], ids=["flat", "missing"])
def test_a_series_with_no_shape_has_no_motif_or_discord(x):
    assert search.find_motifs(x) == search.find_discords(x) == search.find_chains(x, 8) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": (30, 10)}, r"\(shortest, longest\)"),
        ({"window": []}, "from 1 to 1,000 lengths"),
        ({"window": range(8, 10**12)}, "but the series only 100"),
        ({"normalize": False}, "need one window"),
        ({"occurrences": "many"}, 'unless "all"'),
        ({"subset": 1}, "give a window"),
        ({"window": 8, "subset": 2}, "from 1 to 1, not 2"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        search.find_motifs(oracle.troubled(2, 1, 100)[0], **options)
