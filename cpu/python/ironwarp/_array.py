"""The array class. Its arithmetic and indexing are native, and its other methods hand on to the package's functions."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from types import ModuleType
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

import ironwarp as iw

from . import _dtypes, _methods, _native, _order, _reductions
from ._attributes import Flags, Flat
from ._device import Device, DeviceLike, native
from ._dtypes import PLAIN, DType, DTypeLike

Axes: TypeAlias = int | tuple[int, ...] | None
#: An array, a NumPy array, a number or a nested sequence.
ArrayLike: TypeAlias = Any

_T = TypeVar("_T")
#: What an operator takes besides an array.
FOREIGN = (np.ndarray, np.generic, float, int, complex, list, tuple, range)


def operand(value: ArrayLike, device: DeviceLike, beside: DType) -> _native.Operand:
    """What the library takes for a value that meets an array of the dtype `beside`. Data from the host goes to `device`."""
    if isinstance(value, Array):
        return value._t
    if type(value) is int and abs(value) >= 1 << 63 and beside.kind in "fc":
        return float(value)
    if type(value) in PLAIN:
        number: complex = value
        return number
    if isinstance(value, np.generic | np.ndarray) and value.ndim == 0:
        dtype = _dtypes.code(value.dtype)
        return value.item(), dtype
    return iw.asarray(value, device=device)._t


def operands(*values: ArrayLike) -> list[_native.Operand]:
    """What the library takes for each. Data from the host goes to the device of the first array."""
    first = next((value for value in values if isinstance(value, Array)), None)
    if first is None:
        index = next((index for index, value in enumerate(values) if type(value) not in PLAIN), 0)
        return operands(*values[:index], iw.asarray(values[index]), *values[index + 1 :])
    device = first._t.device
    dtype = first.dtype
    return [operand(value, device, dtype) for value in values]


def _merged(subclass: type[_T]) -> type[_T]:
    """The base class, with the methods of `subclass`. An instance of a subclass takes longer to make and to drop."""
    for name, value in vars(subclass).items():
        if name not in ("__dict__", "__weakref__"):
            setattr(subclass.__bases__[0], name, value)
    return subclass.__bases__[0]


@_merged
class Array(_native.Array):
    """An array on a device, with NumPy's semantics. `asarray` and the creation functions make one.

    Elementwise work is put off and fused, and on a GPU the caller goes on while work runs. Reading a value waits for it.
    """

    __array_priority__ = 100.0

    @property
    def itemsize(self) -> int:
        """The bytes of an element."""
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        """The bytes of all elements."""
        return self.size * self.itemsize

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one index to the next, along each axis."""
        return tuple(stride * self.itemsize for stride in self._t.layout()[1])

    @property
    def flags(self) -> Flags:
        """Whether the elements are consecutive in row-major or in column-major order, and can be written to."""
        return Flags(_order.is_dense(self), _order.is_dense(self.T), not _order.is_broadcast(self))

    @property
    def flat(self) -> Flat:
        """The elements as a vector's, to be read or written by their positions in row-major order."""
        return Flat(self)

    @property
    def device(self) -> Device:
        """Where the elements are."""
        return Device(self._t.device)

    @property
    def mT(self) -> Array:
        """The view with the last two axes swapped."""
        return iw.matrix_transpose(self)

    @property
    def real(self) -> Array:
        """The real parts, as a view."""
        return iw.real(self)

    @real.setter
    def real(self, value: ArrayLike) -> None:
        iw.real(self)[...] = value

    @property
    def imag(self) -> Array:
        """The imaginary parts, as a view. Real numbers give a broadcast zero."""
        return iw.imag(self)

    @imag.setter
    def imag(self, value: ArrayLike) -> None:
        if self.dtype.kind != "c":
            raise TypeError(f"an array of {self.dtype} has no imaginary part to set")
        iw.imag(self)[...] = value

    def conj(self) -> Array:
        """The complex conjugates."""
        return iw.conj(self)

    conjugate = conj

    def nonzero(self) -> tuple[Array, ...]:
        """For each axis, the indices of the elements that are not zero."""
        return iw.nonzero(self)

    def numpy(self) -> NDArray[Any]:
        """A copy on the host."""
        host = np.empty(self.shape, self.dtype.dtype if isinstance(self.dtype, _dtypes.BFloat16) else self.dtype)
        self._t.download(host.ctypes.data, host.nbytes)
        return host

    def get(self, *, order: str | None = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
        """A copy on the host, as in CuPy."""
        return iw.asnumpy(self, order=order, out=out)

    def set(self, arr: NDArray[Any]) -> None:
        """Overwrites the elements with those of a NumPy array of the same shape and dtype, as in CuPy."""
        if not isinstance(arr, np.ndarray) or arr.dtype != self.dtype:
            raise TypeError(f"set takes a NumPy array of {self.dtype}")
        if arr.shape != self.shape:
            raise ValueError(f"set takes an array of shape {self.shape}, not {arr.shape}")
        self[...] = arr

    def tobytes(self, order: Any = "C") -> bytes:
        """The bytes of the elements, on the host."""
        return self.ravel(order).numpy().tobytes()

    def tolist(self) -> Any:
        """The elements as nested lists of Python's numbers."""
        return (self.astype(iw.float32) if self.dtype is iw.bfloat16 else self).numpy().tolist()

    def to_device(self, device: DeviceLike, /, *, stream: None = None) -> Array:
        """This array if it is on `device`, and otherwise a copy there."""
        if stream is not None:
            raise ValueError("to_device takes no stream")
        return Array(self._t.to_device(native(device)))

    def copy(self, order: str | None = "C") -> Array:
        """A copy, which is row-major by default."""
        if order in ("C", None):
            return Array(self._t.copy())
        return _order.laid_out(self, order, self, copy=True)

    def astype(
        self, dtype: DTypeLike, order: str | None = "K", casting: Any = "unsafe", subok: bool = True, copy: bool = True
    ) -> Array:
        """A copy with another dtype."""
        if casting != "unsafe":
            _dtypes.check_cast(self.dtype, dtype, casting)
        result = iw.astype(self, dtype, copy=copy)
        return result if order in ("K", None) else _order.laid_out(result, order, self)

    def reshape(self, *shape: Any, order: str | None = "C", copy: bool | None = None) -> Array:
        """The same elements with another shape, one length of which may be -1."""
        return iw.reshape(self, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self, order: str | None = "C") -> Array:
        """The elements along one axis. It is a view if their strides allow."""
        return iw.ravel(self, order)

    def flatten(self, order: str | None = "C") -> Array:
        """A copy of the elements along one axis."""
        return self.transpose(_order.axes_in(order, self, self.ndim)).copy().ravel()

    def transpose(self, *axes: Any) -> Array:
        """The view with the axes in this order, or in reverse."""
        return iw.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def swapaxes(self, axis1: int, axis2: int, /) -> Array:
        """The view with two axes swapped."""
        return iw.swapaxes(self, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Array:
        """The view without these axes of length 1, or without all such."""
        return iw.squeeze(self, axis)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """The view of a diagonal, of the matrices along two axes."""
        return iw.diagonal(self, offset, axis1, axis2)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None, out: Array | None = None
    ) -> Array:
        """The sum of each `diagonal`."""
        return iw.trace(self, offset, axis1, axis2, dtype, out)

    def dot(self, b: ArrayLike, out: Array | None = None) -> Array:
        """As `ironwarp.dot`."""
        return iw.dot(self, b, out)

    def clip(self, min: ArrayLike = None, max: ArrayLike = None, out: Array | None = None) -> Array:
        """The elements, but not below `min` or above `max`."""
        return iw.clip(self, min, max, out)

    def round(self, decimals: int = 0, out: Array | None = None) -> Array:
        """The elements, rounded to a number of decimals."""
        return iw.round(self, decimals, out)

    def take(self, indices: ArrayLike, axis: int | None = None, out: Array | None = None, mode: str = "raise") -> Array:
        """As `ironwarp.take`."""
        return iw.take(self, indices, axis, out, mode)

    def put(self, indices: ArrayLike, values: ArrayLike, mode: str = "raise") -> None:
        """As `ironwarp.put`."""
        iw.put(self, indices, values, mode)

    def compress(self, condition: ArrayLike, axis: int | None = None, out: Array | None = None) -> Array:
        """As `ironwarp.compress`."""
        return iw.compress(condition, self, axis, out)

    def choose(self, choices: ArrayLike, /, *, out: Array | None = None, mode: str = "raise") -> Array:
        """As `ironwarp.choose`."""
        return iw.choose(self, choices, out, mode)

    def repeat(self, repeats: ArrayLike, axis: int | None = None) -> Array:
        """As `ironwarp.repeat`."""
        return iw.repeat(self, repeats, axis)

    def searchsorted(self, v: ArrayLike, side: str = "left", sorter: ArrayLike = None) -> Array:
        """As `ironwarp.searchsorted`."""
        return iw.searchsorted(self, v, side, sorter)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike = None, out: Array | None = None) -> Array:
        """As `ironwarp.cumprod`."""
        return iw.cumprod(self, axis, dtype, out)

    def view(self, dtype: DTypeLike = None) -> Array:
        """The view of the same bytes as `dtype`. If that has another size, the length of the last axis changes."""
        return iw._reinterpreting.view(self, dtype)

    def fill(self, value: ArrayLike) -> None:
        """Writes one value to every element."""
        if iw.ndim(value) > 0:
            raise ValueError(f"fill takes one value, not an array of shape {iw.shape(value)}")
        self[...] = value

    def sort(self, axis: int = -1, kind: Any = None, order: None = None, *, stable: bool | None = None) -> None:
        """Sorts the elements in place along an axis."""
        self[...] = iw.sort(self, operator.index(axis), kind, order)

    def partition(self, kth: ArrayLike, axis: int = -1, kind: str = "introselect", order: None = None) -> None:
        """As `ironwarp.partition`, in place."""
        self[...] = iw.partition(self, kth, operator.index(axis), kind, order)

    def argpartition(
        self, kth: ArrayLike, axis: int | None = -1, kind: str = "introselect", order: None = None
    ) -> Array:
        """As `ironwarp.argpartition`."""
        return iw.argpartition(self, kth, axis, kind, order)

    sum = _reductions.sum
    prod = _reductions.prod
    mean = _reductions.mean
    var = _reductions.var
    std = _reductions.std
    min = _reductions.min
    max = _reductions.max
    any = _reductions.any
    all = _reductions.all
    argmin = _reductions.argmin
    argmax = _reductions.argmax
    argsort = _reductions.argsort
    cumsum = _reductions.cumsum

    def __round__(self, ndigits: int | None = None) -> Array | int:
        """Without `ndigits`, an array without axes gives Python's integer, as NumPy's scalars do."""
        if ndigits is None and not self.shape:
            whole: int = round(self.item())
            return whole
        return iw.round(self, ndigits or 0)

    def __trunc__(self) -> int:
        return int(self)

    def __floor__(self) -> int:
        return int(math.floor(self._scalar()))  # noqa: RUF046

    def __ceil__(self) -> int:
        return int(math.ceil(self._scalar()))  # noqa: RUF046

    def __divmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        return (self // other, self % other) if isinstance(other, (Array, *FOREIGN)) else NotImplemented

    def __rdivmod__(self, other: ArrayLike, /) -> tuple[Array, Array]:
        return iw.divmod(other, self) if isinstance(other, FOREIGN) else NotImplemented

    def __imatmul__(self, other: ArrayLike, /) -> Array:  # noqa: PYI034
        product = iw.matmul(self, other)
        _dtypes.check_cast(product.dtype, self.dtype, "same_kind")
        if product.shape != self.shape:
            raise ValueError(f"a product of shape {product.shape} cannot replace an array of shape {self.shape}")
        return _methods.stored(product, self)

    def __iter__(self) -> Iterator[Array]:
        return (self[index] for index in range(len(self)))

    def __contains__(self, value: ArrayLike) -> bool:
        return bool(iw.any(self == value))

    def _scalar(self) -> Any:
        if self.shape:
            raise TypeError("only 0-dimensional arrays can be converted to Python scalars")
        return self.item()

    def __complex__(self) -> complex:
        return complex(self._scalar())

    def __str__(self) -> str:
        return self._t.text()

    def __repr__(self) -> str:
        text = str(self).replace("\n", "\n      ").replace("\n      \n", "\n\n")
        return f"Array({text}, dtype={self.dtype}, device={self._t.device!r})"

    def __format__(self, spec: str) -> str:
        return format(self._scalar() if spec else str(self), spec)

    def __sizeof__(self) -> int:
        """Dask goes by this when it moves chunks, and when it spills them."""
        return object.__sizeof__(self) + self.nbytes

    def __copy__(self) -> Array:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Array:
        return self.copy()

    def __reduce__(self) -> tuple[Any, ...]:
        return iw._files.reduce(self)

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, "2021.12", "2022.12", "2023.12", iw.__array_api_version__):
            raise ValueError(f"version {api_version!r} of the array API standard is not supported")
        return iw

    def __array__(self, dtype: DTypeLike = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("NumPy gets a copy of an ironwarp array; `numpy.from_dlpack` shares the CPU's")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        # A NumPy scalar on the left of an operator comes this way, often in a loop.
        own = _native.UFUNCS.get(ufunc.__name__)
        if own is not None and method == "__call__" and not options and (result := own._of_plain(inputs)) is not None:
            return result
        return iw._numpy_ufuncs.dispatch(ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return iw._numpy.dispatch(self, function, types, args, kwargs)

    def __dlpack_device__(self) -> tuple[int, int]:
        return iw._interchange.dlpack_device(self.device)

    def __dlpack__(
        self,
        /,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        return iw._interchange.to_capsule(self, stream, max_version, dl_device, copy)

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return iw._interchange.cuda_interface(self)
