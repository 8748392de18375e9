"""Factorisations and solvers, with the signatures of NumPy, or of SciPy where NumPy has none."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from . import _native
from ._array import Array, ArrayLike
from ._elementwise import where
from ._indexing import take_along_axis
from ._ranges import arange
from ._reductions import argsort
from ._shapes import as_array, together

_linalg = _native.Linalg


class EighResult(NamedTuple):
    """What `eigh` gives."""

    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    """What `qr` gives."""

    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    """What `slogdet` gives."""

    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    """What `svd` gives."""

    U: Array
    S: Array
    Vh: Array


def cholesky(a: ArrayLike, /, *, upper: bool = False) -> Array:
    """The lower triangular L with a = L @ L.conj().T, or its conjugate transpose if `upper`. Only that triangle is read."""
    return Array(_linalg.cholesky(as_array(a)._t, bool(upper)))


def lu(a: ArrayLike, permute_l: bool = False) -> tuple[Array, ...]:
    """P, L and U with a = P @ L @ U, as in SciPy. With `permute_l`, P @ L and U."""
    order, p, lower, upper = map(Array, _linalg.lu(as_array(a)._t))
    if permute_l:
        return take_along_axis(lower, argsort(order)[..., None], axis=-2), upper
    return p, lower, upper


def lu_factor(a: ArrayLike) -> tuple[Array, Array]:
    """L and U in one matrix, and the row that each step exchanged with its own, as in SciPy."""
    packed, pivots = map(Array, _linalg.lu_factor(as_array(a)._t))
    return packed, pivots


def lu_solve(lu_and_piv: tuple[ArrayLike, ArrayLike], b: ArrayLike) -> Array:
    """As `solve`, with the matrices whose `lu_factor` is given."""
    packed, pivots, right = together([*lu_and_piv, b])
    return Array(_linalg.lu_solve(packed._t, pivots._t, right._t))


def det(a: ArrayLike) -> Array:
    """The determinants."""
    return Array(_linalg.det(as_array(a)._t))


def slogdet(a: ArrayLike) -> SlogdetResult:
    """Each determinant's sign, and the logarithm of its size. A singular matrix gives 0 and -inf."""
    return SlogdetResult(*map(Array, _linalg.slogdet(as_array(a)._t)))


def solve(a: ArrayLike, b: ArrayLike) -> Array:
    """The x with a @ x = b. b is a vector or matrices, and the two stacks broadcast."""
    matrices, right = together([a, b])
    return Array(_linalg.solve(matrices._t, right._t))


def solve_triangular(
    a: ArrayLike, b: ArrayLike, trans: int | str = 0, lower: bool = False, unit_diagonal: bool = False
) -> Array:
    """As `solve`, with one triangle of a. `trans` is 0 or "N", 1 or "T" for its transpose, or 2 or "C" for the conjugate of that."""
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"solve_triangular: trans is {trans!r}, and can be 0, 1, 2, 'N', 'T' or 'C'")
    matrices, right = together([a, b])
    if trans not in (0, "N"):
        matrices, lower = matrices.mT, not lower
    if trans in (2, "C"):
        matrices = matrices.conj()
    return Array(_linalg.solve_triangular(matrices._t, right._t, not lower, bool(unit_diagonal)))


def inv(a: ArrayLike) -> Array:
    """The inverses."""
    return Array(_linalg.inv(as_array(a)._t))


def qr(a: ArrayLike, mode: str = "reduced") -> QRResult | Array:
    """Q with orthonormal columns and an upper triangular R, with a = Q @ R. "complete" makes Q square, and "r" gives R alone."""
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: the mode is {mode!r}, and can be 'reduced', 'complete' or 'r'")
    if mode == "r":
        return Array(_linalg.qr_r(as_array(a)._t))
    return QRResult(*map(Array, _linalg.qr(as_array(a)._t, mode == "complete")))


def _is_upper(uplo: str) -> bool:
    if uplo not in ("L", "l", "U", "u"):
        raise ValueError(f"UPLO is {uplo!r}, and can be 'L' or 'U'")
    return uplo.upper() == "U"


