"""Classify whole series by the words that they contain."""

import itertools
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.locking import locked
from streamsim.online.sax.bag_views import View, spread_windows, views
from streamsim.online.sax.collection import Bags, Collection
from streamsim.online.sax.spelling import Spelling
from streamsim.search.bag_vectors import Vectors, require_few

_WINDOWS = 14
_RIDGE_WORDS = ((4, 6), (6, 4))
_NEAREST_WORDS = tuple(itertools.product((4, 6, 8), (3, 4, 6)))
_PENALTIES = np.geomspace(0.01, 1, 5)
_LEAST_VARIANCE = 0.02  # keeps a view in which all series agree from being blown up
_TUNING_SERIES = 1000  # parameters are picked on at most this many


@locked
class BagOfPatternsClassifier:
    """Learn classes of series from their bags of patterns. Lengths may differ.

    Whatever is left as None is settled from the training set alone.

    Args:
        window: Samples in a word.
        word_length: Letters in a word.
        alphabet: Different letters.
        method: "ridge" weighs the words of the values and of their steps, at up to 14 windows,
            in one linear model, and picks its penalty by leave-one-out error. "nearest" is plain
            1-NN on one bag, whose settings it picks by leave-one-out accuracy.

    Attributes:
        classes_: The labels seen by `fit`, in order.
        params_: What `fit` picked.

    Example:
        >>> saw, zigzag = [0, 1, 2, 3], [0, 3, 0, 3]
        >>> model = BagOfPatternsClassifier().fit([saw * 9, zigzag * 9], ["saw", "zigzag"])
        >>> model.predict([[7, 5] * 20, saw * 50]).tolist()
        ['zigzag', 'saw']

    References:
        Lin and Li (2009), Finding structural similarity in time series data using
        bag-of-patterns representation. SSDBM.
    """

    def __init__(
        self,
        window: int | None = None,
        word_length: int | None = None,
        alphabet: int | None = None,
        *,
        method: Literal["ridge", "nearest"] = "ridge",
    ) -> None:
        self.window, self.word_length, self.alphabet = window, word_length, alphabet
        self.method = method
        self._model: _Ridge | _Nearest | None = None
        self._views(length=2)

    def fit(self, X: Any, y: ArrayLike) -> Self:
        """Learn from one series a row, and a label for each."""
        series = Collection.checked(X)
        labels = _one_each(y, len(series.names))
        require_few(len(labels))
        classes, targets = np.unique(labels, return_inverse=True)
        learner = _Ridge if self.method == "ridge" else _Nearest
        self._model = learner(series, targets, self._views(series.usual_length))
        self.classes_, self.params_ = classes, self._model.params
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label for each row."""
        if self._model is None:
            raise InputError("call fit before predict")
        labels: NDArray[Any] = self.classes_[self._model.predict(Collection.checked(X))]
        return labels

    def score(self, X: Any, y: ArrayLike) -> float:
        """Return the share of rows that are labelled correctly."""
        predicted = self.predict(X)
        return float(np.mean(predicted == _one_each(y, len(predicted))))

    def _views(self, length: int) -> list[View]:
        if self.method not in ("ridge", "nearest"):
            raise InputError(f"method must be 'ridge' or 'nearest', not {self.method!r:.80}")
        window, letters, alphabet = self.window, self.word_length, self.alphabet
        words = [
            (usual[0] if letters is None else letters, usual[1] if alphabet is None else alphabet)
            for usual in (_RIDGE_WORDS if self.method == "ridge" else _NEAREST_WORDS)
        ]
        Spelling(64 if window is None else window, 1 if letters is None else letters, words[0][1])
        windows = spread_windows(length, _WINDOWS) if window is None else [window]
        return views(windows, words, with_steps=self.method == "ridge")


def _one_each(y: ArrayLike, count: int) -> NDArray[Any]:
    if (labels := np.asarray(y)).shape not in ((count,), (count, 1)):
        raise InputError(f"{count} series need as many labels, not {labels.shape}")
    return labels.reshape(-1)


class _Ridge:
    """Ridge regression on the square roots of word shares, solved over pairs of series."""

    def __init__(self, series: Collection, targets: Ints, candidates: list[View]) -> None:
        self.views = candidates
        products, scales = np.zeros((len(targets),) * 2), []
        for vectors in (blocks := self._vectors(series)):
            block = vectors.products(vectors)
            scales.append(1 / max(block.diagonal().mean() - block.mean(), _LEAST_VARIANCE))
            products += np.multiply(block, scales[-1] / len(blocks), out=block)
        means = products.mean(axis=0)
        products -= means
        products -= (means - means.mean())[:, None]
        wanted = np.eye(targets.max() + 1)[targets]
        shares = wanted.mean(axis=0)
        penalty = _best_penalty(products, wanted - shares)
        products[np.diag_indices_from(products)] += penalty
        duals = np.linalg.solve(products, wanted - shares)
        self.intercepts = shares - means @ duals
        self.weights = [
            (vectors.vocabulary, vectors.rows.T @ duals * (scale / len(blocks)))
            for vectors, scale in zip(blocks, scales, strict=True)
        ]
        windows = sorted({view.spelling.window for view in candidates})
        self.params: dict[str, Any] = {"windows": windows, "penalty": penalty}

    def _vectors(self, series: Collection) -> list[Vectors]:
        blocks = [Vectors.of(bags := view.bags(series), bags.roots()) for view in self.views]
        series.require_words(blocks[0].squared_norms > 0, self.views[0].spelling.window)
        return blocks

    def predict(self, series: Collection) -> Ints:
        pairs = zip(self._vectors(series), self.weights, strict=True)
        scores = sum(vectors.over(words) @ weights for vectors, (words, weights) in pairs)
        best: Ints = np.argmax(scores + self.intercepts, axis=1)
        return best


def _best_penalty(products: Floats, wanted: Floats) -> float:
    sample = _tuning_sample(len(wanted))
    # A large constant in every product stands for the intercept, which has no penalty.
    energies, axes = np.linalg.eigh(products[np.ix_(sample, sample)] + 100)

    def left_out_error(penalty: float) -> float:
        scaled = axes / (energies + penalty)
        misses = scaled @ (axes.T @ wanted[sample]) / (scaled * axes).sum(axis=1)[:, None]
        return float(np.square(misses).sum())

    return float(min(_PENALTIES, key=left_out_error))


class _Nearest:
    """The label of the closest training series, by Euclidean distance between word counts."""

    def __init__(self, series: Collection, targets: Ints, candidates: list[View]) -> None:
        self.targets, self.usual_length = targets, series.usual_length
        sample = _tuning_sample(len(targets))
        parts = np.split(series.samples, series.edges[1:-1])
        tuning = Collection.checked([parts[row] for row in sample])
        self.view = max(candidates, key=lambda view: self._merit(view, tuning, targets[sample]))
        self.known = self._checked_vectors(series)
        names = "window", "word_length", "alphabet"
        self.params: dict[str, Any] = {name: getattr(self.view.spelling, name) for name in names}

    def _merit(self, view: View, series: Collection, targets: Ints) -> tuple[int, float]:
        """Count the series whose neighbour is of their class. Wider margins break ties."""
        bags = view.bags(series)
        if not bags.has_words.all():
            return -1, 0.0
        vectors = self._vectors(bags, series, view.spelling.window)
        distances = np.sqrt(vectors.squared_distances(vectors)) + 1e-9
        np.fill_diagonal(distances, np.inf)
        alike = targets[:, None] == targets
        friend, foe = (np.where(side, distances, np.inf).min(axis=1) for side in (alike, ~alike))
        return int((friend < foe).sum()), float(np.arctan2(foe, friend).sum())

    def _vectors(self, bags: Bags, series: Collection, window: int) -> Vectors:
        """Scale counts to the usual length, which changes nothing if lengths are equal."""
        usual, own = (np.maximum(n - window + 1, 1) for n in (self.usual_length, series.lengths))
        return Vectors.of(bags, bags.counts * np.repeat(usual / own, np.diff(bags.starts)))

    def _checked_vectors(self, series: Collection) -> Vectors:
        bags, window = self.view.bags(series), self.view.spelling.window
        series.require_words(bags.has_words, window)
        return self._vectors(bags, series, window)

    def predict(self, series: Collection) -> Ints:
        distances = self._checked_vectors(series).squared_distances(self.known)
        best: Ints = self.targets[distances.argmin(axis=1)]
        return best


def _tuning_sample(count: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:_TUNING_SERIES])
