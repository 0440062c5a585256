"""Compare, search and cluster whole series by the words that they contain."""

import math
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.limits import MAX_SERIES
from streamsim.locking import locked
from streamsim.online.sax.collection import Bags, Collection
from streamsim.online.sax.spelling import Spelling, default_window
from streamsim.search.bag_vectors import Vectors, require_few, sparse
from streamsim.validation import as_count

_MOST_GROUPS_TRIED = 20
_SAME = 1e-6  # the most that rounding puts between equal bags
_CONTRAST = 4  # higher tells finer groups apart


class Neighbor(NamedTuple):
    name: Any
    distance: float


@locked
class PatternMatrix:
    """The bag of patterns of each series in a collection, as one sparse matrix.

    Args:
        series: A table with one series a row, a list of series, or a dict of named ones. Their
            lengths may differ.
        window: Samples in a word; by default twice the square root of the median length.
        word_length: Letters in a word.
        alphabet: Different letters.
        metric: "hellinger" compares the words' shares, from 0 to 1, and so ignores a series'
            length. "euclidean" compares their counts.

    Example:
        >>> saw, zigzag = [0, 1, 2, 3], [0, 3, 0, 3]
        >>> matrix = PatternMatrix({"a": saw * 9, "b": zigzag * 9, "c": saw * 30}, 3, 3, 3)
        >>> matrix.vocabulary
        ['abc', 'aca', 'bca', 'cab', 'cac']
        >>> matrix.counts.toarray()[0]
        array([9, 0, 8, 8, 0])
        >>> matrix.nearest(zigzag * 2)[0].name
        'b'
        >>> matrix.cluster(2)
        array([0, 1, 0])

    References:
        Lin and Li (2009), Finding structural similarity in time series data using
        bag-of-patterns representation. SSDBM.
    """

    def __init__(
        self,
        series: Any,
        window: int | None = None,
        word_length: int = 6,
        alphabet: int = 4,
        *,
        metric: Literal["hellinger", "euclidean"] = "hellinger",
    ) -> None:
        if metric not in ("hellinger", "euclidean"):
            raise InputError(f"metric must be 'hellinger' or 'euclidean', not {metric!r:.80}")
        collection = Collection.checked(series)
        if window is None:
            window = default_window(collection.usual_length, word_length)
        self._spelling = Spelling(window, word_length, alphabet)
        self.window, self.metric, self.names = self._spelling.window, metric, collection.names
        self._bags = self._count(collection)
        self.counts = sparse(self._bags, self._bags.counts)

    @cached_property
    def vocabulary(self) -> list[str]:
        """The word of each column of `counts`, in alphabetical order."""
        return self._spelling.words(self._bags.vocabulary)

    def bag(self, name: Any) -> dict[str, int]:
        """Return the counts of one series, given its name or, if it has none, its row."""
        if name not in self.names:
            raise InputError(f"there is no series {name!r:.80}")
        row = self.counts[[self.names.index(name)]]
        entries = sorted(zip(row.indices.tolist(), row.data.tolist(), strict=True))
        return {self.vocabulary[column]: count for column, count in entries}

    def distances(self, queries: Any = None) -> Floats:
        """Return each query's distance to each series, or by default those among the series.

        A query's words count even if no series has them.
        """
        if queries is not None:
            asked = self._weigh(self._count(Collection.checked(queries)))
            return np.sqrt(asked.squared_distances(self._vectors))
        require_few(len(self.names))
        squares = np.triu(self._vectors.squared_distances(self._vectors), 1)
        squares += squares.T
        return np.sqrt(squares, out=squares)

    def nearest(self, query: ArrayLike, k: int = 1) -> list[Neighbor]:
        """Return the `k` series most like a query, closest first."""
        k, distances = as_count(k, "k", 1, MAX_SERIES), self.distances({"query": query})[0]
        order = np.argsort(distances, kind="stable")[:k].tolist()
        return [Neighbor(self.names[row], float(distances[row])) for row in order]

    def linkage(self, method: str = "ward") -> Floats:
        """Return the hierarchy that `scipy.cluster.hierarchy.linkage` builds."""
        from scipy.cluster.hierarchy import linkage
        from scipy.spatial.distance import squareform

        if len(self.names) < 2:
            raise InputError("clustering needs at least 2 series, but there is 1")
        tree: Floats = linkage(squareform(self.distances(), checks=False), method)
        return tree

    def cluster(self, k: int | None = None, method: str = "ward") -> Ints:
        """Return each series' group, numbered in order of first appearance.

        Args:
            k: The number of groups, except that identical bags are never split. By default, the
                number from 2 to 20 with the highest modularity.
            method: "kmeans", or a linkage such as "ward", "average", "complete" or "single".
        """
        count = len(self.names)
        sizes = range(2, max(min(count - 1, _MOST_GROUPS_TRIED), 2) + 1)
        if k is not None or count == 1:
            sizes = range(k := as_count(1 if k is None else k, "k", 1, count), k + 1)
        if sizes[0] == 1:
            return np.zeros(count, np.int64)
        groupings = self._kmeans(sizes) if method == "kmeans" else self._cuts(sizes, method)
        labels = groupings[0]
        if len(groupings) > 1:
            likeness = _likeness(self.distances())
            labels = max(groupings, key=lambda labels: _modularity(likeness, labels))
        _, firsts, groups = np.unique(labels, return_index=True, return_inverse=True)
        return np.argsort(np.argsort(firsts))[groups]

    def _cuts(self, sizes: range, method: str) -> list[Ints]:
        from scipy.cluster.hierarchy import fcluster

        tree = self.linkage(method)
        # Merges count in order, so that ties cannot skip a size. Equal bags merge regardless.
        tree[:, 2] = np.arange(1, len(tree) + 1) * (tree[:, 2] > _SAME)
        return [fcluster(tree, len(self.names) - size, "distance") for size in sizes]

    def _kmeans(self, sizes: range) -> list[Ints]:
        from scipy.cluster.vq import kmeans, vq

        vectors = self._vectors
        if len(vectors.vocabulary) <= len(self.names):
            points = vectors.rows.toarray()
        else:
            # The same distances, in no more dimensions than there are series.
            require_few(len(self.names))
            energies, axes = np.linalg.eigh(vectors.products(vectors))
            kept = energies > 1e-12 * energies[-1]
            points = (axes[:, kept] * np.sqrt(energies[kept])).round(9)
        return [vq(points, kmeans(points, size, seed=0)[0])[0] for size in sizes]

    def _count(self, collection: Collection) -> Bags:
        bags = collection.bags(self._spelling)
        collection.require_words(bags.has_words, self.window)
        return bags

    def _weigh(self, bags: Bags) -> Vectors:
        plain = self.metric == "euclidean"
        return Vectors.of(bags, bags.counts if plain else bags.roots() * math.sqrt(0.5))

    @cached_property
    def _vectors(self) -> Vectors:
        return self._weigh(self._bags)


def _likeness(distances: Floats) -> Floats:
    """Turn distances, in place, into weights from 1 for equals to 0 for the farthest pair."""
    distances /= max(distances.max(), _SAME)
    np.subtract(1, np.square(distances, out=distances), out=distances)
    np.fill_diagonal(distances, 0)
    distances **= _CONTRAST
    return distances


def _modularity(likeness: Floats, labels: Ints) -> float:
    """Return how much more likeness lies within groups than chance would put there (Newman)."""
    members = (labels[:, None] == np.unique(labels)).astype(float)
    between = members.T @ likeness @ members
    between /= between.sum() or 1
    return float(between.trace() - np.square(between.sum(axis=0)).sum())
