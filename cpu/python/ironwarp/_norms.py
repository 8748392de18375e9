"""Norms, and the other functions of `linalg` that need no factorisation of their own."""

from __future__ import annotations

from numpy.lib.array_utils import normalize_axis_tuple

from . import _dtypes, _native, _reductions
from ._array import Array, ArrayLike, Axes
from ._creation import lengths
from ._shapes import as_array, moveaxis, together


def diagonal(x: ArrayLike, /, *, offset: int = 0) -> Array:
    """The view of the diagonal `offset` above the main one, of a matrix or of each in a stack along the last two axes."""
    return Array(as_array(x)._t.diagonals(offset))


def trace(x: ArrayLike, /, *, offset: int = 0, dtype: _dtypes.DTypeLike = None) -> Array:
    """The sum of each such diagonal."""
    return _reductions.sum(diagonal(x, offset=offset), axis=-1, dtype=dtype)


def vector_norm(x: ArrayLike, /, *, axis: Axes = None, keepdims: bool = False, ord: float | None = 2) -> Array:
    """The `ord`-norm of the elements along these axes, or of all. No power overflows or underflows on the way."""
    return _native.vector_norm(as_array(x)._t, 2 if ord is None else ord, axis, bool(keepdims))


def cross(x1: ArrayLike, x2: ArrayLike, /, *, axis: int = -1) -> Array:
    """The cross products of the vectors of three elements along an axis. The other axes broadcast."""
    a, b = together([x1, x2])
    return Array(_native.Linalg.cross(a._t, b._t, axis))


def matrix_power(a: ArrayLike, n: int) -> Array:
    """Each square matrix to a whole power. A negative one takes the inverse."""
    return Array(_native.Linalg.matrix_power(as_array(a)._t, n))


def matrix_norm(x: ArrayLike, /, *, keepdims: bool = False, ord: float | str | None = "fro") -> Array:
    """Each matrix's norm. `ord` is "fro", "nuc", ±1 for columns, ±inf for rows, or ±2 for singular values."""
    norms = Array(_native.Linalg.matrix_norm(as_array(x)._t, "fro" if ord is None else str(ord)))
    return norms[..., None, None] if keepdims else norms


def norm(x: ArrayLike, ord: float | str | None = None, axis: Axes = None, keepdims: bool = False) -> Array:
    """`vector_norm` over one axis, or `matrix_norm` over two. With neither `ord` nor `axis`, the 2-norm of all elements."""
    a = as_array(x)
    if ord is None and axis is None:
        return vector_norm(a, keepdims=keepdims)
    axes = normalize_axis_tuple(tuple(range(a.ndim)) if axis is None else lengths(axis), a.ndim)
    if len(axes) == 2:
        norms = matrix_norm(moveaxis(a, axes, (-2, -1)), keepdims=keepdims, ord=ord)
        return moveaxis(norms, (-2, -1), axes) if keepdims else norms
    if len(axes) != 1:
        raise ValueError(f"norm: it is taken over one axis or two, not {len(axes)}")
    if not isinstance(ord, str):
        return vector_norm(a, axis=axes, keepdims=keepdims, ord=ord)
    raise ValueError(f"norm: {ord!r} is not the order of a vector norm, which is a number")


def cond(x: ArrayLike, p: float | str | None = None) -> Array:
    """Each matrix's norm times its inverse's, which is infinite for a singular one. `p` is a `matrix_norm`'s `ord`, by default 2."""
    return Array(_native.Linalg.cond(as_array(x)._t, "2" if p is None else str(p)))
