"""Evenly spaced numbers, and the grids that are made of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import _dtypes, _native
from ._array import Array, ArrayLike
from ._creation import Shape, asarray, checked_shape, empty
from ._device import DeviceLike, native
from ._dtypes import PLAIN, DTypeLike
from ._shapes import broadcast_arrays, moveaxis, together
from ._ufuncs import floor, log10, sign

__all__ = [
    "arange",
    "fromfunction",
    "geomspace",
    "indices",
    "ix_",
    "linspace",
    "logspace",
    "meshgrid",
    "mgrid",
    "ogrid",
]


def _number(value: Any) -> Any:
    """An array without axes stands for its element."""
    return value.item() if isinstance(value, Array | np.ndarray) and value.ndim == 0 else value


def arange(
    start: Any = None, stop: Any = None, step: Any = 1, dtype: DTypeLike = None, *, device: DeviceLike = None
) -> Array:
    """start, start + step... up to `stop`, without it. One number is the stop."""
    if start is None and stop is None:
        raise TypeError("arange needs a stop")
    if stop is None:
        start, stop = 0, start
    start = 0 if start is None else _number(start)
    stop = _number(stop)
    step = 1 if step is None else _number(step)
    if step == 0:
        raise ZeroDivisionError("arange: the step is zero")
    whole = all(isinstance(number, int | np.integer) for number in (start, stop, step))
    wanted = _dtypes.code(dtype, int if whole else float)
    if whole and max(abs(int(start)), abs(int(stop)), abs(int(step))) > 1 << 52:
        return _large_integers(range(start, stop, step), _dtypes.ALL[wanted], device)
    return Array(_native.arange(start, stop, step, wanted, native(device)))


def _large_integers(numbers: range, dtype: _dtypes.DType, device: DeviceLike) -> Array:
    """The library takes floats, which would round these."""
    step = numbers.step
    if dtype.kind in "fc" and max(abs(numbers.start), abs(numbers.stop)) >= 1 << 63:
        return (arange(len(numbers), device=device) * float(step) + float(numbers.start)).astype(dtype, copy=False)
    working = _dtypes.uint64 if dtype == _dtypes.uint64 else _dtypes.int64
    # A step that the dtype does not hold is one that wraps.
    lowest: int = _dtypes.iinfo(working).min
    wrapped = (step - lowest) % (1 << 64) + lowest
    return (arange(len(numbers), dtype=working, device=device) * wrapped + numbers.start).astype(dtype, copy=False)


def _spaced_numbers(start: Any, stop: Any, count: int, dtype: DTypeLike, device: DeviceLike) -> Array:
    if not any(isinstance(end, complex | np.complexfloating) for end in (start, stop)):
        return Array(_native.linspace(start, stop, count, _dtypes.code(dtype), native(device)))
    real = _spaced_numbers(start.real, stop.real, count, None, device)
    imaginary = _spaced_numbers(start.imag, stop.imag, count, None, device)
    return asarray(_native.UFUNCS["complex"](real, imaginary), dtype)


def _ends(start: ArrayLike, stop: ArrayLike, device: DeviceLike) -> list[Array]:
    """Both as floats of one dtype and shape."""
    arrays = together([start, stop]) if device is None else [asarray(end, device=device) for end in (start, stop)]
    typed = [end if type(end) in PLAIN else array for end, array in zip((start, stop), arrays, strict=True)]
    dtype = _dtypes.result_type(*typed, 0.0)
    return broadcast_arrays(*(array.astype(dtype, copy=False) for array in arrays))


def _spaced_arrays(first: Array, last: Array, count: int, dtype: DTypeLike) -> Array:
    positions = _along(arange(count, dtype=first.real.dtype, device=first.device), 0, first.ndim + 1)
    values = positions * ((last - first) / max(count - 1, 1)) + first
    if count > 1:
        values[-1] = last
    if dtype is None:
        return values
    return (floor(values) if _dtypes.isdtype(dtype, "integral") else values).astype(dtype, copy=False)


def linspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Any:
    """`num` evenly spaced values from `start` to `stop`, and with `retstep` their distance too.

    If the ends are arrays, the values lie along a new `axis`.
    """
    count = checked_shape([num])[0] + (not endpoint)
    if all(np.ndim(end) == 0 for end in (start, stop)):
        device = device or next((end.device for end in (start, stop) if isinstance(end, Array)), None)
        first = _number(start)
        last = _number(stop)
        values = _spaced_numbers(first, last, count, dtype, device)
    else:
        first, last = _ends(start, stop, device)
        values = _spaced_arrays(first, last, count, dtype)
    if not endpoint:
        values = values[:num]
    if axis != 0:
        values = moveaxis(values, 0, axis)
    if not retstep:
        return values
    return values, (last - first) / (count - 1) if count > 1 else math.nan


def logspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    base: ArrayLike = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`base` to the powers that `linspace` gives."""
    if np.ndim(base) > 0:
        start, stop, base = broadcast_arrays(start, stop, base)
    powers = base ** linspace(start, stop, num, endpoint, device=device)
    return asarray(moveaxis(powers, 0, axis), dtype)


