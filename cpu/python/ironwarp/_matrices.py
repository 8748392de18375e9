"""Diagonals and triangles of matrices."""

from __future__ import annotations

import operator

from . import _dtypes
from ._array import Array, ArrayLike
from ._creation import asarray, checked_shape, zeros
from ._device import DeviceLike
from ._dtypes import DTypeLike
from ._elementwise import where
from ._ranges import arange
from ._rearranging import resize
from ._shapes import moveaxis

__all__ = [
    "diag",
    "diag_indices",
    "diag_indices_from",
    "diagflat",
    "diagonal",
    "eye",
    "fill_diagonal",
    "identity",
    "trace",
    "tri",
    "tril",
    "tril_indices",
    "tril_indices_from",
    "triu",
    "triu_indices",
    "triu_indices_from",
]


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str | None = "C",
    *,
    device: DeviceLike = None,
) -> Array:
    """The N by M matrix with ones on the diagonal `k` above the main one, and zeros elsewhere."""
    matrix = zeros((N, N if M is None else M), dtype, order, device=device)
    if abs(k) < max(matrix.shape):
        diagonal(matrix, k)[...] = 1
    return matrix


def identity(n: int, dtype: DTypeLike = None, *, device: DeviceLike = None) -> Array:
    """The square matrix with ones on the main diagonal, and zeros elsewhere."""
    return eye(n, dtype=dtype, device=device)


def diagonal(a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """The view of the diagonal `offset` above the main one, of the matrices along two axes. It becomes the last axis."""
    x = asarray(a)
    if x.ndim < 2:
        raise ValueError(f"diagonal: an array of shape {x.shape} has no two axes")
    is_matrix = x.ndim == 2 and (axis1, axis2) == (0, 1)
    matrices = x if is_matrix else moveaxis(x, (axis1, axis2), (-2, -1))
    return Array(matrices._t.diagonals(offset))


def trace(
    a: ArrayLike, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None, out: Array | None = None
) -> Array:
    """The sum of each `diagonal`."""
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)


def diag(v: ArrayLike, k: int = 0) -> Array:
    """The view of a matrix's diagonal `k`, or the square matrix that has a vector there."""
    x = asarray(v)
    if x.ndim not in (1, 2):
        raise ValueError(f"diag takes a vector or a matrix, not shape {x.shape}")
    return diagonal(x, k) if x.ndim == 2 else diagflat(x, k)


def diagflat(v: ArrayLike, k: int = 0) -> Array:
    """The square matrix that has all the elements on its diagonal `k`, and zeros elsewhere."""
    values = asarray(v).ravel()
    side = values.size + abs(k)
    matrix = zeros((side, side), values.dtype, device=values.device)
    diagonal(matrix, k)[...] = values
    return matrix


def fill_diagonal(a: Array, val: ArrayLike, wrap: bool = False) -> None:
    """Writes `val`, repeated as needed, where all indices are equal. With `wrap` it starts again down a tall matrix."""
    if not isinstance(a, Array):
        raise TypeError(f"fill_diagonal writes to an ironwarp array, not to {type(a).__name__}")
    if a.ndim < 2 or a.ndim > 2 and len(set(a.shape)) > 1:
        raise ValueError(f"fill_diagonal takes a matrix, or more axes of one length, not shape {a.shape}")
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
        return
    line = a
    while line.ndim > 1:
        line = Array(line._t.diagonals(0))
    line[...] = val if type(val) in _dtypes.PLAIN else resize(asarray(val, device=a.device), line.size)


def _at_or_below(rows: int, columns: int, k: int, device: DeviceLike) -> Array:
    """Whether each element of a matrix is on the diagonal `k` or below it."""
    rows, columns = checked_shape([rows, columns])
    positions = arange(max(rows, columns), device=device)
    # A diagonal far outside the matrix gives the same answer as one just outside, and cannot overflow.
    offset = min(max(operator.index(k), -rows), columns)
    return positions[:rows, None] + offset >= positions[:columns]


def tri(N: int, M: int | None = None, k: int = 0, dtype: DTypeLike = float, *, device: DeviceLike = None) -> Array:
    """The N by M matrix with ones on the diagonal `k` and below it, and zeros above."""
    return _at_or_below(N, N if M is None else M, k, device).astype(dtype, copy=False)


def _lower_part(x: Array, k: int, name: str) -> Array:
    if x.ndim == 0:
        raise TypeError(f"{name} takes matrices or a vector, not an array without axes")
    # A vector stands for each row of a square matrix.
    return _at_or_below(x.shape[-min(x.ndim, 2)], x.shape[-1], k, x.device)


def tril(m: ArrayLike, k: int = 0) -> Array:
    """A copy of each matrix with zeros above the diagonal `k`."""
    x = asarray(m)
    return where(_lower_part(x, k, "tril"), x, False)


def triu(m: ArrayLike, k: int = 0) -> Array:
    """A copy of each matrix with zeros below the diagonal `k`."""
    x = asarray(m)
    return where(_lower_part(x, k - 1, "triu"), False, x)


def tril_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `tril` keeps in an n by m matrix. It waits to count them."""
    return _at_or_below(n, n if m is None else m, k, device).nonzero()


def triu_indices(n: int, k: int = 0, m: int | None = None, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """The rows and the columns of the elements that `triu` keeps in an n by m matrix. It waits to count them."""
    return (~_at_or_below(n, n if m is None else m, k - 1, device)).nonzero()


def _matrix(arr: ArrayLike, name: str) -> Array:
    x = asarray(arr)
    if x.ndim != 2:
        raise ValueError(f"{name} takes a matrix, not shape {x.shape}")
    return x


def tril_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`tril_indices` for the shape and the device of a matrix."""
    x = _matrix(arr, "tril_indices_from")
    return tril_indices(x.shape[0], k, x.shape[1], device=x.device)


def triu_indices_from(arr: ArrayLike, k: int = 0) -> tuple[Array, ...]:
    """`triu_indices` for the shape and the device of a matrix."""
    x = _matrix(arr, "triu_indices_from")
    return triu_indices(x.shape[0], k, x.shape[1], device=x.device)


def diag_indices(n: int, ndim: int = 2, *, device: DeviceLike = None) -> tuple[Array, ...]:
    """The key that picks the main diagonal of an array with `ndim` axes of length n."""
    return (arange(n, device=device),) * ndim


def diag_indices_from(arr: ArrayLike) -> tuple[Array, ...]:
    """`diag_indices` for the shape and the device of an array."""
    x = asarray(arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(f"diag_indices_from takes two or more axes of one length, not shape {x.shape}")
    return diag_indices(len(x), x.ndim, device=x.device)
