"""New arrays: from the host, or with one value everywhere. Without a device they go to the default one."""

from __future__ import annotations

import operator
import warnings
from collections.abc import Iterable, Sequence
from types import GenericAlias
from typing import Any, TypeAlias

import numpy as np

from . import _dtypes, _interchange, _native, _order
from ._array import Array, ArrayLike
from ._device import DeviceLike, native
from ._dtypes import DType, DTypeLike

__all__ = [
    "array",
    "asanyarray",
    "asarray",
    "ascontiguousarray",
    "asfortranarray",
    "copy",
    "empty",
    "empty_like",
    "frombuffer",
    "fromiter",
    "full",
    "full_like",
    "ndarray",
    "ones",
    "ones_like",
    "zeros",
    "zeros_like",
]

Shape: TypeAlias = int | Sequence[int]


def lengths(shape: Shape) -> list[int]:
    """A shape as a list, in which -1 is still allowed."""
    if type(shape) is int:
        return [shape]
    several: Any = shape if type(shape) is tuple or np.iterable(shape) else [shape]
    return list(map(operator.index, several))


def checked_shape(shape: Shape) -> list[int]:
    checked = lengths(shape)
    if checked and (min(checked) < 0 or max(checked) >= 1 << 63):
        raise ValueError(f"the lengths of shape {tuple(checked)} must be from 0 to 2**63 - 1")
    return checked


def _upload(host: np.ndarray[Any, Any], device: DeviceLike) -> Array:
    dtype = _dtypes.code(host.dtype)
    if host.flags.f_contiguous and not host.flags.c_contiguous:
        return _upload(host.T, device).T
    dense = np.asarray(host, host.dtype if host.dtype.isnative else host.dtype.newbyteorder(), order="C")
    return Array(_native.Tensor.upload(dense.ctypes.data, dense.shape, dtype, native(device)))


def _on_host(obj: ArrayLike, dtype: DTypeLike) -> np.ndarray[Any, Any]:
    """`obj` as a NumPy array. One that has a real dtype of ironwarp's keeps it, and is left for the device to cast."""
    is_typed = isinstance(obj, np.ndarray) and obj.dtype.kind != "c" and _dtypes.find(obj.dtype) is not None
    if dtype is None:
        return np.asarray(obj)
    if is_typed:
        _warn_unless_held(obj, _dtypes.ALL[_dtypes.code(dtype)])
        return np.asarray(obj)
    return np.asarray(obj, np.float64 if _dtypes.bfloat16 == dtype else dtype)


def _warn_unless_held(host: np.ndarray[Any, Any], dtype: DType) -> None:
    if host.dtype.kind != "f" or dtype.kind not in "iu" or host.size == 0:
        return
    limits = _dtypes.iinfo(dtype)
    if not limits.min - 1 < float(host.min()) <= float(host.max()) < limits.max + 1:
        message = (
            f"invalid value encountered in cast: a float that {dtype} does not hold gives its nearest end, and NaN 0"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=4)


def for_storing(value: ArrayLike, dtype: DType) -> ArrayLike:
    """A float that is to be stored as an integer becomes Python's integer, whose range the library checks.

    As in NumPy, a NaN raises ValueError and an infinity OverflowError, and its own integers wrap only into an unsigned dtype.
    """
    is_checked = isinstance(value, float | np.floating) or isinstance(value, np.integer) and dtype.kind == "i"
    return int(value) if is_checked and dtype.kind in "iu" else value


def _first_array(obj: ArrayLike) -> Array | None:
    """The first of ironwarp's arrays in nested lists and tuples."""
    if isinstance(obj, Array):
        return obj
    if not isinstance(obj, list | tuple) or {Array, list, tuple}.isdisjoint(map(type, obj)):
        return None
    return next((found for found in map(_first_array, obj) if found is not None), None)


def asarray(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike = None,
    copy: bool | None = None,
) -> Array:
    """An array with the values of `a`.

    Data on the host is copied, however it is laid out. An array of ironwarp's, or another library's on a GPU, is shared
    unless `copy`, the dtype, the order or the device needs a copy. With `copy=False` that is an error. A list of arrays is
    stacked on their device.
    """
    if type(a) is Array and dtype is None and order is None and device is None and not copy:
        return a
    source = a if isinstance(a, Array) else _interchange.from_gpu_library(a, copy)
    if source is None:
        if copy is False:
            raise ValueError("data on the host must be copied; `from_dlpack` shares it with the CPU device")
        if isinstance(a, np.ma.MaskedArray):
            raise TypeError("a masked array would lose its mask; pass `filled(...)`")
        inner = _first_array(a)
        if inner is None:
            source = _upload(_on_host(a, dtype), device)
        else:
            source = _native.stack([asarray(item, dtype, device=device or inner.device) for item in a], 0)
        # That was the copy.
        copy = None
    moves = device is not None and native(device).label != source._t.device
    casts = dtype is not None and _dtypes.code(dtype) != source._t.dtype
    if copy is False and (moves or casts):
        raise ValueError("another dtype or device needs a copy")
    result = source.to_device(device) if moves else source
    if casts:
        result = result.astype(dtype)
    must_copy = bool(copy) and result is source
    if order is None or order in ("K", "k", "A", "a") and not must_copy:
        return result.copy() if must_copy else result
    arranged = _order.laid_out(result, order, source, copy=must_copy)
    if copy is False and arranged is not result:
        raise ValueError("another order needs a copy")
    return arranged


