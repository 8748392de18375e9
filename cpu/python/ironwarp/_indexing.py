"""x[key] and x[key] = value, by NumPy's rules."""

from __future__ import annotations

import math
import operator
from typing import Any

import numpy as np

from ._array import Array, ArrayLike, operands
from ._creation import asarray
from ._reductions import nonzero
from ._shapes import broadcast_arrays, broadcast_to, moveaxis, take


def _part(part: Any, x: Array) -> Any:
    """None, an ellipsis, a slice, an int, or an array of integers or bools."""
    if part is None or part is ... or isinstance(part, slice):
        return part
    if isinstance(part, Array | np.ndarray | list | tuple | range | bool | np.bool_):
        if not isinstance(part, Array):
            host = np.asarray(part)
            part = host.astype("int64") if host.dtype.kind in "iu" or host.size == 0 and host.dtype != bool else host
        if part.dtype.kind in "biu":
            return asarray(part, device=x.device)
    elif hasattr(part, "__index__"):
        return operator.index(part)
    raise IndexError("only integers, slices, an ellipsis, None, and arrays of integers or bools are valid indices")


def _is_mask(part: Any) -> bool:
    return isinstance(part, Array) and part.dtype.kind == "b"


def _parts(x: Array, key: Any) -> list[Any]:
    return [_part(part, x) for part in (key if isinstance(key, tuple) else (key,))]


def _resolve(x: Array, parts: list[Any]) -> tuple[Array, dict[int, Array], bool]:
    """The view that the plain parts give, the indices for some of its axes, and whether those stood side by side."""
    used = sum(part.ndim if _is_mask(part) else part is not None and part is not ... for part in parts)
    if sum(part is ... for part in parts) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if used > x.ndim:
        raise IndexError(f"too many indices for array: array is {x.ndim}-dimensional, but {used} were indexed")
    has_arrays = any(isinstance(part, Array) for part in parts)
    tensor, axis, indices = x._t, 0, {}
    for part in parts:
        if part is ...:
            axis += x.ndim - used
        elif part is None:
            tensor, axis = tensor.along("insert_axis", axis), axis + 1
        elif isinstance(part, slice):
            steps = range(*part.indices(tensor.shape[axis]))
            low, high = (min(steps[0], steps[-1]), max(steps[0], steps[-1]) + 1) if steps else (0, 0)
            tensor, axis = tensor.slice(axis, low, high, steps.step if len(steps) > 1 else 1), axis + 1
        elif isinstance(part, int):
            if not -tensor.shape[axis] <= part < tensor.shape[axis]:
                raise IndexError(f"index {part} is out of bounds for an axis with size {tensor.shape[axis]}")
            if has_arrays:
                indices[axis], axis = asarray(part, device=x.device), axis + 1
            else:
                tensor = tensor.select(axis, part % tensor.shape[axis])
        elif _is_mask(part):
            if part.ndim == 0:
                tensor, part = tensor.along("insert_axis", axis), part[None]
            if part.shape != tensor.shape[axis : axis + part.ndim]:
                raise IndexError(f"a boolean index of shape {part.shape} does not match its axes of shape {x.shape}")
            indices.update(enumerate(nonzero(part), axis))
            axis += part.ndim
        else:
            indices[axis], axis = part, axis + 1
    places = [place for place, part in enumerate(parts) if isinstance(part, Array | int)]
    return Array(tensor), indices, bool(places) and places[-1] - places[0] + 1 == len(places)


def _flat(view: Array, indices: dict[int, Array]) -> Array:
    """The positions in the indexed axes, taken as one in row-major order."""
    try:
        columns = broadcast_arrays(*indices.values())
    except ValueError as error:
        raise IndexError(f"the index arrays do not broadcast: {error}") from None
    flat = columns[0].astype("int64") * 0
    for axis, column in zip(indices, columns, strict=True):
        length, wide = view.shape[axis], column.astype("int64", copy=False)
        for end in (int(wide.min()), int(wide.max())) if wide.size else ():
            if not -length <= end < length:
                raise IndexError(f"index {end} is out of bounds for an axis with size {length}")
        flat = flat * length + wide % length
    return flat


def get(x: Array, key: Any) -> Array:
    view, indices, adjacent = _resolve(x, _parts(x, key))
    if not indices:
        return view
    axes = tuple(indices)
    if len(axes) == 1:
        return take(view, indices[axes[0]], axis=axes[0])
    flat, front = _flat(view, indices), moveaxis(view, axes, tuple(range(len(axes))))
    taken = take(front.reshape(math.prod(front.shape[: len(axes)]), *front.shape[len(axes) :]), flat, axis=0)
    return moveaxis(taken, tuple(range(flat.ndim)), tuple(range(axes[0], axes[0] + flat.ndim))) if adjacent else taken


def _fitted(value: ArrayLike, x: Array, ndim: int) -> ArrayLike:
    """The value without the leading axes of length 1 that it has too many."""
    if type(value) in (bool, int, float):
        return value
    array = value if isinstance(value, Array) else asarray(value, dtype=x.dtype, device=x.device)
    while array.ndim > ndim and array.shape[0] == 1:
        array = array[0]
    return array if array.device == x.device else array.to_device(x.device)


def put(x: Array, key: Any, value: ArrayLike) -> None:
    parts = _parts(x, key)
    if len(parts) == 1 and _is_mask(mask := parts[0]) and mask.shape == x.shape and np.ndim(value) == 0:
        return x._t.assign_where(mask._t, operands(x, _fitted(value, x, 0))[1])
    view, indices, adjacent = _resolve(x, parts)
    if not indices:
        return view._t.assign(operands(x, _fitted(value, x, view.ndim))[1])

    # The library has no scatter. So the host finds which value each place gets, the last if several, and all are gathered.
    axes, flat = tuple(indices), _flat(view, indices)
    front, at = moveaxis(view, axes, tuple(range(len(axes)))), axes[0] if adjacent else 0
    indexed, rest = front.shape[: len(axes)], front.shape[len(axes) :]
    shape = rest[:at] + flat.shape + rest[at:]
    values = broadcast_to(asarray(_fitted(value, x, len(shape)), dtype=x.dtype, device=x.device), shape)
    if values.size > 0:
        values = moveaxis(values, tuple(range(at, at + flat.ndim)), tuple(range(flat.ndim))).reshape(flat.size, *rest)
        sources = np.full(indexed, -1)
        sources.ravel()[flat.numpy().ravel()] = np.arange(flat.size)
        chosen = asarray(sources, device=x.device)
        front._t.assign_where((chosen >= 0).reshape(indexed + (1,) * len(rest))._t, take(values, chosen, axis=0)._t)
    return None
