"""Functions that find, read or write elements by their indices, and the conversions that `x[key]` leaves to Python."""

from __future__ import annotations

import math
import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from . import _dtypes, _native
from ._array import Array, ArrayLike, Axes, operands
from ._creation import Shape, asarray, checked_shape, for_storing, zeros
from ._dtypes import PLAIN
from ._elementwise import clip, where
from ._methods import broadcast_into, stored
from ._rearranging import resize
from ._shapes import along, axes_of, broadcast_arrays, reshape, stack, together

__all__ = [
    "argwhere",
    "choose",
    "compress",
    "copyto",
    "extract",
    "flatnonzero",
    "nonzero",
    "piecewise",
    "place",
    "put",
    "put_along_axis",
    "putmask",
    "ravel_multi_index",
    "select",
    "take",
    "take_along_axis",
    "trim_zeros",
    "unravel_index",
]


def index_from_host(part: Any, device: str) -> int | Array:
    """The integer or the array that a part of a key stands for. The native code calls it for what it does not know."""
    if isinstance(part, np.ndarray | list | tuple | range | bool | np.bool_):
        host = np.asarray(part)
        if host.dtype.kind == "b":
            return asarray(host, device=device)
        if host.dtype.kind in "iu" or host.size == 0:
            return asarray(host.astype(np.int64, copy=False), device=device)
    elif hasattr(part, "__index__"):
        index = operator.index(part)
        if abs(index) > sys.maxsize:
            raise IndexError(f"index {index} is out of bounds for every axis")
        return index
    raise IndexError("only integers, slices, an ellipsis, None, and arrays of integers or bools are valid indices")


def value_to_assign(value: ArrayLike, x: Array) -> _native.Operand:
    """The value of `x[key] = value`, with the dtype and device of x."""
    value = for_storing(value, x.dtype)
    if type(value) not in (int, float):
        return asarray(value, dtype=x.dtype, device=x.device)._t
    if x.dtype.kind == "b":
        return bool(value)
    return int(value) if x.dtype.kind in "iu" else float(value)


def value_to_add(value: ArrayLike, x: Array) -> _native.Operand:
    """The value of `add.at(x, key, value)`, on the device of x."""
    if isinstance(value, Array):
        return value.to_device(x.device)._t
    if isinstance(value, list | tuple) and x.dtype.kind == "u" and np.asarray(value).dtype.kind == "i":
        # Python's integers have no dtype, so they are not refused for being signed.
        return value_to_assign(value, x)
    return operands(x, value)[1]


def _with_indices(x: ArrayLike, indices: ArrayLike) -> tuple[Array, Array]:
    """Both as arrays. An empty list would be one of floats."""
    source, positions = together([x, indices])
    return source, positions.astype("int64") if positions.size == 0 else positions


def _check_target(x: object, name: str) -> None:
    if not isinstance(x, Array):
        raise TypeError(f"{name} writes to an ironwarp array, not to {type(x).__name__}")


