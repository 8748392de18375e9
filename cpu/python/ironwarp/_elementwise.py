"""Functions of each element. Each is one kernel, unless it is part of a fused function."""

from __future__ import annotations

import functools
from collections.abc import Callable

from . import _dtypes
from ._array import Array, ArrayLike, operands
from ._device import DeviceLike
from ._dtypes import DTypeLike
from ._native import apply, binary, unary


def _function(call: Callable[..., Array], op: str, doc: str) -> Callable[..., Array]:
    """A call of it runs no Python code."""
    function = functools.partial(call, op)
    vars(function).update(__name__=op, __qualname__=op, __doc__=doc, __module__=__name__)
    return function


def _unary(op: str, doc: str) -> Callable[[ArrayLike], Array]:
    return _function(unary, op, doc)


def _binary(op: str, doc: str) -> Callable[[ArrayLike, ArrayLike], Array]:
    return _function(binary, op, doc)


abs = _unary("abs", "The absolute value.")
negative = _unary("negative", "-x.")
positive = _unary("positive", "A copy of x.")
sign = _unary("sign", "-1, 0, 1 or NaN.")
square = _unary("square", "x * x.")
sqrt = _unary("sqrt", "The square root, correctly rounded.")
exp = _unary("exp", "e to the x, within 1 ulp.")
expm1 = _unary("expm1", "exp(x) - 1, accurate also near zero.")
log = _unary("log", "The natural logarithm.")
log1p = _unary("log1p", "log(1 + x), accurate also near zero.")
log2 = _unary("log2", "The logarithm to base 2.")
log10 = _unary("log10", "The logarithm to base 10.")
sin = _unary("sin", "The sine of x radians.")
cos = _unary("cos", "The cosine of x radians.")
tan = _unary("tan", "The tangent of x radians.")
asin = _unary("asin", "The inverse sine.")
acos = _unary("acos", "The inverse cosine.")
atan = _unary("atan", "The inverse tangent.")
sinh = _unary("sinh", "The hyperbolic sine.")
cosh = _unary("cosh", "The hyperbolic cosine.")
tanh = _unary("tanh", "The hyperbolic tangent.")
erf = _unary("erf", "The error function.")
sigmoid = _unary("sigmoid", "1 / (1 + exp(-x)).")
softplus = _unary("softplus", "log(1 + exp(x)).")
relu = _unary("relu", "maximum(x, 0).")
floor = _unary("floor", "The largest integer that is not above x.")
ceil = _unary("ceil", "The smallest integer that is not below x.")
trunc = _unary("trunc", "x without its fraction.")
round = _unary("round", "The nearest integer, or the even one of two.")
isnan = _unary("isnan", "Whether x is NaN.")
isinf = _unary("isinf", "Whether x is infinite.")
isfinite = _unary("isfinite", "Whether x is neither infinite nor NaN.")
logical_not = _unary("logical_not", "Whether x is zero.")
bitwise_invert = _unary("bitwise_invert", "~x.")

add = _binary("add", "x1 + x2.")
subtract = _binary("subtract", "x1 - x2.")
multiply = _binary("multiply", "x1 * x2.")
divide = _binary("divide", "x1 / x2, as floats.")
floor_divide = _binary("floor_divide", "x1 // x2.")
remainder = _binary("remainder", "x1 % x2, with the sign of x2.")
fmod = _binary("fmod", "The remainder with the sign of x1.")
pow = _binary("pow", "x1 ** x2.")
atan2 = _binary("atan2", "The angle of the point (x2, x1).")
hypot = _binary("hypot", "sqrt(x1 ** 2 + x2 ** 2), without overflow on the way.")
logaddexp = _binary("logaddexp", "log(exp(x1) + exp(x2)).")
copysign = _binary("copysign", "The magnitude of x1 with the sign of x2.")
minimum = _binary("minimum", "The smaller one, or NaN if one is.")
maximum = _binary("maximum", "The larger one, or NaN if one is.")
equal = _binary("equal", "x1 == x2.")
not_equal = _binary("not_equal", "x1 != x2.")
less = _binary("less", "x1 < x2.")
less_equal = _binary("less_equal", "x1 <= x2.")
greater = _binary("greater", "x1 > x2.")
greater_equal = _binary("greater_equal", "x1 >= x2.")
logical_and = _binary("logical_and", "Whether neither is zero.")
logical_or = _binary("logical_or", "Whether not both are zero.")
logical_xor = _binary("logical_xor", "Whether exactly one is zero.")
bitwise_and = _binary("bitwise_and", "x1 & x2.")
bitwise_or = _binary("bitwise_or", "x1 | x2.")
bitwise_xor = _binary("bitwise_xor", "x1 ^ x2.")
bitwise_left_shift = _binary("bitwise_left_shift", "x1 << x2.")
bitwise_right_shift = _binary("bitwise_right_shift", "x1 >> x2.")


def where(condition: ArrayLike, x1: ArrayLike, x2: ArrayLike, /) -> Array:
    """x1 where the condition is not zero, and x2 elsewhere."""
    return Array(apply("where", *operands(condition, x1, x2)))


def clip(x: ArrayLike, /, min: ArrayLike = None, max: ArrayLike = None) -> Array:
    """x, but not below `min` or above `max`."""
    if max is None:
        return positive(x) if min is None else maximum(x, min)
    if min is None:
        return minimum(x, max)
    return Array(apply("clip", *operands(x, min, max)))


def astype(x: Array, dtype: DTypeLike, /, *, copy: bool = True, device: DeviceLike = None) -> Array:
    """A copy with another dtype. A float that an integer dtype does not hold gives the nearest end of its range."""
    wanted, moved = _dtypes.code(dtype), x if device is None else x.to_device(device)
    if wanted == x._t.dtype and not copy:
        return moved
    return Array(apply("cast_like", moved._t, (0, wanted)))
