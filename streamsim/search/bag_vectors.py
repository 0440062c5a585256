"""Bags as sparse vectors, and the products and distances between them."""

from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from streamsim.errors import InputError
from streamsim.kernels.core.jit import Floats, Ints
from streamsim.online.sax.collection import Bags

MAX_PAIRWISE_SERIES = 10_000  # their distances fill 800 MB

_DENSE_FROM = 0.03  # the share of filled cells from which a dense product is quicker
_DENSE_CELLS = 1 << 25


class Vectors(NamedTuple):
    """A row for each series, a column for each word of `vocabulary`, and the rows' sizes."""

    rows: Any
    vocabulary: Ints
    squared_norms: Floats

    @staticmethod
    def of(bags: Bags, weights: Any) -> "Vectors":
        rows = sparse(bags, weights.astype(np.float64))
        squares = sparse(bags, np.square(rows.data)).sum(axis=1)
        return Vectors(rows, bags.vocabulary, squares)

    def over(self, vocabulary: Ints) -> Any:
        """Return the rows with another vocabulary's columns, for products with its vectors."""
        _, own, other = np.intersect1d(self.vocabulary, vocabulary, True, return_indices=True)
        shape = len(self.vocabulary), len(vocabulary)
        return self.rows @ csr_array((np.ones(len(own)), (own, other)), shape)

    def products(self, other: "Vectors") -> Floats:
        left = self.rows if other is self else self.over(other.vocabulary)
        cells = max(left.shape[0], other.rows.shape[0]) * len(other.vocabulary)
        filled = other.rows.nnz / max(np.prod(other.rows.shape), 1)
        if cells > _DENSE_CELLS or filled < _DENSE_FROM:
            products: Floats = (left @ other.rows.T).toarray()
        elif other is self:
            products = (dense := left.toarray()) @ dense.T
        else:
            products = left.toarray() @ other.rows.toarray().T
        return products

    def squared_distances(self, other: "Vectors") -> Floats:
        squares = self.products(other)
        squares *= -2
        squares += self.squared_norms[:, None]
        squares += other.squared_norms
        return np.maximum(squares, 0, out=squares)


def sparse(bags: Bags, weights: Any) -> Any:
    shape = len(bags.starts) - 1, len(bags.vocabulary)
    # scipy sorts a matrix's columns in place when it sees fit, so each has its own.
    return csr_array((weights, bags.columns, bags.starts), shape, copy=True)


def require_few(count: int) -> None:
    if count > MAX_PAIRWISE_SERIES:
        raise InputError(
            f"at most {MAX_PAIRWISE_SERIES:,} series can be compared in pairs, not {count:,}"
        )