def _in_mode(indices: Array, length: int, mode: str) -> Array:
    """The indices, wrapped or clipped to a length. With the mode "raise" they are left for their user to check."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f'mode must be "raise", "wrap" or "clip", not {mode!r}')
    if mode == "raise" or indices.dtype.kind not in "iu":
        return indices
    wide = indices.astype(_dtypes.int64, copy=False)
    return wide % length if mode == "wrap" else clip(wide, 0, length - 1)


def take(
    a: ArrayLike, indices: ArrayLike, axis: int | None = None, out: Array | None = None, mode: str = "raise"
) -> Array:
    """The elements at `indices` along an axis or, without one, of the flattened array. It waits to check them.

    With the `mode` "wrap" or "clip", an index that is out of range is brought into it.
    """
    source, positions = _with_indices(a, indices)
    if axis is None:
        source = source.ravel()
    place = normalize_axis_index(axis or 0, source.ndim)
    return stored(Array(source._t.take(_in_mode(positions, source.shape[place], mode)._t, place)), out)


def take_along_axis(arr: ArrayLike, indices: ArrayLike, axis: int | None = -1) -> Array:
    """The elements that `indices` pick from each line along an axis, as the result of `argsort` does.

    `indices` has as many axes as `arr`, and the other axes broadcast. Without an axis, `arr` is flattened.
    """
    source, positions = _with_indices(arr, indices)
    if axis is None:
        return Array(source.ravel()._t.take_along_axis(positions._t, 0))
    return Array(source._t.take_along_axis(positions._t, axis))


def put_along_axis(arr: Array, indices: ArrayLike, values: ArrayLike, axis: int | None = -1) -> None:
    """Writes `values` to the elements that `take_along_axis` would read. Where indices repeat, the last value wins."""
    _check_target(arr, "put_along_axis")
    _, positions = _with_indices(arr, indices)
    if axis is None:
        _native.put_along_axis(reshape(arr, -1, copy=False), positions._t, values, 0)
    else:
        _native.put_along_axis(arr, positions._t, values, axis)


def put(a: Array, ind: ArrayLike, v: ArrayLike, mode: str = "raise") -> None:
    """Writes the values `v`, repeated as needed, at indices of the flattened array. `mode` is as for `take`."""
    _check_target(a, "put")
    _, positions = _with_indices(a, ind)
    a.flat[_in_mode(positions, a.size, mode)] = v


def copyto(dst: Array, src: ArrayLike, casting: Any = "same_kind", where: ArrayLike = True) -> None:
    """Writes `src`, broadcast, to the elements of `dst` that `where` picks."""
    _check_target(dst, "copyto")
    own = _dtypes.result_type(dst, src) if type(src) in PLAIN else None
    source = asarray(src, own, device=dst.device)
    while source.ndim > dst.ndim and source.shape[0] == 1:
        source = source[0]
    broadcast_into(source, dst, where, casting)


def _mask_for(x: Array, mask: ArrayLike, name: str) -> Array:
    _check_target(x, name)
    flags = asarray(mask, bool, device=x.device)
    if flags.size != x.size:
        raise ValueError(f"{name}: the mask has {flags.size} elements, and the array {x.size}")
    return flags.reshape(x.shape)


def putmask(a: Array, mask: ArrayLike, values: ArrayLike) -> None:
    """Where the mask is true, writes the value at that position. The values are repeated to the size of `a`."""
    flags = _mask_for(a, mask, "putmask")
    if type(values) in PLAIN:
        a[flags] = values
    elif (source := asarray(values, a.dtype, device=a.device)).size > 0:
        a[...] = where(flags, resize(source, a.shape), a)


def place(arr: Array, mask: ArrayLike, vals: ArrayLike) -> None:
    """Writes the values one after another, repeated as needed, where the mask is true. It waits to count those places."""
    positions = flatnonzero(_mask_for(arr, mask, "place"))
    source = asarray(vals, arr.dtype, device=arr.device)
    if source.size == 0 and positions.size > 0:
        raise ValueError("place: there are no values to write")
    arr.flat[positions] = source


def compress(condition: ArrayLike, a: ArrayLike, axis: int | None = None, out: Array | None = None) -> Array:
    """The indices of an axis, or the elements of the flattened array, for which a vector is true. It waits to count them."""
    source, flags = together([a, condition])
    if flags.ndim != 1:
        raise ValueError(f"compress: the condition must be a vector, not of shape {flags.shape}")
    return take(source, flatnonzero(flags), axis, out)


def extract(condition: ArrayLike, arr: ArrayLike) -> Array:
    """The vector of the elements for which the condition is true, with both flattened. It waits to count them."""
    source, flags = together([arr, condition])
    return compress(flags.ravel(), source)


def _in_one_dtype(choices: Sequence[ArrayLike], beside: Array) -> list[Array]:
    """Each as an array of their common dtype, on the device of `beside`."""
    _, *arrays = together([beside, *choices])
    typed = [choice if type(choice) in PLAIN else array for choice, array in zip(choices, arrays, strict=True)]
    dtype = _dtypes.result_type(*typed)
    return [array.astype(dtype, copy=False) for array in arrays]


def select(condlist: Sequence[ArrayLike], choicelist: Sequence[ArrayLike], default: ArrayLike = 0) -> Array:
    """For each element, the choice whose condition is the first that holds, or else `default`."""
    if len(condlist) != len(choicelist) or len(condlist) == 0:
        raise ValueError(f"select takes one choice for each condition, not {len(choicelist)} for {len(condlist)}")
    arrays = [choice for choice in choicelist if isinstance(choice, Array)]
    conditions = together([*condlist, *arrays])[: len(condlist)]
    if any(condition.dtype.kind != "b" for condition in conditions):
        raise TypeError("select: each condition must be an array of bools")
    *choices, result = _in_one_dtype([*choicelist, default], conditions[0])
    for condition, choice in zip(conditions[::-1], choices[::-1], strict=True):
        result = where(condition, choice, result)
    return result


def piecewise(x: ArrayLike, condlist: ArrayLike, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function of the elements for which its condition holds, and 0 elsewhere. A later condition overrides an earlier one.

    A number stands for a constant function. One more function is for where no condition holds. It waits to count the elements.
    """
    values = asarray(x)
    stacked = asarray(condlist, bool, device=values.device)
    conditions = [stacked] if stacked.ndim == values.ndim else list(stacked)
    if len(funclist) == len(conditions) + 1:
        conditions.append(~stack(conditions).any(0))
    if len(funclist) != len(conditions):
        raise ValueError(f"piecewise: {len(funclist)} functions do not match {len(conditions)} conditions")
    result = zeros(values.shape, values.dtype, device=values.device)
    for condition, function in zip(conditions, funclist, strict=True):
        if not callable(function):
            result[condition] = function
        elif (picked := values[condition]).size > 0:
            result[condition] = function(picked, *args, **kw)
    return result