asanyarray = asarray


def array(
    object: ArrayLike,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = None,
    subok: bool = False,
    ndmin: int = 0,
    device: DeviceLike = None,
) -> Array:
    """As `asarray`, but a copy by default. Axes of length 1 are put in front until there are `ndmin`."""
    result = asarray(object, dtype, order, device=device, copy=copy)
    return result if result.ndim >= ndmin else result[(None,) * (ndmin - result.ndim)]


def ascontiguousarray(a: ArrayLike, dtype: DTypeLike = None) -> Array:
    """The array itself if it is row-major and has an axis, and otherwise such a copy."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: ArrayLike, dtype: DTypeLike = None) -> Array:
    """The array itself if it is column-major and has an axis, and otherwise such a copy."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def copy(a: ArrayLike, order: str | None = None, subok: bool = False) -> Array:
    """A copy, which is row-major unless `order` says otherwise."""
    return asarray(a, order=order, copy=True)


def fromiter(iter: Iterable[Any], dtype: DTypeLike, count: int = -1, *, device: DeviceLike = None) -> Array:
    """A vector of the numbers that an iterable gives, or of its first `count`."""
    return asarray(np.fromiter(iter, dtype, count), device=device)


def frombuffer(
    buffer: Any, dtype: DTypeLike = float, count: int = -1, offset: int = 0, *, device: DeviceLike = None
) -> Array:
    """A vector with a copy of a buffer's elements, from the byte `offset` on."""
    return asarray(np.frombuffer(buffer, dtype, count, offset), device=device)


def _filled(shape: Shape, value: _native.Operand, dtype: _native.DType, order: str | None, device: DeviceLike) -> Array:
    if order is None or order in ("C", "c"):
        return Array(_native.full(checked_shape(shape), value, dtype, native(device)))
    if order not in ("F", "f"):
        raise ValueError(f'the order of a new array must be "C" or "F", not {order!r}')
    if isinstance(value, _native.Tensor):
        return _filled(shape, value, dtype, "C", device).copy("F")
    return _filled(lengths(shape)[::-1], value, dtype, "C", device).T


def full(
    shape: Shape, fill_value: ArrayLike, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None
) -> Array:
    """An array with this value everywhere."""
    if dtype is not None:
        fill_value = for_storing(fill_value, _dtypes.ALL[_dtypes.code(dtype)])
    if type(fill_value) in (bool, float, complex) or type(fill_value) is int and abs(fill_value) < 1 << 63:
        return _filled(shape, fill_value, _dtypes.code(dtype, type(fill_value)), order, device)
    source = asarray(fill_value, dtype, device=device)
    return _filled(shape, source._t, source._t.dtype, order, source.device)


def zeros(shape: Shape, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None) -> Array:
    """An array of zeros, in float64 by default."""
    return _filled(shape, False, _dtypes.code(dtype), order, device)


def ones(shape: Shape, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None) -> Array:
    """An array of ones, in float64 by default."""
    return _filled(shape, True, _dtypes.code(dtype), order, device)


def empty(shape: Shape, dtype: DTypeLike = None, order: str | None = "C", *, device: DeviceLike = None) -> Array:
    """An array whose values are not to be relied on."""
    return _filled(shape, False, _dtypes.code(dtype), order, device)


def full_like(
    a: ArrayLike,
    fill_value: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `full`, by default with the shape, the dtype and the device of `a`. It is row-major unless `order` says otherwise."""
    like = a if isinstance(a, Array) else asarray(a, device=device)
    wanted = like.shape if shape is None else shape
    result = full(wanted, fill_value, like.dtype if dtype is None else dtype, device=device or like._t.device)
    return result if order is None else _order.laid_out(result, order, like)


def zeros_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `full_like`, with zeros."""
    return full_like(a, False, dtype, order, shape=shape, device=device)


def ones_like(
    a: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `full_like`, with ones."""
    return full_like(a, True, dtype, order, shape=shape, device=device)


def empty_like(
    prototype: ArrayLike,
    dtype: DTypeLike = None,
    order: str | None = None,
    subok: bool = True,
    shape: Shape | None = None,
    *,
    device: DeviceLike = None,
) -> Array:
    """As `full_like`, with values that are not to be relied on."""
    return full_like(prototype, False, dtype, order, shape=shape, device=device)


class _StandsForArray(type):
    def __instancecheck__(cls, value: object) -> bool:
        return isinstance(value, Array)

    def __subclasscheck__(cls, kind: type) -> bool:
        return kind is cls or issubclass(kind, Array)


class _ndarray(metaclass=_StandsForArray):
    """NumPy's name for `Array`, for `isinstance` and annotations. `ndarray(shape, dtype)` is `empty(shape, dtype)`."""

    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    def __new__(cls, shape: Shape, dtype: DTypeLike = None, *, order: str | None = "C") -> Any:
        return empty(shape, dtype, order)


ndarray = _ndarray
