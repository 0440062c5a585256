"""An approximate index of whole series, by hashing."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.kernels.euclidean import hashing
from streamsim.locking import locked
from streamsim.online.arrays import Rows
from streamsim.online.top_k import lowest
from streamsim.search.base import EVERY, BaseSearch, as_how_many
from streamsim.validation import as_count, as_flag, as_real
from streamsim.workers import in_threads, thread_count

MAX_HASH_FUNCTIONS = 1 << 14

_BITS_AT_ONCE = 1 << 17
_SAMPLE = 512


@locked
class RandomProjectionIndexANN(BaseSearch):
    """Find the cases of a collection that are probably nearest to a query.

    Each bit of a case's hash is the sign of a random projection of a span of it, measured from
    a point among the fitted cases. Cases rank by how many bits differ from the query's.

    Args:
        n_hash_funcs: The bits in a hash.
        hash_func_coverage: The share of a series that each projection spans.
        use_discrete_vectors: Whether vectors hold -1 and 1, or any values between.
        random_state: A seed or a numpy generator. Without one, each fit draws other vectors.
        normalize: Whether to z-normalise each channel of each case.
        n_jobs: The number of threads, or -1 for every core.

    Example:
        >>> cases = np.random.default_rng(0).standard_normal((500, 1, 64))
        >>> index = RandomProjectionIndexANN(random_state=0).fit(cases)
        >>> index.predict(cases[7] * 2 + 5)
        ([array([7])], [array([0.])])

    References:
        Charikar (2002), Similarity estimation techniques from rounding algorithms. STOC.
    """

    collection = True

    def __init__(
        self,
        n_hash_funcs: int = 128,
        hash_func_coverage: float = 0.25,
        use_discrete_vectors: bool = True,
        random_state: int | np.random.Generator | None = None,
        normalize: bool = True,
        n_jobs: int = 1,
    ) -> None:
        self.n_hash_funcs = as_count(n_hash_funcs, "n_hash_funcs", 1, MAX_HASH_FUNCTIONS)
        self.hash_func_coverage = as_real(hash_func_coverage, "hash_func_coverage", 1e-9, 1)
        self.use_discrete_vectors = as_flag(use_discrete_vectors, "use_discrete_vectors")
        self.random_state = random_state
        self.normalize = as_flag(normalize, "normalize")
        thread_count(n_jobs)
        self.n_jobs = n_jobs

    @property
    def n_cases_(self) -> int:
        """How many cases are indexed."""
        return self._index.count

    def _fit(self, X: Floats) -> None:
        count, channels, length = X.shape
        words = -(-self.n_hash_funcs // hashing.WORD_BITS)
        index = Rows(cases=((channels, length), np.float64), words=((words,), np.int64))
        index.grow(count)
        cases = self._prepare(X, index["cases"])
        random = np.random.default_rng(self.random_state)
        span = max(1, int(length * self.hash_func_coverage))
        shape = (self.n_hash_funcs, channels, span)
        vectors = random.uniform(-1, 1, shape)
        # One start from each equal stretch, and the ends no less covered than the middle.
        shares = (np.arange(self.n_hash_funcs) + random.random(shape[0])) / self.n_hash_funcs
        self._starts = np.clip(shares * length - span / 2, 0, length - span).astype(np.int64)
        self._vectors = np.sign(vectors) if self.use_discrete_vectors else vectors
        # Measured from 0, cases that share a level or a shape would share most of their bits.
        # Raw cases also differ in size, which only planes that miss the middle can tell.
        sample = self._project(cases[:: count // _SAMPLE + 1].copy())
        ranks = np.full(shape[0], 0.5) if self.normalize else random.uniform(0.05, 0.95, shape[0])
        self._zeros = np.array([np.quantile(*each) for each in zip(sample.T, ranks, strict=True)])
        self._hash(cases, index["words"])
        self._index = index

    def add(self, X: ArrayLike) -> Self:
        """Index more cases, which are numbered on from those already there."""
        cases, first = self._prepare(self._like_fitted(X)), self.n_cases_
        self._index.grow(first + len(cases))
        self._index["cases"][first : self.n_cases_] = cases
        self._hash(cases, self._index["words"][first:])
        return self

    def predict(  # type: ignore[override]
        self,
        X: ArrayLike,
        k: float = 1,
        inverse_distance: bool = False,
        rerank: bool | int = False,
    ) -> tuple[list[Ints], list[Floats]]:
        """Return, for each query, the best cases' indexes and their distances, best first.

        Args:
            X: One query, or a collection of them.
            k: How many cases to return for each.
            inverse_distance: Whether to return the least similar cases instead.
            rerank: Whether to order a shortlist by true distance, or the shortlist's size.
                Distances are then **squared** Euclidean ones, and otherwise counts of bits.
        """
        queries, count = self._like_fitted(X), as_how_many(k, "k")
        if isinstance(rerank, bool | np.bool_):
            shortlist = max(50 * count, 256, self.n_cases_ // 32) if rerank else 0
        else:
            shortlist = max(as_count(rerank, "rerank", 1, EVERY), count)
        inverse = as_flag(inverse_distance, "inverse_distance")
        return self._predict(queries, count, inverse, shortlist)

    def _predict(
        self, X: Floats, k: int, inverse: bool, shortlist: int
    ) -> tuple[list[Ints], list[Floats]]:
        queries, index = self._prepare(X), self._index.dump()
        hashes = np.zeros((len(queries), index["words"].shape[1]), np.int64)
        self._hash(queries, hashes)
        word_bits = hashes.shape[1] * hashing.WORD_BITS
        flattened = index["cases"].reshape(self.n_cases_, -1)

        def search(at: int) -> tuple[Ints, Floats]:
            bits, places = np.empty(len(flattened), np.int64), np.empty(word_bits + 1, np.int64)
            found = np.empty(min(shortlist or k, len(flattened)), np.int64)
            wanted = ~hashes[at] if inverse else hashes[at]
            hashing.closest_words(index["words"], wanted, bits, places, found)
            if not shortlist:
                return found, (word_bits - bits[found] if inverse else bits[found]).astype(float)
            found.sort()
            squares = np.empty(len(found))
            hashing.true_squares(flattened, found, queries[at].ravel(), squares)
            best = lowest(-squares if inverse else squares, k, 0)
            return found[best], squares[best]

        results = list(in_threads(search, range(len(queries)), thread_count(self.n_jobs)))
        return [found for found, _ in results], [distances for _, distances in results]

    def _like_fitted(self, X: ArrayLike) -> Floats:
        cases = super()._like_fitted(X)
        if cases.shape[2] != self.n_timepoints_:
            raise InputError(
                f"X has {cases.shape[2]} points a case, but the index has {self.n_timepoints_}"
            )
        return cases

    def _prepare(self, X: Floats, prepared: Floats | None = None) -> Floats:
        prepared = np.empty(X.shape) if prepared is None else prepared
        bad = hashing.standardize(X, self.normalize, np.empty((X.shape[1], 4)), prepared)
        if bad >= 0:
            raise InputError(f"case {bad} of X has a missing value (NaN or infinity)")
        return prepared

    def _project(self, cases: Floats) -> Floats:
        projections = np.empty((len(cases), len(self._starts)))
        hashing.project(cases, self._vectors, self._starts, projections)
        return projections

    def _hash(self, cases: Floats, words: Ints) -> None:
        """Set the bits of words that start as zeros."""
        step = _BITS_AT_ONCE // len(self._starts)

        def work(first: int) -> None:
            signs = self._project(cases[first : first + step]) >= self._zeros
            packed = np.packbits(signs, axis=1)
            words.view(np.uint8)[first : first + len(packed), : packed.shape[1]] = packed

        list(in_threads(work, range(0, len(cases), step), thread_count(self.n_jobs)))
