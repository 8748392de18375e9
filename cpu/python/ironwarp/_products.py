"""Products of vectors, matrices and arrays with more axes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from . import _dtypes, _native, _reductions
from ._array import Array, ArrayLike
from ._creation import lengths, zeros_like
from ._methods import broadcast_into, stored
from ._shapes import concatenate, moveaxis, permute_dims, together

__all__ = ["cross", "dot", "inner", "kron", "matmul", "outer", "tensordot", "vdot", "vecdot"]


def _into(product: Array, out: Array | None) -> Array:
    if out is not None:
        _dtypes.check_cast(product.dtype, out.dtype, "same_kind")
    return stored(product, out)


def matmul(
    x1: ArrayLike,
    x2: ArrayLike,
    /,
    out: Array | None = None,
    *,
    dtype: _dtypes.DTypeLike = None,
    precision: Literal["auto", "fma"] = "auto",
) -> Array:
    """x1 @ x2. A vector is a row on the left and a column on the right, and the axes before the last two broadcast.

    Factors of int8 with a `dtype` of int32 take the tensor cores. A `precision` of "fma" keeps float32 and float64 to plain arithmetic.
    """
    if precision not in ("auto", "fma"):
        raise ValueError(f'`precision` is "auto" or "fma", not {precision!r}')
    a, b = (x1, x2) if type(x1) is Array and type(x2) is Array else together([x1, x2])
    if dtype is not None and a.dtype == b.dtype == np.int8 and _dtypes.code(dtype) == _dtypes.code(np.int32):
        return _into(Array(a._t.matmul_i32(b._t)), out)
    if dtype is not None:
        a, b = (factor.astype(dtype, casting="same_kind", copy=False) for factor in (a, b))
    product = Array(a._t.matmul(b._t) if precision == "auto" else a._t.matmul_fma(b._t))
    return product if out is None else _into(product, out)


def dot(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The sums of the products over the last axis of a, and the last but one of b. For vectors and matrices it is a @ b."""
    if type(a) is not Array or type(b) is not Array:
        a, b = together([a, b])
    if a.ndim == 0 or b.ndim == 0:
        product: Array = a * b
    elif b.ndim <= 2:
        product = a @ b
    else:
        product = tensordot(a, b, (-1, -2))
    if out is None:
        return product
    if out.dtype != product.dtype:
        raise ValueError(f"`out` holds {out.dtype}, and the product {product.dtype}")
    return stored(product, out)


