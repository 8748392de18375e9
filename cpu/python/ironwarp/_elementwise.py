"""The functions of each element that have more to them than the library's registry gives. The others are native."""

from __future__ import annotations

import math
import numbers
import operator
import sys
import warnings
from typing import Any, overload

import numpy as np
from numpy.exceptions import ComplexWarning

from . import _dtypes
from ._array import FOREIGN, Array, ArrayLike
from ._creation import array, asarray, zeros
from ._device import DeviceLike
from ._dtypes import PLAIN, DTypeLike
from ._methods import broadcast_into, stored
from ._native import UFUNCS
from ._shapes import broadcast_to, together
from ._ufuncs import (
    copysign,
    floor,
    floor_divide,
    isfinite,
    isinf,
    isnan,
    ldexp,
    log2,
    maximum,
    minimum,
    positive,
    remainder,
    trunc,
)

__all__ = [
    "allclose",
    "angle",
    "around",
    "array_equal",
    "array_equiv",
    "astype",
    "clip",
    "divmod",
    "fix",
    "frexp",
    "imag",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
    "isscalar",
    "modf",
    "nan_to_num",
    "real",
    "real_if_close",
    "round",
    "where",
]

_where = UFUNCS["where"]
_round = UFUNCS["round"]
_complex = UFUNCS["complex"]

#: NumPy's `out` of a function with two results.
_Outs = tuple[Array | None, Array | None]


@overload
def where(condition: ArrayLike, /) -> tuple[Array, ...]: ...
@overload
def where(condition: ArrayLike, x: ArrayLike, y: ArrayLike, /) -> Array: ...
def where(condition: ArrayLike, x: ArrayLike = None, y: ArrayLike = None, /) -> Array | tuple[Array, ...]:
    """x where the condition is not zero, and y elsewhere. Without them it is `nonzero(condition)`."""
    if x is not None and y is not None:
        return _where(condition, x, y)
    if x is not None or y is not None:
        raise ValueError("where takes both x and y, or neither")
    return asarray(condition).nonzero()


