import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.metrics import adjusted_rand_score

from streamsim.search import BagOfPatternsClassifier, PatternMatrix
from tests.oracles import symbolic as oracles
from tests.support.shared_data import shared
from tests.support.streams import awkward, seeds
from tests.support.symbolic_data import ecg_excerpts, ucr, waves


@given(seeds, st.sampled_from([(9, 4, 3), (16, 6, 4), (12, 11, 26)]))
def test_counts_and_distances_equal_brute_force(seed, spelling):
    series = [awkward(seed + n, length) for n, length in enumerate([300, 140, 400, 170])]
    bags = [oracles.bag(oracles.sax_words(x, *spelling)) for x in series]
    matrix = PatternMatrix(series[:3], *spelling)
    assert matrix.vocabulary == sorted(bags[0] + bags[1] + bags[2])
    assert [matrix.bag(row) for row in range(3)] == bags[:3]

    counts = pd.DataFrame(bags).fillna(0).to_numpy()
    roots = np.sqrt(counts / counts.sum(axis=1, keepdims=True) / 2)
    for metric, points in (("hellinger", roots), ("euclidean", counts)):
        matrix = PatternMatrix(series[:3], *spelling, metric=metric)
        expected = np.linalg.norm(points[:, None] - points[:3], axis=2)
        assert matrix.distances(series) == pytest.approx(expected, abs=1e-7)
        assert matrix.distances() == pytest.approx(expected[:3], abs=1e-7)


def test_long_series_of_many_words_beside_short_ones():
    rng = np.random.default_rng(0)
    series = [rng.standard_normal(length) for length in (20, 5000, 12, 30, 2500)]
    matrix = PatternMatrix(series, 12, 8, 9)
    for row, x in enumerate(series):
        assert matrix.bag(row) == oracles.bag(oracles.sax_words(x, 12, 8, 9))
    assert matrix.nearest(series[4][:900], k=9)[0].name == 4


def test_a_word_that_no_series_has_is_counted():
    matrix = PatternMatrix({"rising": range(30)}, 6, 3, 3, metric="euclidean")
    assert matrix.nearest(range(30, 0, -1)) == [("rising", pytest.approx(2**0.5))]


@pytest.mark.parametrize("method", ["ward", "average", "kmeans"])
def test_clusters_follow_shape_not_length_or_size(method):
    series, labels = waves(1, each=6)
    assert oracles.same_partition(PatternMatrix(series).cluster(3, method), labels)


def test_the_default_number_of_groups_has_the_highest_modularity():
    matrix = PatternMatrix(ucr("Trace", "TRAIN")[0])
    distances = matrix.distances()
    weights = (1 - (distances / distances.max()) ** 2) ** 4 - np.eye(len(distances))
    surplus = weights - np.outer(weights.sum(axis=0), weights.sum(axis=0)) / weights.sum()

    def modularity(k):
        labels = matrix.cluster(k)
        return surplus[labels[:, None] == labels].sum()

    assert matrix.cluster().max() + 1 == max(range(2, 21), key=modularity)


def test_the_five_records_are_found_without_k():
    excerpts, records = ecg_excerpts()
    assert oracles.same_partition(PatternMatrix(excerpts).cluster(), records)


def test_k_groups_come_even_from_series_with_no_word_in_common():
    matrix = PatternMatrix([range(20), range(20, 0, -1), [0] * 20])
    assert [matrix.cluster(k, "single").max() + 1 for k in (1, 2, 3)] == [1, 2, 3]


def test_a_pandas_index_names_the_series():
    table = pd.DataFrame([range(20), range(20, 0, -1)], index=["up", "down"])
    for series in (table, pd.Series(list(table.to_numpy()), table.index)):
        assert PatternMatrix(series).nearest(-np.arange(30))[0].name == "down"