def vdot(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sum of the products of all elements, with a conjugated."""
    return vecdot(*(x.ravel() for x in together([a, b])))


def inner(a: ArrayLike, b: ArrayLike, /) -> Array:
    """The sums of the products over the last axis of each."""
    x, y = together([a, b])
    return x * y if x.ndim == 0 or y.ndim == 0 else tensordot(x, y, (-1, -1))


def vecdot(x1: ArrayLike, x2: ArrayLike, /, out: Array | None = None, *, axis: int = -1) -> Array:
    """The sums of the products along an axis, with x1 conjugated. The other axes broadcast."""
    a, b = (moveaxis(x, axis, -1) for x in together([x1, x2]))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"the lengths to sum over differ: {a.shape[-1]} and {b.shape[-1]}")
    dtype = _dtypes.result_type(a, b)
    wide = _dtypes.accumulator(dtype)
    sums = _reductions.sum(a.astype(wide, copy=False).conj() * b, axis=-1, dtype=wide)
    return _into(sums.astype(dtype, copy=False), out)


def tensordot(a: ArrayLike, b: ArrayLike, axes: int | Sequence[int | Sequence[int]] = 2) -> Array:
    """The sums of the products over the last `axes` axes of a and the first of b, or over two lists of axes."""
    x, y = together([a, b])
    if isinstance(axes, int | np.integer) and axes < 0:
        raise ValueError(f"tensordot: the number of axes is {axes}, and cannot be negative")
    left, right = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    left = normalize_axis_tuple(lengths(left), x.ndim)
    right = normalize_axis_tuple(lengths(right), y.ndim)
    summed = [x.shape[axis] for axis in left]
    if summed != [y.shape[axis] for axis in right]:
        raise ValueError(f"tensordot: axes {left} of shape {x.shape} do not match axes {right} of shape {y.shape}")
    x = permute_dims(x, [*(axis for axis in range(x.ndim) if axis not in left), *left])
    y = permute_dims(y, [*right, *(axis for axis in range(y.ndim) if axis not in right)])
    rows = x.shape[: x.ndim - len(summed)]
    columns = y.shape[len(summed) :]
    k = math.prod(summed)
    return (x.reshape(math.prod(rows), k) @ y.reshape(k, math.prod(columns))).reshape(rows + columns)


def multi_dot(arrays: Sequence[ArrayLike], *, out: Array | None = None) -> Array:
    """The product of a chain of matrices, in the order that takes the fewest multiplications. The ends may be vectors."""
    factors = together(arrays)
    if len(factors) < 2:
        raise ValueError(f"multi_dot takes two arrays or more, not {len(factors)}")
    if len(factors) == 2:
        return dot(factors[0], factors[1], out)
    first, *middle, last = factors
    if any(x.ndim != 2 for x in middle) or first.ndim not in (1, 2) or last.ndim not in (1, 2):
        raise np.linalg.LinAlgError(f"multi_dot takes matrices, not shapes {[x.shape for x in factors]}")
    # Factor i has sides[i] rows and sides[i + 1] columns.
    sides = [math.prod(first.shape[:-1]), *(len(x) for x in factors[1:]), math.prod(last.shape[1:])]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[int, int]:
        """The multiplications for the factors from `start` up to `stop`, and where their last product divides them."""
        if stop - start == 1:
            return 0, start
        return min(
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + sides[start] * sides[cut] * sides[stop], cut)
            for cut in range(start + 1, stop)
        )

    def product(start: int, stop: int) -> Array:
        _, cut = cheapest(start, stop)
        return factors[start] if stop - start == 1 else product(start, cut) @ product(cut, stop)

    return stored(product(0, len(factors)), out)


def outer(a: ArrayLike, b: ArrayLike, out: Array | None = None) -> Array:
    """The matrix of the products of each element of a with each of b."""
    if type(a) is not Array or type(b) is not Array:
        a, b = together([a, b])
    column = (a if a.ndim == 1 else a.ravel())[:, None]
    product: Array = column * (b if b.ndim == 1 else b.ravel())
    return product if out is None else broadcast_into(product, out)


def kron(a: ArrayLike, b: ArrayLike) -> Array:
    """The Kronecker product: for each element of a, a block that is b times that element."""
    x, y = together([a, b])
    ndim = max(x.ndim, y.ndim)
    blocks = (1,) * (ndim - x.ndim) + x.shape
    block = (1,) * (ndim - y.ndim) + y.shape
    # The axes of the two alternate, and each pair then becomes one.
    spread_x = x.reshape([side for length in blocks for side in (length, 1)])
    spread_y = y.reshape([side for length in block for side in (1, length)])
    return (spread_x * spread_y).reshape([count * length for count, length in zip(blocks, block, strict=True)])


def cross(
    a: ArrayLike, b: ArrayLike, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross products of the vectors of three elements along an axis. The other axes broadcast.

    `axis` is that of a, b and the result alike. A vector of two elements has a third of 0, and two such give only the third.
    """
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = together([a, b])
    x = moveaxis(x, axisa, -1)
    y = moveaxis(y, axisb, -1)
    if x.shape[-1] == y.shape[-1] == 2:
        return x[..., 0] * y[..., 1] - x[..., 1] * y[..., 0]
    x, y = (concatenate([v, zeros_like(v[..., :1])], -1) if v.shape[-1] == 2 else v for v in (x, y))
    return moveaxis(Array(_native.Linalg.cross(x._t, y._t, -1)), -1, axisc)
