"""The methods of the elementwise functions of two arguments: `reduce`, `accumulate`, `outer` and `at`."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from numpy.lib.array_utils import normalize_axis_index

from . import _reductions, _running, _statistics
from ._array import Array, ArrayLike, Axes
from ._creation import asarray, full
from ._dtypes import DTypeLike
from ._elementwise import where as select
from ._methods import mask, stored
from ._native import UFUNCS, Ufunc
from ._shapes import axes_of, broadcast_to, concatenate, expand_dims, moveaxis, together
from ._ufunc_calls import only_output

#: The reductions that the library has, with the parameters of `min`.
_REDUCTIONS: dict[str, Callable[..., Array]] = {
    "minimum": _reductions.min,
    "maximum": _reductions.max,
    "fmin": _statistics.nanmin,
    "fmax": _statistics.nanmax,
}
#: For the other functions whose operands can be taken in any order, the result for no operand.
_IDENTITIES: dict[str, Any] = {
    "logical_and": True,
    "logical_or": False,
    "logical_xor": False,
    "bitwise_and": -1,
    "bitwise_or": 0,
    "bitwise_xor": 0,
    "hypot": 0,
    "logaddexp": -math.inf,
    "logaddexp2": -math.inf,
}


def _check_binary(ufunc: Ufunc, method: str) -> None:
    if ufunc.nin != 2:
        raise ValueError(f"`{ufunc.__name__}` has no `{method}`, which is for functions of two arguments")


def _closed(ufunc: Ufunc, array: ArrayLike, dtype: DTypeLike) -> Array:
    """The array in the dtype of the function's results, which become its arguments in turn."""
    x = asarray(array, dtype)
    nothing = broadcast_to(full((), False, x.dtype, device=x.device), (0,))
    own = ufunc(nothing, nothing).dtype
    if own != x.dtype and (dtype is not None or own.kind == "b" and not ufunc.__name__.startswith("logical")):
        raise TypeError(f"`{ufunc.__name__}` of {x.dtype} gives {own}, so it cannot be applied again and again")
    return x.astype(own, copy=False)


def _in_pairs(ufunc: Ufunc, rows: Array) -> Array:
    """The reduction along the first axis, in steps that each halve it."""
    while len(rows) > 1:
        half = len(rows) // 2
        joined = ufunc(rows[:half], rows[half : 2 * half])
        rows = concatenate([joined, rows[-1:]]) if len(rows) % 2 else joined
    return rows[0]


def _folded(ufunc: Ufunc, x: Array, axes: tuple[int, ...], initial: ArrayLike, where: ArrayLike) -> Array:
    """The reduction by a function for which the library has none."""
    name = ufunc.__name__
    identity = _IDENTITIES.get(name)
    if identity is None and len(axes) > 1:
        raise ValueError(f"the order of the operands of `{name}` matters, so `reduce` takes only one axis")
    if initial is None:
        initial = None if identity is None else full((), identity, device=x.device).astype(x.dtype)
    count = x.shape[axes[0]] if len(axes) == 1 else None
    if initial is None and (count == 0 or where is not True):
        raise ValueError(f"`{name}` has no identity, so `reduce` needs `initial` for when no element is left")

    def in_rows(values: Array) -> Array:
        moved = moveaxis(values, axes, range(len(axes)))
        return moved.reshape(math.prod(moved.shape[: len(axes)]), *moved.shape[len(axes) :])

    rows = in_rows(x)
    flags = None if where is True else in_rows(mask(where, x))
    first = 1 if initial is None else 0
    result = rows[0].copy() if initial is None else full(rows.shape[1:], initial, x.dtype, device=x.device)
    if identity is not None and len(rows) > 0:
        if flags is not None:
            rows = select(flags, rows, full((), identity, device=x.device).astype(x.dtype))
        return ufunc(result, _in_pairs(ufunc, rows))
    for index in range(first, len(rows)):
        following = ufunc(result, rows[index])
        result = following if flags is None else select(flags[index], following, result)
    return result


def reduce(
    self: Ufunc,
    array: ArrayLike,
    axis: Axes = 0,
    dtype: DTypeLike = None,
    out: Any = None,
    keepdims: bool = False,
    initial: ArrayLike = None,
    where: ArrayLike = True,
) -> Array:
    """Applies the function again and again along the axes, until one value is left of each line."""
    _check_binary(self, "reduce")
    name = self.__name__
    out = only_output(out)
    if name in ("add", "multiply"):
        total = _reductions.sum if name == "add" else _reductions.prod
        return total(array, axis, dtype, out, keepdims, initial, where)
    if name in _REDUCTIONS:
        return _REDUCTIONS[name](asarray(array, dtype), axis, out, keepdims, initial, where)
    if name in ("logical_or", "logical_and") and dtype is None and initial is None:
        test = _reductions.any if name == "logical_or" else _reductions.all
        return test(array, axis, out, keepdims, where=where)
    x = _closed(self, array, dtype)
    axes = axes_of(x, axis)
    result = _folded(self, x, axes, initial, where)
    return stored(expand_dims(result, axes) if keepdims else result, out)


def accumulate(self: Ufunc, array: ArrayLike, axis: int = 0, dtype: DTypeLike = None, out: Any = None) -> Array:
    """As `reduce` along one axis, with every result on the way."""
    _check_binary(self, "accumulate")
    name = self.__name__
    out = only_output(out)
    x = asarray(array)
    if x.ndim == 0:
        raise TypeError("an array without axes cannot be accumulated")
    if axis is None and x.ndim > 1:
        raise ValueError("`accumulate` needs an axis for an array that has several")
    axis = normalize_axis_index(axis or 0, x.ndim)
    if name == "add":
        return _reductions.cumsum(x, axis, dtype, out)
    if name == "multiply":
        return _running.cumprod(x, axis, dtype, out)
    if name in ("minimum", "maximum"):
        running = _running.running_minimum if name == "minimum" else _running.running_maximum
        return stored(running(asarray(x, dtype), axis), out)

    rows = moveaxis(_closed(self, x, dtype), axis, 0).copy()
    if name in _IDENTITIES or name in _REDUCTIONS:
        # After each step, a row has taken in twice as many of those before it.
        reach = 1
        while reach < len(rows):
            rows[reach:] = self(rows[:-reach], rows[reach:])
            reach *= 2
    else:
        for index in range(1, len(rows)):
            rows[index] = self(rows[index - 1], rows[index])
    return stored(moveaxis(rows, 0, axis), out)


def outer(self: Ufunc, A: ArrayLike, B: ArrayLike, /, **keywords: Any) -> Array:
    """The function of each element of A with each of B. The result has the axes of A, and then those of B."""
    _check_binary(self, "outer")
    x, y = together([A, B])
    return self(x[(..., *[None] * y.ndim)], y, **keywords)


_native_at = Ufunc.at


def at(self: Ufunc, x: Array, key: Any, value: ArrayLike, /) -> None:
    """Updates `x[key]` with the function of it and `value`, once for each time that an index occurs."""
    if self.__name__ != "subtract" or not isinstance(x, Array):
        _native_at(self, x, key, value)
        return
    # The value is negated in the dtype of the difference, since its own may be too narrow for that.
    _native_at(UFUNCS["add"], x, key, self(full((), 0, x.dtype, device=x.device), value))


for _method in (reduce, accumulate, outer, at):
    setattr(Ufunc, _method.__name__, _method)