@pytest.mark.parametrize("method", ["ward", "kmeans"])
def test_equal_bags_are_not_split(method):
    x, y = waves(2, each=1)[0][:2]
    assert PatternMatrix([x, 3 * x, y, x + 1, y]).cluster(4, method).tolist() == [0, 0, 1, 0, 1]
    assert PatternMatrix([x, x, x]).cluster(None, method).tolist() == [0, 0, 0]
    assert PatternMatrix([x, x]).cluster(None, method).tolist() == [0, 0]
    assert PatternMatrix([x, y, x]).cluster(3, method).tolist() == [0, 1, 0]
    assert PatternMatrix([x]).cluster(None, method).tolist() == [0]


def test_ecg_excerpts_group_by_record_better_than_by_euclidean_distance():
    excerpts, records = ecg_excerpts()
    normalised = [(x - x.mean()) / x.std() for x in excerpts]
    euclidean = fcluster(linkage(normalised, "ward"), 5, "maxclust")
    by_bags = adjusted_rand_score(records, PatternMatrix(excerpts).cluster(5))
    assert by_bags > adjusted_rand_score(records, euclidean) + 0.5


@pytest.mark.parametrize(
    ("series", "message"),
    [
        ({"a": range(30), "b": range(7)}, "'b' has 7 points, but the window is 9"),
        ([range(30), [1, None] * 20], "1 has a missing value in every window"),
        ([1.0, 2.0, 3.0], "one series"),
        (np.ones((3, 2, 40)), "one series a row"),
        ([], "no series"),
    ],
)
def test_bad_collections_are_explained(series, message):
    with pytest.raises(ValueError, match=message):
        PatternMatrix(series, 9)


@pytest.mark.parametrize("method", ["ridge", "nearest"])
def test_classifier_takes_unequal_lengths_gaps_and_any_labels(method):
    model = BagOfPatternsClassifier(method=method).fit(*waves(3, each=4))
    series, labels = waves(4, each=5)
    series[0][200] = np.nan
    assert pickle.loads(pickle.dumps(model)).predict(series).tolist() == labels
    assert model.predict(series[-1:]).tolist() == labels[-1:]


def test_plain_classifier_is_the_nearest_bag():
    (train, labels), (test, _) = ucr("GunPoint", "TRAIN"), ucr("GunPoint", "TEST")
    model = BagOfPatternsClassifier(30, 5, 3, method="nearest").fit(train, labels)
    assert model.params_ == {"window": 30, "word_length": 5, "alphabet": 3}
    bags = [oracles.bag(oracles.sax_words(x, 30, 5, 3)) for x in [*train, *test[:30]]]
    counts = pd.DataFrame(bags).fillna(0).to_numpy()
    squares = np.square(counts[len(train) :, None] - counts[: len(train)]).sum(axis=2)
    assert model.predict(test[:30]).tolist() == labels[squares.argmin(axis=1)].tolist()


@pytest.mark.parametrize(
    ("method", "peer", "slack"), [("nearest", "BoP", 0.03), ("ridge", "BOSS", 0)]
)
@pytest.mark.slow
def test_mean_accuracy_reaches_the_published_one(method, peer, slack):
    published = pd.read_csv(shared("ucr_classification/published_accuracy.csv"))
    model = BagOfPatternsClassifier(method=method)
    scores = [model.fit(*ucr(n, "TRAIN")).score(*ucr(n, "TEST")) for n in published["dataset"]]
    assert np.mean(scores) >= published[peer].mean() - slack


def test_classifier_explains_misuse():
    with pytest.raises(ValueError, match="call fit"):
        BagOfPatternsClassifier().predict([range(9)])
    with pytest.raises(ValueError, match="2 series need as many labels"):
        BagOfPatternsClassifier().fit([range(9), range(9)], [1])
    with pytest.raises(ValueError, match="2 series need as many labels"):
        BagOfPatternsClassifier().fit([range(9)], [1]).score([range(9), range(9)], [1])
    with pytest.raises(ValueError, match="method"):
        BagOfPatternsClassifier(method="svm")
    with pytest.raises(ValueError, match="has 3 points"):
        BagOfPatternsClassifier().fit(*waves(0, each=1)).predict([[1, 2, 3]])
