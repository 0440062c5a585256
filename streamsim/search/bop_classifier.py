"""Classify whole series by the words that they contain."""

import functools
import itertools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamsim.errors import InputError
from streamsim.frames.cases import as_case, like_first, outline
from streamsim.frames.recording import Recording
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.locking import locked
from streamsim.online.sax.bag_views import View, spread_windows, views
from streamsim.online.sax.collection import Collection
from streamsim.online.sax.spelling import Spelling
from streamsim.search.bag_vectors import Vectors, require_few
from streamsim.search.estimator import ClassifierProtocol

_WINDOWS = 14
_RIDGE_WORDS = ((4, 6), (6, 4))
_NEAREST_WORDS = tuple(itertools.product((4, 6, 8), (3, 4, 6)))
_PENALTIES = np.geomspace(0.01, 1, 5)
_LEAST_VARIANCE = 0.02  # keeps a view in which all series agree from being blown up
_TUNING_SERIES = 1000  # parameters are picked on at most this many


@locked
class BagOfPatternsClassifier(ClassifierProtocol):
    """Learn classes of series from their bags of patterns. Lengths may differ.

    Whatever is left as None is settled from the training set alone. It works in scikit-learn's
    pipelines, cross-validation and grid search.

    The series are a table with one a row, an array of `(cases, channels, points)`, or a list. In a
    list, a series of several channels is a frame, a dict of channels, or an array whose shorter
    axis is its channels. Each channel has words of its own.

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
        channels, first = _channels(X)
        labels = _one_each(y, len(channels[0].names))
        require_few(len(labels))
        classes, targets = np.unique(labels, return_inverse=True)
        learner = _Ridge if self.method == "ridge" else _Nearest
        self._model = learner(channels, targets, self._views(channels[0].usual_length))
        self.classes_, self.params_, self._first = classes, self._model.params, first
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label for each series."""
        best = self._fitted().predict(_channels(X, self._first)[0])
        labels: NDArray[Any] = self.classes_[best]
        return labels

    def decision_function(self, X: Any) -> Floats:
        """Return each series' score for each of `classes_`, where the highest wins.

        With two classes it is one number a series, above 0 for the second, as in scikit-learn.
        """
        scores = self._fitted().scores(_channels(X, self._first)[0])
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def _fitted(self) -> "_Ridge | _Nearest":
        if self._model is None:
            raise InputError("call fit before predict")
        return self._model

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


def _channels(X: Any, first: Recording | None = None) -> tuple[list[Collection], Recording]:
    """Return a collection for each channel, and the outline of the first series."""
    is_table = len(getattr(X, "shape", ())) == 2
    cases = [] if is_table else list(X.values() if isinstance(X, dict) else X)
    if not any(map(_has_channels, cases)):
        series = Collection.checked(X if is_table or hasattr(X, "__len__") else cases)
        plain = Recording(np.empty((0, 1)))
        return [series], like_first(plain, first or plain)
    read = list(map(as_case, cases))
    first = first or outline(read[0])
    tables = [like_first(case, first).values for case in read]
    names = list(X) if isinstance(X, dict) else range(len(tables))
    columns = zip(*(table.T for table in tables), strict=True)
    return [replace(Collection.checked(list(each)), names=names) for each in columns], first


def _has_channels(case: Any) -> bool:
    if hasattr(case, "shape"):
        return len(case.shape) > 1
    return isinstance(case, Mapping) or (isinstance(case, Sequence) and any(map(np.ndim, case[:1])))


def _one_each(y: ArrayLike, count: int) -> NDArray[Any]:
    if (labels := np.asarray(y)).shape not in ((count,), (count, 1)):
        raise InputError(f"{count} series need as many labels, not {labels.shape}")
    return labels.reshape(-1)


