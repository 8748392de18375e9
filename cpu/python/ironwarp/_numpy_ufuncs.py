"""NumPy's ufuncs on ironwarp's arrays: `__array_ufunc__`. A ufunc, a method or a keyword that ironwarp lacks raises TypeError."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from . import _dtypes, _elementwise, _products, _ufunc_methods
from ._array import Array
from ._methods import stored
from ._native import UFUNCS
from ._ufunc_calls import computed, only_output

#: The ufuncs that have two results.
_PAIRS = {"divmod": _elementwise.divmod, "frexp": _elementwise.frexp, "modf": _elementwise.modf}
#: The ufuncs that are not elementwise.
_PRODUCTS = {"matmul": _products.matmul, "vecdot": _products.vecdot}


def _product(name: str, inputs: tuple[Any, ...], *, out: Any = None, **options: Any) -> Array:
    own: Any = _PRODUCTS[name]
    if name == "vecdot" and "axis" in options:
        own = functools.partial(own, axis=options.pop("axis"))
    result = computed(name, own, inputs, **options)
    target = only_output(out)
    if target is not None:
        _dtypes.check_cast(result.dtype, target.dtype, options.get("casting", "same_kind"))
    return stored(result, target)


def dispatch(function: np.ufunc, method: str, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    name = function.__name__
    for value in (*inputs, *options.get("out", ())):
        if not isinstance(value, Array | np.ndarray) and hasattr(value, "__array_ufunc__"):
            return NotImplemented
    own = UFUNCS.get(name)
    if method == "__call__":
        if own is not None:
            return own(*inputs, **options) if options else own(*inputs)
        if name in _PAIRS:
            return _PAIRS[name](*inputs, **options)  # type: ignore[operator]
        return _product(name, inputs, **options) if name in _PRODUCTS else NotImplemented
    if own is None or method not in ("reduce", "accumulate", "outer", "at"):
        return NotImplemented
    if method == "at" and not isinstance(inputs[0], Array):
        return NotImplemented
    return getattr(_ufunc_methods, method)(own, *inputs, **options)
