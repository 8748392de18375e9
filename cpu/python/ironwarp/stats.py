"""Statistics of tables: correlations, distances, clustering, models and their tests, and principal components.

A table has a row for each observation, or point, and a column for each variable. NaN stands for a missing value. Results are
float64 for float64, integers and booleans, and float32 for the other floats, but a model's statistics and all p-values are
always float64.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple

from . import _native
from ._array import Array, ArrayLike
from ._clustering import newick, scale
from ._creation import asarray
from ._models import Coefficients, Factor, GeneralisedModel, Pca, Regression, factor, glm, lm, pca
from ._sealed import Sealed
from ._shapes import together
from ._tables import Table, load_table, save_table

__all__ = [
    "QR",
    "Coefficients",
    "Correlation",
    "Factor",
    "GeneralisedModel",
    "Granger",
    "KMeans",
    "LinearModel",
    "Pca",
    "Regression",
    "StrongestPairs",
    "Table",
    "benjamini_hochberg",
    "correlation",
    "cut",
    "distances",
    "factor",
    "glm",
    "granger",
    "kmeans",
    "least_squares",
    "leaves",
    "linear_model",
    "linkage",
    "lm",
    "load_table",
    "mutual_information",
    "nearest",
    "newick",
    "pca",
    "qr",
    "save_table",
    "scale",
    "strongest_pairs",
]


def _pair(x: ArrayLike, y: ArrayLike | None) -> tuple[_native.Tensor, _native.Tensor | None]:
    if y is None:
        return asarray(x)._t, None
    a, b = together([x, y])
    return a._t, b._t


class Correlation(Sealed):
    """What `correlation` gives: the `coefficients`, and the `counts` of observations that each pair has in common."""

    coefficients: Array
    counts: Array

    def __init__(self, found: _native.Correlation) -> None:
        self._found = found
        coefficients, counts = found.parts()
        self._fix(coefficients=Array(coefficients), counts=Array(counts))

    def t_scores(self) -> Array:
        """r * sqrt((n - 2) / (1 - r**2)), which for Pearson's and Spearman's has Student's distribution."""
        return Array(self._found.t_scores())

    def p_values(self) -> Array:
        """The two-sided p-values of the t-scores. That of a column with itself is NaN. Kendall's tau is refused."""
        return Array(self._found.p_values())

    def __repr__(self) -> str:
        return f"Correlation(coefficients={self.coefficients!r}, counts={self.counts!r})"


def correlation(x: ArrayLike, y: ArrayLike | None = None, /, *, method: str = "pearson") -> Correlation:
    """Of each column of x with each column of y, or of x itself. Missing values are skipped pair by pair.

    `method` is "pearson", "spearman" or "kendall", which is tau-b. A constant column gives NaN.
    """
    return Correlation(_native.Correlation(*_pair(x, y), method))


def benjamini_hochberg(p_values: ArrayLike, /) -> Array:
    """Corrects for the false discovery rate, as R's `p.adjust(p, "BH")` does. The result has the same shape.

    Each value is a test, but for NaN. To give every test twice changes nothing, so a symmetric matrix can be passed as it is.
    """
    return Array(_native.Models.benjamini_hochberg(asarray(p_values)._t))


class StrongestPairs(NamedTuple):
    """What `strongest_pairs` gives, from the strongest on. `first` and `second` are indices of columns.

    The `q_values` correct for all the `tests`, as R's `p.adjust(p, "BH", n = tests)` does. They know only the listed p-values,
    so they may be above those of the whole matrix, and are never below.
    """

    first: Array
    second: Array
    coefficients: Array
    counts: Array
    p_values: Array
    q_values: Array
    tests: int


def strongest_pairs(x: ArrayLike, /, count: int, *, method: str = "pearson") -> StrongestPairs:
    """The `count` pairs of columns whose correlations are the largest in size. It never holds the whole matrix.

    `method` is "pearson" or "spearman". A pair that has no p-value is not listed.
    """
    tensors, tests = _native.Models.strongest_pairs(asarray(x)._t, count, method)
    first, second, coefficients, counts, p_values, q_values = map(Array, tensors)
    return StrongestPairs(first, second, coefficients, counts, p_values, q_values, tests)


class Granger(NamedTuple):
    """What `granger` gives. Element (i, j) tests whether the past of series j helps to predict series i."""

    f_statistics: Array
    p_values: Array


def granger(x: ArrayLike, y: ArrayLike | None = None, /, *, lag: int = 1) -> Granger:
    """Tests whether the last `lag` values of each column of y, or of x itself, help to predict each column of x.

    The rows are times, from the earliest on. It works in float64. A series with itself gives NaN.
    """
    return Granger(*map(Array, _native.Models.granger(*_pair(x, y), lag)))