def trim_zeros(filt: ArrayLike, trim: str = "fb", axis: Axes = None) -> Array:
    """The view without the slices at the front ("f") and at the back ("b") of each axis that are all zero. It waits for them."""
    ends = trim.lower()
    if ends not in ("f", "b", "fb", "bf"):
        raise ValueError(f'trim_zeros: `trim` is {trim!r}, and must be "f", "b" or "fb"')
    x = asarray(filt)
    trimmed = x
    for place in axes_of(x, axis):
        used = flatnonzero(x.any(tuple(other for other in range(x.ndim) if other != place)))
        start = int(used[0]) if used.size and "f" in ends else 0
        stop = (int(used[-1]) + 1 if "b" in ends else None) if used.size else 0
        trimmed = along(trimmed, place, slice(start, stop))
    return trimmed


def choose(a: ArrayLike, choices: Sequence[ArrayLike], out: Array | None = None, mode: str = "raise") -> Array:
    """For each element of `a`, the element at its position in the choice that it numbers. It waits to check the numbers."""
    numbers, *_ = together([a, *(choice for choice in choices if isinstance(choice, Array))])
    if numbers.dtype.kind not in "biu":
        raise TypeError(f"choose: the numbers of the choices must be integers, not {numbers.dtype}")
    numbers = _within(numbers.astype(_dtypes.int64, copy=False), len(choices), mode, "choose")
    numbers, *options = broadcast_arrays(numbers, *_in_one_dtype(list(choices), numbers))
    return stored(along(take_along_axis(stack(options), numbers[None], 0), 0, 0), out)


def _within(indices: Array, length: int, mode: str, name: str) -> Array:
    """As `_in_mode`, but that "raise" waits to check the indices here, and refuses a negative one."""
    if indices.size > 0 and indices.dtype.kind not in "biu":
        raise TypeError(f"{name}: the indices must be integers, not {indices.dtype}")
    positions = _in_mode(indices.astype(_dtypes.int64, copy=False), length, mode)
    if (mode == "raise" or length == 0) and ((positions < 0) | (positions >= length)).any():
        raise ValueError(f"{name}: an index is out of bounds for a length of {length}")
    return positions


def _fastest_axis_first(ndim: int, order: str) -> range:
    if order not in ("C", "F"):
        raise ValueError(f'the order must be "C" or "F", not {order!r}')
    return range(ndim)[::-1] if order == "C" else range(ndim)


def unravel_index(indices: ArrayLike, shape: Shape, order: str = "C") -> tuple[Array, ...]:
    """For indices into a flattened array of this shape, the index along each axis. It waits to check them."""
    sides = checked_shape(shape)
    rest = _within(asarray(indices), math.prod(sides), "raise", "unravel_index")
    coordinates = {}
    for axis in _fastest_axis_first(len(sides), order):
        coordinates[axis] = rest % sides[axis]
        rest = rest // sides[axis]
    return tuple(coordinates[axis] for axis in range(len(sides)))


def ravel_multi_index(
    multi_index: Sequence[ArrayLike], dims: Shape, mode: str | Sequence[str] = "raise", order: str = "C"
) -> Array:
    """The inverse of `unravel_index`. `mode` is as for `take`, and there may be one for each axis."""
    sides = checked_shape(dims)
    coordinates = together(list(multi_index))
    modes = [mode] * len(sides) if isinstance(mode, str) else mode
    if not len(coordinates) == len(modes) == len(sides) > 0:
        raise ValueError(f"ravel_multi_index takes an array of indices and a mode for each axis of {tuple(sides)}")
    if math.prod(sides) >= 1 << 63:
        raise ValueError(f"ravel_multi_index: shape {tuple(sides)} has more elements than int64 can number")
    flat: Any = 0
    for axis in reversed(_fastest_axis_first(len(sides), order)):
        flat = flat * sides[axis] + _within(coordinates[axis], sides[axis], modes[axis], "ravel_multi_index")
    return asarray(flat)


def nonzero(a: ArrayLike) -> tuple[Array, ...]:
    """For each axis, the indices of the elements that are not zero. It waits to count them."""
    values = a if type(a) is Array else asarray(a)
    return tuple(map(Array, values._t.nonzero()))


def flatnonzero(a: ArrayLike) -> Array:
    """The indices of the elements that are not zero, in the flattened array. It waits to count them."""
    values = a if type(a) is Array else asarray(a)
    return Array(values._t.flat_nonzero())


def argwhere(a: ArrayLike) -> Array:
    """A row for each element that is not zero, which has its index along each axis. It waits to count them."""
    values = asarray(a)
    if values.ndim == 0:
        return zeros((int(bool(values)), 0), dtype="int64", device=values.device)
    return stack(nonzero(values), axis=1)