def clip(
    a: ArrayLike,
    min: ArrayLike = None,
    max: ArrayLike = None,
    out: Array | None = None,
    *,
    a_min: ArrayLike = None,
    a_max: ArrayLike = None,
) -> Array:
    """`a`, but not below `min` or above `max`. A plain integer that no element of its dtype can pass is no bound.

    `a_min` and `a_max` are NumPy's older names for the bounds.
    """
    if a_min is not None and min is not None or a_max is not None and max is not None:
        raise ValueError("clip takes `a_min` and `a_max`, or `min` and `max`, but not both")
    low = a_min if min is None else min
    high = a_max if max is None else max
    x = a if isinstance(a, Array) else together([a, *(bound for bound in (low, high) if isinstance(bound, Array))])[0]
    if x.dtype.kind in "iu":
        limits = np.iinfo(x.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if high is None:
        return broadcast_into(positive(x) if low is None else maximum(x, low), out)
    return broadcast_into(minimum(x, high) if low is None else UFUNCS["clip"](x, low, high), out)


def _rounded(x: Array, decimals: int) -> Array:
    kind = x.dtype.kind
    if decimals == 0 or decimals > 0 and kind not in "fc":
        return _round(x)
    if kind == "c":
        return _complex(_rounded(x.real, decimals), _rounded(x.imag, decimals))
    scale = 10.0 ** abs(decimals) if abs(decimals) <= sys.float_info.max_10_exp else math.inf
    if decimals > 0:
        return _round(x * scale) / scale
    return (_round(x / scale) * scale).astype(x.dtype, copy=False)


def round(a: ArrayLike, decimals: int = 0, out: Array | None = None) -> Array:
    """Rounds to the nearest multiple of 10 ** -decimals, or to the even one of two. As in NumPy, the scaling rounds too."""
    rounded = _rounded(asarray(a), operator.index(decimals))
    if out is not None:
        _dtypes.check_cast(rounded.dtype, out.dtype, "same_kind")
    return stored(rounded, out)


around = round


def fix(x: ArrayLike, out: Array | None = None) -> Array:
    """Rounds towards zero, as `trunc` does."""
    return broadcast_into(trunc(x), out)


def _real_floats(x: ArrayLike, name: str) -> Array:
    values = asarray(x)
    if values.dtype.kind == "c":
        raise TypeError(f"`{name}` is not for {values.dtype}: it takes real numbers; use `real` or `abs`")
    return values if values.dtype.kind == "f" else values.astype(_dtypes.result_type(values, _dtypes.float16))


def _both_into(results: tuple[Array, Array], by_position: _Outs, out: _Outs, where: ArrayLike) -> tuple[Array, Array]:
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError("`out` must be a tuple of two arrays, one for each result")
    if any(one is not None for one in by_position):
        if any(one is not None for one in out):
            raise TypeError("`out` is given both by position and by keyword")
        out = by_position
    return broadcast_into(results[0], out[0], where), broadcast_into(results[1], out[1], where)


def modf(
    x: ArrayLike,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    *,
    out: _Outs = (None, None),
    where: ArrayLike = True,
    dtype: DTypeLike = None,
) -> tuple[Array, Array]:
    """The fractions and the whole parts, both as floats with the sign of x."""
    values = _real_floats(asarray(x, dtype), "modf")
    whole = trunc(values)
    fraction = copysign(_where(isinf(values), 0, values - whole), values)
    return _both_into((fraction, whole), (out1, out2), out, where)


def frexp(
    x: ArrayLike,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    *,
    out: _Outs = (None, None),
    where: ArrayLike = True,
) -> tuple[Array, Array]:
    """The m and the e with x = m * 2 ** e, where the size of m is from 0.5 up to 1. Zeros, infinities and NaN have e = 0."""
    values = _real_floats(x, "frexp")
    size = abs(values.astype(_dtypes.accumulator(values.dtype), copy=False))
    is_ordinary = isfinite(size) & (size > 0)
    # The logarithm is exact for a power of two, but just below one it may be rounded up to it.
    estimate = floor(log2(size)).astype(_dtypes.int32)
    exponent = _where(is_ordinary, estimate + (ldexp(size, -estimate) >= 1), 0)
    return _both_into((ldexp(values, -exponent), exponent), (out1, out2), out, where)


def divmod(
    x1: ArrayLike,
    x2: ArrayLike,
    out1: Array | None = None,
    out2: Array | None = None,
    /,
    *,
    out: _Outs = (None, None),
    where: ArrayLike = True,
    dtype: DTypeLike = None,
) -> tuple[Array, Array]:
    """`x1 // x2` and `x1 % x2`."""
    results = (floor_divide(x1, x2, dtype=dtype), remainder(x1, x2, dtype=dtype))
    return _both_into(results, (out1, out2), out, where)


def nan_to_num(
    x: ArrayLike, copy: bool = True, nan: ArrayLike = 0.0, posinf: ArrayLike = None, neginf: ArrayLike = None
) -> Array:
    """x with numbers in place of NaN and the infinities. Those are by default the largest and the lowest finite values."""
    values = asarray(x)
    if values.dtype.kind not in "fc":
        return array(values, copy=copy or None)
    limits = _dtypes.finfo(values)

    def finite(part: Array) -> Array:
        result = _where(isnan(part), nan, part)
        result = _where(part == math.inf, float(limits.max) if posinf is None else posinf, result)
        result = _where(part == -math.inf, float(limits.min) if neginf is None else neginf, result)
        return result.astype(part.dtype, copy=False)

    result = _complex(finite(values.real), finite(values.imag)) if values.dtype.kind == "c" else finite(values)
    return result if copy else broadcast_into(result, values)


def isposinf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether x is the positive infinity."""
    return broadcast_into(_real_floats(x, "isposinf") == math.inf, out)


def isneginf(x: ArrayLike, out: Array | None = None) -> Array:
    """Whether x is the negative infinity."""
    return broadcast_into(_real_floats(x, "isneginf") == -math.inf, out)


def isreal(x: ArrayLike) -> Array:
    """Whether the imaginary part is zero."""
    return imag(x) == 0


def iscomplex(x: ArrayLike) -> Array:
    """Whether the imaginary part is not zero."""
    return imag(x) != 0


def iscomplexobj(x: ArrayLike) -> bool:
    """Whether the dtype is a complex one."""
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


def isrealobj(x: ArrayLike) -> bool:
    """Whether the dtype is not a complex one."""
    return not iscomplexobj(x)


def real_if_close(a: ArrayLike, tol: float = 100) -> Array:
    """The real parts, if all imaginary parts are smaller than `tol`. A `tol` above 1 is a multiple of eps. It waits to check."""
    x = asarray(a)
    if x.dtype.kind != "c":
        return x
    limit = tol * float(_dtypes.finfo(x).eps) if tol > 1 else tol
    return x.real if (abs(x.imag) < limit).all() else x


def isscalar(element: object) -> bool:
    """Whether it is one of Python's or NumPy's scalars. No array is, even without axes."""
    return np.isscalar(element)


def isclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> Array:
    """Whether a is within `atol + rtol * abs(b)` of b. An infinity is close only to itself."""
    x, y = together([a, b])
    # A plain number takes the precision of the array beside it.
    dtype = _dtypes.result_type(a if type(a) in PLAIN else x, b if type(b) in PLAIN else y, 0.0)
    x = x.astype(dtype, copy=False)
    y = y.astype(dtype, copy=False)
    is_close: Array = (abs(x - y) <= atol + rtol * abs(y)) & isfinite(y) | (x == y)
    return is_close | isnan(x) & isnan(y) if equal_nan else is_close


def allclose(
    a: ArrayLike, b: ArrayLike, rtol: ArrayLike = 1e-5, atol: ArrayLike = 1e-8, equal_nan: bool = False
) -> bool:
    """Whether `isclose` holds for every element. It waits for the answer."""
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: ArrayLike, a2: ArrayLike, equal_nan: bool = False) -> bool:
    """Whether the shapes and all elements are equal. It waits for the answer."""
    x, y = together([a1, a2])
    return x.shape == y.shape and bool(((x == y) | isnan(x) & isnan(y) if equal_nan else x == y).all())


def array_equiv(a1: ArrayLike, a2: ArrayLike) -> bool:
    """Whether the shapes broadcast, and all elements are then equal. It waits for the answer."""
    x, y = together([a1, a2])
    try:
        np.broadcast_shapes(x.shape, y.shape)
    except ValueError:
        return False
    return bool((x == y).all())


def compared(name: str, x: Array, other: Any) -> Any:
    """The comparison `name` with what is neither an array nor a plain number. The native code calls it."""
    compare = UFUNCS[name]
    if type(other) is int and x.dtype.kind in "biu" and not -(1 << 63) <= other < 1 << 64:
        return compare(x, math.inf if other > 0 else -math.inf)
    if isinstance(other, FOREIGN) and not isinstance(other, str | bytes):
        return compare(x, other)

    is_another_array = hasattr(other, "__array_ufunc__") or hasattr(other, "__array_priority__")
    if is_another_array and not isinstance(other, np.generic) or name not in ("equal", "not_equal"):
        return NotImplemented
    if not isinstance(other, numbers.Number | str | bytes):
        # An object such as `pytest.approx` knows the answer itself.
        answer = other.__class__.__eq__(other, x) if name == "equal" else other.__class__.__ne__(other, x)
        if answer is not NotImplemented:
            return answer
    host = np.asarray(other)
    if host.dtype.kind in "biufc":
        return compare(x, host)
    if isinstance(other, numbers.Number) or host.ndim > 0:
        raise TypeError(
            f"an array cannot be compared with a {type(other).__name__}; convert that to floats or integers"
        )
    # No number equals such an object, as none equals NaN.
    return compare(x, math.nan)


def real(val: ArrayLike) -> Array:
    """The real parts, as a view: writing to it changes `val`."""
    values = asarray(val)
    return Array(values._t.parts()[0]) if values.dtype.kind == "c" else values


def imag(val: ArrayLike) -> Array:
    """The imaginary parts, as a view: writing to it changes `val`. Real numbers give a broadcast zero."""
    values = asarray(val)
    if values.dtype.kind == "c":
        return Array(values._t.parts()[1])
    return broadcast_to(zeros((), dtype=values.dtype, device=values.device), values.shape)


def angle(z: ArrayLike, deg: bool = False) -> Array:
    """The angle of each complex number, from -pi to pi, or in degrees."""
    radians = UFUNCS["angle"](z)
    return radians * (180 / math.pi) if deg else radians


def astype(x: ArrayLike, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """A copy with another dtype.

    A float that an integer dtype does not hold gives the nearest end of its range. A complex number that becomes a real
    one loses its imaginary part, with NumPy's ComplexWarning.
    """
    wanted = _dtypes.code(dtype)
    moved = x if type(x) is Array and device is None else asarray(x, device=device)
    if wanted == moved._t.dtype and not copy:
        return moved
    if moved.dtype.kind == "c" and _dtypes.ALL[wanted].kind not in "bc":
        warnings.warn("Casting complex values to real discards the imaginary part", ComplexWarning, stacklevel=2)
        moved = UFUNCS["real"](moved)
    return Array(moved._t.cast(wanted))
