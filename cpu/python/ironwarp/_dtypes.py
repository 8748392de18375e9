"""The types of elements. They are NumPy's own dtypes, but for bfloat16, which NumPy lacks."""

from __future__ import annotations

import importlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import ironwarp as iw

from . import _native

__all__ = ["bfloat16", "can_cast", "finfo", "iinfo", "isdtype", "issubdtype", "promote_types", "result_type"]


class BFloat16:
    """bfloat16. With the package `ml_dtypes`, NumPy takes it for that package's type."""

    __slots__ = ()

    name = "bfloat16"
    itemsize = 2
    kind = "f"

    @property
    def dtype(self) -> np.dtype[Any]:
        try:
            dtype: np.dtype[Any] = np.dtype(importlib.import_module("ml_dtypes").bfloat16)
        except ImportError:
            raise TypeError("NumPy has no bfloat16: use `astype(float32)`, or install ml_dtypes") from None
        return dtype

    def __call__(self, value: Any = 0, /) -> iw.Array:
        """The value as an array of this dtype."""
        return iw.array(value, self)

    def __eq__(self, other: object) -> bool:
        return self.name in (str(other), getattr(other, "__name__", None))

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return self.name


DType: TypeAlias = np.dtype[Any] | BFloat16
#: A dtype, or anything that `numpy.dtype` takes.
DTypeLike: TypeAlias = Any

bfloat16 = BFloat16()
bool_ = np.dtype("bool")
int8 = np.dtype("int8")
int16 = np.dtype("int16")
int32 = np.dtype("int32")
int64 = np.dtype("int64")
uint8 = np.dtype("uint8")
uint16 = np.dtype("uint16")
uint32 = np.dtype("uint32")
uint64 = np.dtype("uint64")
float16 = np.dtype("float16")
float32 = np.dtype("float32")
float64 = np.dtype("float64")
complex64 = np.dtype("complex64")
complex128 = np.dtype("complex128")

#: Python's own numbers. They have no dtype, and take that of the arrays that they meet.
PLAIN = (float, int, bool, complex)

#: The dtype that users see, for each of the library's.
ALL: dict[_native.DType, DType] = {
    own: bfloat16 if own.numpy_name == bfloat16.name else np.dtype(own.numpy_name) for own in _native.dtypes()
}
_BY_NAME = {own.numpy_name: own for own in ALL}
#: The library's dtype for each of the objects that usually name one, by `id`. Each is kept, so that its id stays its own.
_BY_IDENTITY: dict[int, tuple[_native.DType, object]] = {}


def find(dtype: DTypeLike) -> _native.DType | None:
    """The library's dtype for one of NumPy's, if it has one."""
    # NumPy takes microseconds to give a dtype's name, and those who make arrays in a loop should not pay that.
    known = _BY_IDENTITY.get(id(dtype))
    if known is not None:
        return known[0]
    if type(dtype) is str and dtype in _BY_NAME:
        return _BY_NAME[dtype]
    return _BY_NAME.get(bfloat16.name if bfloat16 == dtype else np.dtype(dtype).name)


def remember(spelling: DTypeLike) -> None:
    """Makes `find` quick for this very object."""
    _BY_IDENTITY[id(spelling)] = code(spelling), spelling


def code(dtype: DTypeLike, default: DTypeLike = float64) -> _native.DType:
    """The library's dtype for `dtype` or, if that is None, for `default`."""
    wanted = default if dtype is None else dtype
    found = find(wanted)
    if found is None:
        raise TypeError(f"ironwarp has no {np.dtype(wanted)}: its dtypes are {', '.join(_BY_NAME)}")
    return found


for _spelling in (*PLAIN, *ALL.values(), *(dtype.type for dtype in ALL.values() if isinstance(dtype, np.dtype))):
    remember(_spelling)


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether a dtype is of a kind such as "real floating", or is that dtype, or is either for one of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str):
        return np.isdtype(float32 if bfloat16 == dtype else np.dtype(dtype), kind)
    return code(dtype) == code(kind)


def _of(type: Any) -> DType:
    return ALL[code(type.dtype if hasattr(type, "__array_namespace__") and not callable(type) else type)]


class _Limits(NamedTuple):
    """What `numpy.finfo` would say of a dtype that NumPy lacks."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: BFloat16


def finfo(type: Any, /) -> Any:
    """The limits of a floating-point dtype, or of an array's. For a complex one they are those of its parts."""
    dtype = _of(type)
    if isinstance(dtype, BFloat16):
        most = float.fromhex("0x1.fep127")
        return _Limits(bits=16, eps=2.0**-7, max=most, min=-most, smallest_normal=2.0**-126, dtype=dtype)
    return np.finfo(dtype)


def iinfo(type: Any, /) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_of(type).name)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these arrays, dtypes and plain numbers promote to."""
    # The value of a plain number does not count, so a zero of its type stands for it.
    numbers = [type(one)() for one in arrays_and_dtypes if type(one) in PLAIN]
    dtypes = [code(_of(one)) for one in arrays_and_dtypes if type(one) not in PLAIN]
    return ALL[_native.result_type(dtypes, numbers)]


def promote_types(type1: DTypeLike, type2: DTypeLike, /) -> DType:
    """The dtype that two dtypes promote to."""
    return result_type(type1, type2)


def issubdtype(arg1: DTypeLike, arg2: DTypeLike) -> bool:
    """Whether a dtype is another, or is of a family such as `floating`."""
    if bfloat16 == arg1 or bfloat16 == arg2:
        return bfloat16 == arg1 and (bfloat16 == arg2 or arg2 in (np.floating, np.inexact, np.number, np.generic))
    return np.issubdtype(arg1, arg2)


def can_cast(from_: Any, to: DTypeLike, casting: Any = "safe") -> bool:
    """Whether NumPy's rule `casting` allows the cast. A safe one is a cast that promotion would make."""
    if casting == "safe":
        return code(result_type(from_, to)) == code(to)
    return _is_allowed(_of(from_), _of(to), casting)


def _is_allowed(source: DType, target: DType, casting: Any) -> bool:
    if isinstance(source, BFloat16):
        return source == target or casting not in ("no", "equiv") and np.can_cast(float32, target, casting)
    if isinstance(target, BFloat16):
        # It holds the same integer dtypes as float16 does, but not float16 itself.
        return np.can_cast(source, float16, casting) and (source != float16 or casting in ("same_kind", "unsafe"))
    return np.can_cast(source, target, casting)


def check_cast(from_: DTypeLike, to: DTypeLike, casting: Any) -> None:
    """Raises TypeError unless NumPy's rule `casting` allows the cast."""
    if casting == "unsafe":
        return
    source, target = (ALL[code(dtype)] for dtype in (from_, to))
    if not _is_allowed(source, target, casting):
        raise TypeError(f"cannot cast {source} to {target} by the rule {casting!r}")


def inexact(dtype: DType) -> DType:
    """The dtype itself if it is a real or complex float, and otherwise float64. A mean has this dtype."""
    return dtype if dtype.kind in "fc" else float64


def accumulator(dtype: DType) -> DType:
    """The dtype itself, but float32 for a 16-bit float, which could overflow on the way to a result that it holds."""
    return float32 if dtype.kind == "f" and dtype.itemsize == 2 else dtype
