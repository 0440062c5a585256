import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import streamsim as ss
from tests.oracles import symbolic as oracles
from tests.support.streams import awkward, batches, seeds

spellings = st.integers(2, 70).flatmap(
    lambda window: st.tuples(st.just(window), st.integers(1, min(window, 11)), st.integers(2, 26))
)


@given(seeds, spellings, st.none() | st.integers(0, 90))
def test_words_and_counts_equal_brute_force_after_every_batch(seed, spelling, spare):
    window = spelling[0]
    x = awkward(seed, 700)
    expected = [""] * (window - 1) + oracles.sax_words(x, *spelling)
    bag = ss.BagOfPatterns(*spelling, history=None if spare is None else window + spare)
    for batch in batches(seed, x):
        assert bag.words(bag.extend(batch)) == expected[bag.count - len(batch) : bag.count]
        oldest = 0 if spare is None else max(bag.count - spare - 1, 0)
        assert bag.counts == oracles.bag(expected[oldest : bag.count])
        bag = pickle.loads(pickle.dumps(bag))


@given(seeds, spellings)
def test_one_long_batch_spells_what_single_points_do(seed, spelling):
    x = awkward(seed, 5000)
    whole, single = ss.BagOfPatterns(*spelling), ss.BagOfPatterns(*spelling)
    assert whole.words(whole.extend(x)) == [single.update(value) or "" for value in x]
    assert whole.counts == single.counts


@pytest.mark.parametrize(("word_length", "alphabet"), [(52, 2), (26, 4), (11, 26)])
def test_the_longest_words_keep_every_letter(word_length, alphabet):
    x = awkward(3, 300)
    bag = ss.BagOfPatterns(60, word_length, alphabet)
    assert bag.words(bag.extend(x))[59:] == oracles.sax_words(x, 60, word_length, alphabet)


@given(seeds, st.sampled_from([None, 8, 9, 30]))
def test_peek_foretells_update_and_changes_nothing(seed, history):
    bag, untouched = (ss.BagOfPatterns(8, 4, 5, history) for _ in range(2))
    for value in awkward(seed, 120):
        word, counts = bag.peek(value), bag.peek_counts(value)
        bag.peek(1e6), bag.peek_counts(None)
        assert bag.update(value) == untouched.update(value) == word
        assert bag.counts == untouched.counts == counts


@pytest.mark.parametrize("settings", [(16, 3, 3, None), (16, 12, 12, 200)])
def test_memory_stops_growing(settings):
    bag, rng = ss.BagOfPatterns(*settings), np.random.default_rng(0)
    bag.extend(rng.standard_normal(100_000))
    size = len(pickle.dumps(bag))
    bag.extend(rng.standard_normal(500_000))
    assert len(pickle.dumps(bag)) == size


def test_a_code_of_no_word_is_refused():
    with pytest.raises(ValueError, match="4096 is not one"):
        ss.BagOfPatterns(8).words([0, 4096])


@pytest.mark.parametrize(
    ("values", "window", "counts"),
    [
        (np.arange(8) * 1e-3, 6, {"abc": 1}),
        ([1e10 / 3] * 30, 30, {"bbb": 1}),
        ([1, -1, 0, 0, 0, 0], 6, {"bbb": 1}),
        ([1, 2, None, 4, 5, 6], 6, {}),
        ([1, 2, 3, np.nan, 1, 2, 3], 3, {"abc": 2}),
        ([1, 2, 3], 6, {}),
    ],
)
def test_small_cases(values, window, counts):
    bag = ss.BagOfPatterns(window, 3, 3)
    bag.extend(values)
    assert bag.counts == counts


def test_a_mean_on_a_breakpoint_takes_the_upper_letter():
    bag = ss.BagOfPatterns(6, 3, 4)
    assert set(bag.words(bag.extend([0.1, 0.7] * 50))[5:]) == {"ccc"}


def test_a_new_word_is_counted():
    bag = ss.BagOfPatterns(6, 3, 3)
    bag.extend(range(20))
    bag.extend(range(20, 0, -1))
    assert bag.counts["cba"] == 1


@pytest.mark.parametrize(
    ("settings", "cause"),
    [((4,), "word_length"), ((9, 3, 27), "alphabet"), ((9, 3, 3, 8), "history"), ((1,), "window")],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(ValueError, match=f"^{cause}"):
        ss.BagOfPatterns(*settings)


def test_bad_values_change_nothing():
    bag = ss.BagOfPatterns(3, 3, 3)
    bag.extend([1, 2])
    with pytest.raises(TypeError):
        bag.update("3")
    with pytest.raises(ValueError, match="channel"):
        bag.extend(np.ones((4, 2)))
    assert (bag.update(3), bag.count) == ("abc", 3)