def geomspace(
    start: ArrayLike,
    stop: ArrayLike,
    num: int = 50,
    endpoint: bool = True,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike = None,
) -> Array:
    """`num` values from `start` to `stop`, each the same multiple of the one before. It waits to check that no end is 0."""
    first, last = _ends(start, stop, device)
    if ((first == 0) | (last == 0)).any():
        raise ValueError("geomspace: a geometric sequence cannot include zero")
    wide = _dtypes.result_type(first, _dtypes.float64, *([] if dtype is None else [dtype]))
    first = first.astype(wide, copy=False)
    direction = sign(first)
    values = logspace(log10(first / direction), log10(last / direction), num, endpoint) * direction
    values[:1] = first
    if endpoint and num > 1:
        values[-1] = last
    return asarray(moveaxis(values, 0, axis), dtype)


def _along(vector: Array, axis: int, ndim: int) -> Array:
    """The view with `ndim` axes, in which the vector lies along `axis`."""
    return vector[(None,) * axis + (slice(None),) + (None,) * (ndim - axis - 1)]


def _open_grid(vectors: Sequence[Array]) -> tuple[Array, ...]:
    return tuple(_along(vector, axis, len(vectors)) for axis, vector in enumerate(vectors))


def _dense_grid(vectors: Sequence[Array], dtype: DTypeLike, device: DeviceLike) -> Array:
    grid = empty((len(vectors), *map(len, vectors)), dtype, device=device)
    for axis, coordinates in enumerate(_open_grid(vectors)):
        grid[axis] = coordinates
    return grid


def meshgrid(*xi: ArrayLike, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[Array, ...]:
    """For each vector, its element at every point of their grid. With "xy" the first two axes are swapped.

    With `sparse` the other axes keep a length of 1, and broadcast.
    """
    if indexing not in ("xy", "ij"):
        raise ValueError(f'meshgrid: `indexing` is {indexing!r}, and must be "xy" or "ij"')
    grids: Sequence[Array] = _open_grid([vector.ravel() for vector in together(xi)])
    if indexing == "xy" and len(grids) > 1:
        grids = [grid.swapaxes(0, 1) for grid in grids]
    if not sparse:
        grids = broadcast_arrays(*grids)
    return tuple(grid.copy() if copy else grid for grid in grids)


def indices(dimensions: Shape, dtype: DTypeLike = int, sparse: bool = False, *, device: DeviceLike = None) -> Any:
    """For each axis of a shape, every element's index along it. They are stacked or, with `sparse`, left to broadcast."""
    vectors = [arange(length, dtype=dtype, device=device) for length in checked_shape(dimensions)]
    return _open_grid(vectors) if sparse else _dense_grid(vectors, dtype, device)


def fromfunction(
    function: Callable[..., Any], shape: Shape, *, dtype: DTypeLike = float, device: DeviceLike = None, **kwargs: Any
) -> Any:
    """What `function` returns for the `indices` of a shape, with one array for each axis."""
    return function(*indices(shape, dtype, device=device), **kwargs)


def ix_(*args: ArrayLike) -> tuple[Array, ...]:
    """The key that picks every combination of these vectors' indices. A vector of bools stands for its true places."""
    vectors = together(args)
    for place, vector in enumerate(vectors):
        if vector.ndim != 1:
            raise ValueError(f"ix_ takes vectors, and argument {place} has shape {vector.shape}")
        if vector.dtype.kind == "b":
            vectors[place] = vector.nonzero()[0]
        elif vector.size == 0:
            vectors[place] = vector.astype(_dtypes.int64)
    return _open_grid(vectors)


def sliced_range(key: slice, dtype: DTypeLike = None, device: DeviceLike = None) -> Array:
    """The numbers that a slice stands for in `mgrid`. An imaginary step is their count, and then they include the stop."""
    start = 0 if key.start is None else key.start
    if isinstance(key.step, complex | np.complexfloating):
        spaced: Array = linspace(start, key.stop, int(abs(complex(key.step))), dtype=dtype, device=device)
        return spaced
    return arange(start, key.stop, key.step, dtype, device=device)


class _Grid:
    """Indexed with slices, it gives the coordinates of their grid. An imaginary step is a number of points, ends included."""

    __slots__ = ("_is_sparse",)

    def __init__(self, *, is_sparse: bool) -> None:
        self._is_sparse = is_sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        slices = key if isinstance(key, tuple) else (key,)
        if not all(isinstance(part, slice) for part in slices):
            raise TypeError(f"a grid is indexed with slices, not with {key!r}")
        if isinstance(key, slice):
            return sliced_range(key)
        numbers = [_number(number) for part in key for number in (part.start, part.stop, part.step)]
        dtype = int if all(isinstance(number, int | np.integer | None) for number in numbers) else float
        vectors = [sliced_range(part, dtype) for part in key]
        return _open_grid(vectors) if self._is_sparse else _dense_grid(vectors, dtype, None)


mgrid = _Grid(is_sparse=False)
ogrid = _Grid(is_sparse=True)
