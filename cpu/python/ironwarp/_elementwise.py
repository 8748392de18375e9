"""The functions of each element that have rules of their own here. The others are native."""

from __future__ import annotations

from . import _dtypes
from ._array import Array, ArrayLike, operands
from ._device import DeviceLike
from ._dtypes import DTypeLike
from ._native import apply, maximum, minimum, positive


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