def mutual_information(x: ArrayLike, y: ArrayLike | None = None, /, *, bins: int = 10, order: int = 3) -> Array:
    """In bits, of each column of x with each column of y, or of x itself.

    B-splines share each value out among `order` of the `bins` that span its column. The order 1 gives a plain histogram.
    """
    return Array(_native.Models.mutual_information(*_pair(x, y), bins, order))


def distances(x: ArrayLike, y: ArrayLike | None = None, /, *, metric: str = "euclidean") -> Array:
    """From each row of x to each row of y, or of x itself.

    `metric` is "euclidean", "manhattan", "maximum", "canberra", "binary", "minkowski:P" for a power P, "correlation" or
    "spearman". As in R, a missing coordinate is left out, and a sum is scaled up to all coordinates.
    """
    return Array(_native.Stats.distances(*_pair(x, y), metric))


def linkage(x: ArrayLike, /, method: str = "complete", *, metric: str = "euclidean") -> Array:
    """Clusters the rows of x, and gives SciPy's table of the merges.

    `method` is "single", "complete", "average", "weighted", "centroid", "median" or "ward". With the metric "precomputed", x is
    a square matrix of distances.
    """
    table = asarray(x)._t
    tree = Array(_native.Stats.linkage(table, method, metric))
    if metric != "precomputed" and _native.Stats.looks_like_distances(table):
        warnings.warn(
            'x is symmetric with a zero diagonal, and is taken as points; if it holds distances, pass metric="precomputed"',
            stacklevel=2,
        )
    return tree


def leaves(tree: ArrayLike, /) -> Array:
    """The points of a `linkage` table, in the order of its dendrogram."""
    return Array(_native.Stats.leaves(asarray(tree)._t))


def cut(tree: ArrayLike, /, groups: int) -> Array:
    """Each point's group, from 0, when the last merges of a `linkage` table are undone until there are so many."""
    return Array(_native.Stats.cut(asarray(tree)._t, groups))


class KMeans(NamedTuple):
    """What `kmeans` gives. `inertia` is the sum of the squared distances from the points to their centres."""

    centres: Array
    labels: Array
    inertia: float
    rounds: int


def kmeans(
    points: ArrayLike, /, k: int, *, start: ArrayLike | None = None, seed: int = 0, max_rounds: int = 300
) -> KMeans:
    """Divides the rows into k clusters. The first centres are the rows of `start`, or are drawn by k-means++."""
    if start is not None and seed != 0:
        warnings.warn("with a `start` nothing is drawn, so the `seed` has no effect", stacklevel=2)
    x, first = _pair(points, start)
    centres, labels, inertia, rounds = _native.Stats.kmeans(x, k, first, seed, max_rounds)
    return KMeans(Array(centres), Array(labels), inertia, rounds)


def nearest(points: ArrayLike, queries: ArrayLike, /, k: int = 1, *, metric: str = "euclidean") -> tuple[Array, Array]:
    """For each row of `queries`, the distances to the k nearest rows of `points`, ascending, and their indices."""
    a, b = together([points, queries])
    found, indices = _native.Stats.nearest(a._t, b._t, k, metric)
    return Array(found), Array(indices)


class QR(NamedTuple):
    """What `qr` gives: `a[:, pivots]` is `q @ r`."""

    q: Array
    r: Array
    pivots: Array
    rank: int


def qr(a: ArrayLike, /) -> QR:
    """SciPy's `qr(a, mode="economic", pivoting=True)`, and the rank."""
    q, r, pivots, rank = _native.Stats.qr(asarray(a)._t)
    return QR(Array(q), Array(r), Array(pivots), rank)


def least_squares(a: ArrayLike, b: ArrayLike, /) -> tuple[Array, int]:
    """The shortest x among those that bring `a @ x` nearest to b, a vector or a matrix, and the rank of a."""
    left, right = together([a, b])
    x, rank = _native.Stats.least_squares(left._t, right._t)
    return Array(x), rank


class LinearModel(NamedTuple):
    """What `linear_model` gives. The intercept comes first, and a column that those before it explain has NaN."""

    coefficients: Array
    standard_errors: Array
    residuals: Array
    rank: int
    observations: int
    sigma: float
    r_squared: float


def linear_model(
    x: ArrayLike, y: ArrayLike, /, *, intercept: bool = True, tolerance: float | None = None
) -> LinearModel:
    """Fits the vector y to the columns of x by least squares. Rows with a missing value are left out.

    So is a column of which those before it explain all but the share `tolerance`: by default 1e-7, or 1e-4 in float32.
    `lm` also has weights, p-values and many responses.
    """
    a, b = together([x, y])
    arrays, (rank, observations), (sigma, r_squared) = _native.Stats.linear_model(a._t, b._t, intercept, tolerance)
    coefficients, standard_errors, residuals = map(Array, arrays)
    return LinearModel(coefficients, standard_errors, residuals, rank, observations, sigma, r_squared)
