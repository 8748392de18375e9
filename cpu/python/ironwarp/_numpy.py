"""NumPy's own functions on ironwarp's arrays. They keep the data on its device, which is what Dask relies on.

What is not here raises TypeError. It is never done on the host behind the caller's back.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

import numpy as np

import ironwarp as iw

from . import _native
from ._array import Array
from ._shapes import together

#: The ufuncs that the array API names differently.
RENAMED = {
    "absolute": "abs",
    "arccos": "acos",
    "arcsin": "asin",
    "arctan": "atan",
    "arctan2": "atan2",
    "expit": "sigmoid",
    "invert": "bitwise_invert",
    "left_shift": "bitwise_left_shift",
    "power": "pow",
    "right_shift": "bitwise_right_shift",
    "rint": "round",
}
REDUCTIONS = {
    "add": "sum",
    "multiply": "prod",
    "minimum": "min",
    "maximum": "max",
    "logical_or": "any",
    "logical_and": "all",
}


def ufunc(function: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name, (out,) = function.__name__, options.pop("out", (None,))[:1]
    if any(hasattr(x, "__array_ufunc__") and not isinstance(x, Array | np.ndarray) for x in (*inputs, out)):
        return NotImplemented
    own: Any = getattr(iw, RENAMED.get(name, name), None)
    is_ufunc = isinstance(own, BuiltinFunctionType) or name in ("matmul", "vecdot", "clip")
    if method == "reduce" and name in REDUCTIONS:
        given = {key: value for key, value in options.items() if key != "dtype" or value is not None}
        result = getattr(iw, REDUCTIONS[name])(inputs[0], **{"axis": 0, **given})
    elif method == "__call__" and is_ufunc and options.keys() <= {"dtype"}:
        dtype = options.get("dtype")
        if dtype is None:
            result = own(*inputs)
        else:
            # Tests are made in the operands' dtype whatever is asked for.
            cast = [x if np.dtype(dtype) == bool else x.astype(dtype, copy=False) for x in together(inputs)]
            result = _native.fused(lambda: own(*cast).astype(dtype, copy=False))
    else:
        return NotImplemented
    if out is None:
        return result
    if not np.can_cast(result.dtype, out.dtype, "same_kind"):
        raise TypeError(f"cannot store {name}'s {result.dtype} in {out.dtype}")
    out[...] = result
    return out


def _like(value: Any, x: Array, dtype: Any = None, order: Any = None, subok: Any = None, shape: Any = None) -> Array:
    return iw.full(
        x.shape if shape is None else shape, value, dtype=x.dtype if dtype is None else dtype, device=x.device
    )


def _dot(a: Any, b: Any) -> Array:
    a, b = together([a, b])
    return a * b if 0 in (a.ndim, b.ndim) else iw.tensordot(a, b, axes=(-1, max(b.ndim - 2, 0)))


def _reshape(x: Array, shape: Any, order: str = "C", *, copy: bool | None = None) -> Array:
    if order != "C":
        raise ValueError("ironwarp reshapes in row-major order only")
    return iw.reshape(x, shape, copy=copy)


def _flat(x: Array, axis: int | None) -> Array:
    return x.ravel() if axis is None else x


@functools.cache
def _functions() -> dict[Any, Callable[..., Any]]:
    methods = [
        "sum",
        "prod",
        "mean",
        "var",
        "std",
        "min",
        "max",
        "any",
        "all",
        "argmin",
        "argmax",
        "copy",
        "ravel",
        "squeeze",
    ]
    alike = [
        "moveaxis",
        "swapaxes",
        "matrix_transpose",
        "expand_dims",
        "broadcast_arrays",
        "nonzero",
        "result_type",
        "astype",
        "unstack",
    ]
    return {
        **{getattr(np, name): getattr(Array, name) for name in methods},
        **{getattr(np, name, None): getattr(iw, name) for name in [*alike, "cumulative_sum"]},
        np.amin: Array.min,
        np.amax: Array.max,
        np.shape: lambda a: a.shape,
        np.ndim: lambda a: a.ndim,
        np.size: lambda a, axis=None: a.size if axis is None else a.shape[axis],
        np.iscomplexobj: lambda x: False,
        np.can_cast: lambda from_, to, casting="safe": np.can_cast(from_.dtype, to, casting),
        np.zeros_like: functools.partial(_like, 0),
        np.empty_like: functools.partial(_like, 0),
        np.ones_like: functools.partial(_like, 1),
        np.full_like: lambda a, fill_value, *more, **options: _like(fill_value, a, *more, **options),
        np.where: lambda condition, *choices: iw.where(condition, *choices) if choices else iw.nonzero(condition),
        np.clip: lambda a, a_min=None, a_max=None: iw.clip(a, a_min, a_max),
        np.reshape: _reshape,
        np.transpose: lambda a, axes=None: a.transpose(axes),
        np.flip: lambda m, axis=None: iw.flip(m, axis=axis),
        np.broadcast_to: lambda array, shape, subok=False: iw.broadcast_to(array, shape),
        np.concatenate: lambda arrays, axis=0: iw.concat(arrays, axis=axis),
        np.stack: lambda arrays, axis=0: iw.stack(arrays, axis=axis),
        np.take: lambda a, indices, axis=None: iw.take(a, indices, axis=axis),
        np.count_nonzero: lambda a, axis=None, keepdims=False: iw.count_nonzero(a, axis=axis, keepdims=keepdims),
        np.cumsum: lambda a, axis=None, dtype=None: iw.cumulative_sum(_flat(a, axis), axis=axis, dtype=dtype),
        np.sort: lambda a, axis=-1, kind=None, stable=None: iw.sort(_flat(a, axis), axis=axis or 0),
        np.argsort: lambda a, axis=-1, kind=None, stable=None: iw.argsort(_flat(a, axis), axis=axis or 0),
        np.dot: _dot,
        np.outer: iw.linalg.outer,
        np.tensordot: lambda a, b, axes=2: iw.tensordot(a, b, axes=axes),
        np.linalg.vector_norm: iw.linalg.vector_norm,
    }


def function(wanted: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    own = _functions().get(wanted)
    if own is None or not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    return own(*args, **kwargs)
