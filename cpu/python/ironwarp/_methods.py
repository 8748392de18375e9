"""NumPy's parameters `out` and `where`, which many functions and methods share."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

import ironwarp as iw

from . import _dtypes, _native

if TYPE_CHECKING:
    from ._array import Array, ArrayLike


def checked_out(out: object) -> None:
    """Raises TypeError unless `out` is an array. One of NumPy's gets the result through a download."""
    if not isinstance(out, _native.Array | np.ndarray):
        raise TypeError(f"`out` must be an array, not {type(out).__name__}")


def stored(result: Array, out: Array | None) -> Array:
    """The result or, if there is one, `out` with the result in it."""
    if out is None:
        return result
    checked_out(out)
    if out.shape != result.shape:
        raise ValueError(f"`out` has shape {out.shape}, and the result {result.shape}")
    out[...] = result
    return out


def broadcast_into(result: Array, out: Array | None, where: ArrayLike = True, casting: str = "same_kind") -> Array:
    """As `stored`, by the rules of a ufunc: the result broadcasts, and `out` keeps the elements that `where` leaves out."""
    if out is None:
        if where is not True:
            raise TypeError("`where` needs `out`, for the elements that are left out")
        return result
    checked_out(out)
    _dtypes.check_cast(result.dtype, out.dtype, casting)
    if result.shape != out.shape:
        result = iw.broadcast_to(result, out.shape)
    if where is not True:
        result = iw.where(mask(where, result), result.astype(out.dtype, copy=False), out)
    out[...] = result
    return out


def mask(where: ArrayLike, values: Array) -> Array:
    """`where` as bools, with the shape and the device of `values`."""
    return iw.broadcast_to(iw.asarray(where, bool, device=values.device), values.shape)
