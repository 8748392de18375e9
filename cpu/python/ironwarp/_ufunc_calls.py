"""A call of an elementwise function with NumPy's keywords. The native code handles `out` alone by itself."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _dtypes, _native, _order
from ._array import Array, ArrayLike
from ._creation import asarray, full
from ._dtypes import PLAIN, DTypeLike, bfloat16
from ._methods import broadcast_into
from ._shapes import together


def _loop(name: str, inputs: Sequence[ArrayLike], dtype: DTypeLike, casting: Any) -> list[DTypeLike]:
    """The dtype that NumPy brings each input to. It raises NumPy's TypeError if `casting` forbids that."""
    arrays = together(inputs)
    theirs = getattr(np, name, None)
    if not isinstance(theirs, np.ufunc):
        common = _dtypes.result_type(*arrays) if dtype is None else dtype
        for value, x in zip(inputs, arrays, strict=True):
            if type(value) not in PLAIN:
                _dtypes.check_cast(x.dtype, common, casting)
        # `complex` makes its result of two real numbers.
        return [_dtypes.finfo(common).dtype if name == "complex" else common] * len(inputs)

    # NumPy has no loops for bfloat16, so float32 stands for it.
    own = tuple(
        type(value) if type(value) in (int, float, complex) else np.dtype("f4" if bfloat16 == x.dtype else x.dtype)
        for value, x in zip(inputs, arrays, strict=True)
    )
    wanted = None if dtype is None else np.dtype("f4" if bfloat16 == dtype else dtype)
    loop = theirs.resolve_dtypes((*own, None), signature=(*[None] * len(own), wanted), casting=casting)
    return [bfloat16 if bfloat16 == dtype and one == "f4" else one for one in loop[:-1]]


def _in_dtype(own: Callable[..., Array], inputs: Sequence[ArrayLike], loop: list[DTypeLike], dtype: DTypeLike) -> Array:
    device = next((value.device for value in inputs if isinstance(value, Array)), None)

    def converted(value: ArrayLike, wanted: DTypeLike) -> ArrayLike:
        if type(value) not in PLAIN:
            return asarray(value, wanted, device=device)
        # A test takes a plain integer that its loop does not hold.
        return value if _dtypes.bool_ == dtype else full((), value, wanted, device=device)

    return own(*map(converted, inputs, loop)).astype(dtype, copy=False)


def computed(
    name: str,
    own: Callable[..., Array],
    inputs: Sequence[ArrayLike],
    *,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
    order: str | None = "K",
    subok: bool = True,
    **others: Any,
) -> Array:
    """What `own` gives, with the keywords of NumPy's ufunc `name` that shape a new result."""
    if others:
        raise TypeError(f"{name} of ironwarp's arrays takes no {', '.join(others)}")
    if dtype is not None:
        result = _in_dtype(own, inputs, _loop(name, inputs, dtype, casting), dtype)
    else:
        if casting not in ("same_kind", "unsafe"):
            _loop(name, inputs, None, casting)
        result = own(*inputs)
    return result if order == "K" else _order.laid_out(result, order, result)


def only_output(out: Any) -> Any:
    """NumPy also takes `out` in a tuple."""
    if not isinstance(out, tuple):
        return out
    if len(out) != 1:
        raise ValueError(f"`out` has {len(out)} arrays, and there is one result")
    return out[0]


def with_keywords(
    ufunc: _native.Ufunc, arguments: Sequence[ArrayLike], /, *, out: Any = None, where: ArrayLike = True, **options: Any
) -> Array:
    """The call `ufunc(*arguments, ...)`, in which `out` may be the last argument. The native code calls it."""
    inputs = list(arguments)
    if len(inputs) > ufunc.nin:
        if out is not None:
            raise TypeError(f"{ufunc.__name__} got `out` both by position and by keyword")
        out = inputs.pop()
    out = only_output(out)
    if isinstance(out, Array) and not any(isinstance(value, Array) for value in inputs):
        # The work is done where its result is wanted.
        place = next((place for place, value in enumerate(inputs) if type(value) not in PLAIN), 0)
        inputs[place] = asarray(inputs[place], device=out.device)
    result = computed(ufunc.__name__, ufunc, inputs, **options)
    return broadcast_into(result, out, where, options.get("casting", "same_kind"))
