"""Other ways to arrange elements. All are views, but for `concatenate`, `stack`, and `reshape` where it must copy."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from . import _dtypes, _native, _order
from ._array import Array, ArrayLike, Axes
from ._creation import Shape, asarray, checked_shape, full, lengths
from ._dtypes import PLAIN, DTypeLike
from ._methods import stored

__all__ = [
    "array_split",
    "atleast_1d",
    "atleast_2d",
    "atleast_3d",
    "broadcast_arrays",
    "broadcast_shapes",
    "broadcast_to",
    "concat",
    "concatenate",
    "dsplit",
    "expand_dims",
    "flip",
    "fliplr",
    "flipud",
    "hsplit",
    "matrix_transpose",
    "moveaxis",
    "ndim",
    "permute_dims",
    "ravel",
    "reshape",
    "rollaxis",
    "rot90",
    "shape",
    "size",
    "split",
    "squeeze",
    "stack",
    "swapaxes",
    "transpose",
    "unstack",
    "vsplit",
]

_WHOLE = slice(None)


def together(values: Sequence[ArrayLike]) -> list[Array]:
    """Each as an array. Data from the host goes to the device of the first that is one already."""
    device = next((value._t.device for value in values if isinstance(value, Array)), None)

    def converted(value: ArrayLike) -> Array:
        # A number is filled in on the device, which needs no upload, and which a graph can hold.
        return full((), value, device=device) if type(value) in PLAIN else asarray(value, device=device)

    return [value if isinstance(value, Array) else converted(value) for value in values]


def as_array(x: ArrayLike) -> Array:
    """`asarray`, but quicker for what is an array already."""
    return x if type(x) is Array else asarray(x)


def axes_of(x: Array, axis: Axes) -> tuple[int, ...]:
    return tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)


def along(x: Array, axis: int, part: Any) -> Array:
    """x with one axis, which counts from the front, indexed by `part`."""
    return x[(slice(None),) * axis + (part,)]


def shape(a: ArrayLike) -> tuple[int, ...]:
    """The length of each axis."""
    return a.shape if isinstance(a, Array) else np.shape(a)


def ndim(a: ArrayLike) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: ArrayLike, axis: Axes = None) -> int:
    """The number of elements, or of those along some axes."""
    whole = shape(a)
    return math.prod(whole if axis is None else [whole[place] for place in normalize_axis_tuple(axis, len(whole))])


def reshape(a: ArrayLike, shape: Shape, order: str | None = "C", *, copy: bool | None = None) -> Array:
    """The same elements in `order`, which is row-major by default, with another shape. One length may be -1."""
    x = a if type(a) is Array else asarray(a)
    if order == "C" and not copy and (view := x._reshaped(shape)) is not None:
        return view
    wanted = lengths(shape)
    if order != "C":
        if order in ("K", "k"):
            raise ValueError('reshape takes the order "C", "F" or "A"')
        if _order.is_column_major(order, x):
            return reshape(x.T, wanted[::-1], copy=copy).T
    if wanted and min(wanted) < 0:
        known = -math.prod(wanted)
        if wanted.count(-1) == 1 and known > 0 and x.size % known == 0:
            wanted[wanted.index(-1)] = x.size // known
        if min(wanted) < 0:
            raise ValueError(f"cannot reshape array of size {x.size} into shape {tuple(wanted)}")
    if not copy and [n for n in wanted if n != 1] == [n for n in x.shape if n != 1]:
        # Only axes of length 1 come and go, which suits any strides.
        kept = x if 1 not in x.shape else squeeze(x)
        return kept[(*[None if length == 1 else _WHOLE for length in wanted], ...)]
    result = Array((x.copy() if copy else x)._t.reshape(checked_shape(wanted)))
    if copy is False and x.size > 0 and result._t.layout()[0] != x._t.layout()[0]:
        raise ValueError("reshape: these strides need a copy")
    return result


def ravel(a: ArrayLike, order: str | None = "C") -> Array:
    """The elements along one axis. It is a view if their strides allow."""
    x = as_array(a)
    return reshape(x if order == "C" else permute_dims(x, _order.axes_in(order, x, x.ndim)), -1)


def transpose(a: ArrayLike, axes: Sequence[int] | None = None) -> Array:
    """The view whose axis i is axes[i] of `a`. By default the axes are reversed."""
    x = as_array(a)
    return Array(x._t.permute(tuple(range(x.ndim))[::-1] if axes is None else lengths(axes)))


permute_dims = transpose


def moveaxis(a: ArrayLike, source: int | Sequence[int], destination: int | Sequence[int]) -> Array:
    """The view with these axes in new places, and the others in their order."""
    x = as_array(a)
    moved = normalize_axis_tuple(lengths(source), x.ndim)
    places = normalize_axis_tuple(lengths(destination), x.ndim)
    if len(moved) != len(places):
        raise ValueError(f"moveaxis: {len(moved)} axes cannot go to {len(places)} places")
    order = [axis for axis in range(x.ndim) if axis not in moved]
    for place, axis in sorted(zip(places, moved, strict=True)):
        order.insert(place, axis)
    return permute_dims(x, order)


def rollaxis(a: ArrayLike, axis: int, start: int = 0) -> Array:
    """The view with an axis moved to just before the one that is now at `start`."""
    x = as_array(a)
    moved = normalize_axis_index(axis, x.ndim)
    place = start if start == x.ndim else normalize_axis_index(start, x.ndim)
    return moveaxis(x, moved, place - (moved < place))


def swapaxes(a: ArrayLike, axis1: int, axis2: int) -> Array:
    """The view with two axes swapped."""
    x = as_array(a)
    order = list(range(x.ndim))
    first, second = (normalize_axis_index(axis, x.ndim) for axis in (axis1, axis2))
    order[first], order[second] = second, first
    return permute_dims(x, order)


def matrix_transpose(x: ArrayLike, /) -> Array:
    """The view with the last two axes swapped."""
    return swapaxes(x, -2, -1)


def expand_dims(a: ArrayLike, axis: int | tuple[int, ...] = 0) -> Array:
    """The view with new axes of length 1 at these places."""
    x = as_array(a)
    tensor = x._t
    for place in sorted(normalize_axis_tuple(axis, x.ndim + len(lengths(axis)))):
        tensor = tensor.insert_axis(place)
    return Array(tensor)


def squeeze(a: ArrayLike, axis: Axes = None) -> Array:
    """The view without these axes of length 1, or without all such."""
    x = as_array(a)
    key: list[int | slice] = [_WHOLE] * x.ndim
    for place in axes_of(x, axis):
        if x.shape[place] == 1:
            key[place] = 0
        elif axis is not None:
            raise ValueError(f"cannot squeeze out axis {place} of shape {x.shape}")
    # With the ellipsis even a single element is a view.
    return x[(*key, ...)]


def _each(keys: Sequence[Any], arrays: Sequence[ArrayLike]) -> Any:
    """Indexes each array with the key for its number of axes, if there is one. One result comes without a tuple."""
    views = tuple(x[keys[x.ndim]] if x.ndim < len(keys) else x for x in together(arrays))
    return views[0] if len(views) == 1 else views


def atleast_1d(*arys: ArrayLike) -> Any:
    """Each array, with an axis if it has none."""
    return _each([None], arys)


def atleast_2d(*arys: ArrayLike) -> Any:
    """Each array, with axes of length 1 in front until it has two."""
    return _each([(None, None), None], arys)


def atleast_3d(*arys: ArrayLike) -> Any:
    """Each array with three axes or more. Shape (n,) becomes (1, n, 1), and (m, n) becomes (m, n, 1)."""
    return _each([(None, None, None), (None, ..., None), (..., None)], arys)


def flip(m: ArrayLike, axis: Axes = None) -> Array:
    """The view with these axes, or all, in reverse."""
    x = as_array(m)
    flipped = axes_of(x, axis)
    return x[(*(slice(None, None, -1 if place in flipped else 1) for place in range(x.ndim)), ...)]


def flipud(m: ArrayLike) -> Array:
    """The view with the rows in reverse order."""
    return flip(m, 0)


def fliplr(m: ArrayLike) -> Array:
    """The view with the columns in reverse order."""
    return flip(m, 1)


def rot90(m: ArrayLike, k: int = 1, axes: Sequence[int] = (0, 1)) -> Array:
    """The view that is turned by `k` right angles, from the first of two axes towards the second."""
    x = as_array(m)
    plane = axes_of(x, tuple(axes))
    if len(plane) != 2:
        raise ValueError(f"rot90 turns in the plane of two axes, not of {len(plane)}")
    first, second = plane
    turns = k % 4
    flipped = flip(x, [(), (second,), plane, (first,)][turns])
    return swapaxes(flipped, first, second) if turns % 2 else flipped


def broadcast_to(array: ArrayLike, shape: Shape, subok: bool = False) -> Array:
    """The view that repeats the elements to fill `shape`. It cannot be written to."""
    return Array(as_array(array)._t.broadcast_to(checked_shape(shape)))


def broadcast_shapes(*args: Shape) -> tuple[int, ...]:
    """The shape that arrays of these shapes broadcast to."""
    return np.broadcast_shapes(*args)


def broadcast_arrays(*args: ArrayLike, subok: bool = False) -> list[Array]:
    """Views of all in one shape."""
    converted = together(args)
    shape = broadcast_shapes(*(x.shape for x in converted))
    return [broadcast_to(x, shape) for x in converted]


def unstack(x: ArrayLike, /, *, axis: int = 0) -> tuple[Array, ...]:
    """A view for each index of an axis."""
    moved = moveaxis(x, axis, 0)
    return tuple(moved[index, ...] for index in range(len(moved)))


def array_split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """Views of the pieces between some indices of an axis, or of a number of pieces whose lengths differ by at most 1."""
    x = as_array(ary)
    axis = normalize_axis_index(axis, x.ndim)
    if ndim(indices_or_sections) > 0:
        cuts = indices_or_sections.tolist() if isinstance(indices_or_sections, Array) else indices_or_sections
        bounds = [0, *cuts, x.shape[axis]]
    else:
        pieces = int(indices_or_sections)
        if pieces < 1:
            raise ValueError(f"an array cannot be split into {pieces} pieces")
        shortest, longer = divmod(x.shape[axis], pieces)
        bounds = [piece * shortest + min(piece, longer) for piece in range(pieces + 1)]
    return [along(x, axis, slice(start, stop)) for start, stop in itertools.pairwise(bounds)]


def split(ary: ArrayLike, indices_or_sections: ArrayLike, axis: int = 0) -> list[Array]:
    """As `array_split`, but a number of pieces must divide the length."""
    pieces = array_split(ary, indices_or_sections, axis)
    if ndim(indices_or_sections) == 0 and pieces[0].shape != pieces[-1].shape:
        raise ValueError(f"split: a length of {size(ary, axis)} does not divide into {len(pieces)} equal pieces")
    return pieces


def vsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` between the rows."""
    if ndim(ary) < 2:
        raise ValueError(f"vsplit takes two axes or more, not shape {shape(ary)}")
    return split(ary, indices_or_sections, 0)


def hsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` between the columns, or between the elements of a vector."""
    return split(ary, indices_or_sections, 1 if ndim(ary) > 1 else 0)


def dsplit(ary: ArrayLike, indices_or_sections: ArrayLike) -> list[Array]:
    """`split` along the third axis."""
    return split(ary, indices_or_sections, 2)


def _joined(
    join: Callable[[Sequence[ArrayLike], int], Array],
    arrays: Sequence[ArrayLike],
    axis: int,
    out: Array | None,
    dtype: DTypeLike,
    casting: Any,
) -> Array:
    if out is None and dtype is None and casting == "same_kind":
        return join(arrays, axis)
    if out is not None and dtype is not None:
        raise TypeError("only one of `out` and `dtype` can be given")
    parts = together(arrays)
    if dtype is None:
        dtype = _dtypes.result_type(*parts) if out is None else out.dtype
    return stored(join([part.astype(dtype, casting=casting, copy=False) for part in parts], axis), out)


def concatenate(
    arrays: Sequence[ArrayLike],
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
) -> Array:
    """The arrays one after another along an axis or, without one, flattened."""
    parts = [x.ravel() for x in together(arrays)] if axis is None else arrays
    return _joined(_native.concatenate, parts, axis or 0, out, dtype, casting)


concat = concatenate


def stack(
    arrays: Sequence[ArrayLike],
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
    casting: Any = "same_kind",
) -> Array:
    """The arrays, which have one shape, along a new axis."""
    return _joined(_native.stack, arrays, axis, out, dtype, casting)