def eigh(a: ArrayLike, UPLO: str = "L") -> EighResult:
    """The rising eigenvalues, and a column for each one's vector, of the Hermitian matrices that have this triangle of a."""
    return EighResult(*map(Array, _linalg.eigh(as_array(a)._t, _is_upper(UPLO))))


def eigvalsh(a: ArrayLike, UPLO: str = "L") -> Array:
    """The eigenvalues of `eigh` alone."""
    return Array(_linalg.eigvalsh(as_array(a)._t, _is_upper(UPLO)))


def _hermitian(a: ArrayLike) -> Array:
    """The Hermitian matrices that have a's lower triangle."""
    x = as_array(a)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise np.linalg.LinAlgError(f"hermitian=True takes square matrices, not shape {x.shape}")
    rows = arange(x.shape[-1], device=x.device)
    return where(rows[:, None] == rows, x.real, where(rows[:, None] > rows, x, x.mT.conj()))


def svd(
    a: ArrayLike, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """U, the falling singular values S, and Vh, with a = (U * S) @ Vh. With `hermitian`, only the lower triangle is read."""
    x = _hermitian(a) if hermitian else as_array(a)
    return SVDResult(*map(Array, _linalg.svd(x._t, bool(full_matrices)))) if compute_uv else svdvals(x)


def svdvals(x: ArrayLike, /) -> Array:
    """The singular values of `svd` alone."""
    return Array(_linalg.svdvals(as_array(x)._t))


def _tolerance(value: ArrayLike | None, like: Array) -> _native.Tensor | None:
    return None if value is None else together([like, value])[1]._t


def matrix_rank(
    A: ArrayLike, tol: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """How many singular values are above `tol`, or above `rtol` times the largest. By default `rtol` is the longer side times eps."""
    if tol is not None and rtol is not None:
        raise ValueError("matrix_rank: give `tol` or `rtol`, and not both")
    x = as_array(A)
    if x.ndim < 2:
        x = x.reshape(1, x.size)
    elif hermitian:
        x = _hermitian(x)
    return Array(_linalg.matrix_rank(x._t, _tolerance(rtol if tol is None else tol, x), tol is None))


def pinv(
    a: ArrayLike, rcond: ArrayLike | None = None, hermitian: bool = False, *, rtol: ArrayLike | None = None
) -> Array:
    """The pseudo-inverses. Singular values up to `rcond` or `rtol` times the largest count as zero, by default as for `matrix_rank`."""
    if rcond is not None and rtol is not None:
        raise ValueError("pinv: give `rcond` or `rtol`, and not both")
    x = _hermitian(a) if hermitian else as_array(a)
    return Array(_linalg.pinv(x._t, _tolerance(rcond if rtol is None else rtol, x)))


def lstsq(a: ArrayLike, b: ArrayLike, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The shortest x that brings a @ x nearest to b, the residuals' sums of squares, a's rank, and its singular values.

    As in NumPy, there are no residuals unless a is tall and has full rank, and a negative `rcond` stands for eps.
    """
    matrix, right = together([a, b])
    if matrix.ndim != 2 or right.ndim not in (1, 2) or right.shape[0] != matrix.shape[0]:
        wanted = "a must be a matrix, and b a vector or a matrix with as many rows"
        raise np.linalg.LinAlgError(f"lstsq: {wanted}, but the shapes are {matrix.shape} and {right.shape}")
    if rcond is not None and rcond < 0:
        is_single = all(x.dtype.kind in "fc" and x.real.dtype.itemsize <= 4 for x in (matrix, right))
        rcond = float(np.finfo(np.float32 if is_single else np.float64).eps)
    x, residuals, rank, values = map(Array, _linalg.lstsq(matrix._t, right._t, _tolerance(rcond, matrix)))
    rows, columns = matrix.shape
    return x, residuals if rows > columns and int(rank) == columns else residuals[:0], rank.astype("int32"), values