class _Ridge:
    """Ridge regression on the square roots of word shares, solved over pairs of series."""

    def __init__(self, channels: list[Collection], targets: Ints, candidates: list[View]) -> None:
        self.views = candidates
        products, scales = np.zeros((len(targets),) * 2), []
        for vectors in (blocks := self._vectors(channels)):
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

    def _vectors(self, channels: list[Collection]) -> list[Vectors]:
        bags = (view.bags(channel) for view in self.views for channel in channels)
        blocks = [Vectors.of(each, each.roots()) for each in bags]
        _require_words(channels, blocks, self.views[0])
        return blocks

    def scores(self, channels: list[Collection]) -> Floats:
        pairs = zip(self._vectors(channels), self.weights, strict=True)
        parts = (vectors.over(words) @ weights for vectors, (words, weights) in pairs)
        scores: Floats = sum(parts) + self.intercepts
        return scores

    def predict(self, channels: list[Collection]) -> Ints:
        best: Ints = self.scores(channels).argmax(axis=1)
        return best


def _has_words(vectors: list[Vectors]) -> Any:
    """Say which series have a word in any channel, since a dead one leaves the others usable."""
    return np.any([channel.squared_norms > 0 for channel in vectors], axis=0)


def _require_words(channels: list[Collection], vectors: list[Vectors], view: View) -> None:
    """`vectors` begins with one for each channel, in that view."""
    channels[0].require_words(_has_words(vectors[: len(channels)]), view.spelling.window)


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

    def __init__(self, channels: list[Collection], targets: Ints, candidates: list[View]) -> None:
        self.targets, self.usual_length = targets, channels[0].usual_length
        sample = _tuning_sample(len(targets))
        parts = (np.split(series.samples, series.edges[1:-1]) for series in channels)
        tuning = [Collection.checked([each[row] for row in sample]) for each in parts]
        self.view = max(candidates, key=lambda view: self._merit(view, tuning, targets[sample]))
        self.known = self._checked_vectors(channels)
        names = "window", "word_length", "alphabet"
        self.params: dict[str, Any] = {name: getattr(self.view.spelling, name) for name in names}

    def _merit(self, view: View, channels: list[Collection], targets: Ints) -> tuple[int, float]:
        """Count the series whose neighbour is of their class. Wider margins break ties."""
        vectors = [self._vectors(view, series) for series in channels]
        if not _has_words(vectors).all():
            return -1, 0.0
        distances = _distances(vectors, vectors) + 1e-9
        np.fill_diagonal(distances, np.inf)
        alike = targets[:, None] == targets
        friend, foe = (np.where(side, distances, np.inf).min(axis=1) for side in (alike, ~alike))
        return int((friend < foe).sum()), float(np.arctan2(foe, friend).sum())

    def _vectors(self, view: View, series: Collection) -> Vectors:
        """Scale counts to the usual length, which changes nothing if lengths are equal."""
        bags, window = view.bags(series), view.spelling.window
        usual, own = (np.maximum(n - window + 1, 1) for n in (self.usual_length, series.lengths))
        return Vectors.of(bags, bags.counts * np.repeat(usual / own, np.diff(bags.starts)))

    def _checked_vectors(self, channels: list[Collection]) -> list[Vectors]:
        vectors = [self._vectors(self.view, series) for series in channels]
        _require_words(channels, vectors, self.view)
        return vectors

    def scores(self, channels: list[Collection]) -> Floats:
        distances = _distances(self._checked_vectors(channels), self.known)
        classes = range(self.targets.max() + 1)
        return -np.column_stack([distances[:, self.targets == at].min(axis=1) for at in classes])

    def predict(self, channels: list[Collection]) -> Ints:
        distances = _distances(self._checked_vectors(channels), self.known)
        best: Ints = self.targets[distances.argmin(axis=1)]
        return best


def _distances(some: list[Vectors], others: list[Vectors]) -> Floats:
    """Return the distances between series whose channels' vectors lie end to end."""
    squares = functools.reduce(operator.iadd, map(Vectors.squared_distances, some, others))
    return np.sqrt(squares, out=squares)


def _tuning_sample(count: int) -> Ints:
    return np.sort(np.random.default_rng(0).permutation(count)[:_TUNING_SERIES])
