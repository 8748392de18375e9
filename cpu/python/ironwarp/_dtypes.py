"""The types of elements. They are NumPy's own dtypes, but for bfloat16, which NumPy lacks."""

from __future__ import annotations

import importlib
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from . import _native


class BFloat16:
    """bfloat16. With the package `ml_dtypes`, NumPy takes it for that package's type."""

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
bool_, uint8, int8, int32, uint32, int64, float16, float32, float64 = (
    np.dtype(name) for name in ["bool", "uint8", "int8", "int32", "uint32", "int64", "float16", "float32", "float64"]
)

#: By the library's names.
ALL: dict[str, DType] = {
    "bool": bool_,
    "u8": uint8,
    "i8": int8,
    "i32": int32,
    "u32": uint32,
    "i64": int64,
    "f16": float16,
    "bf16": bfloat16,
    "f32": float32,
    "f64": float64,
}
_CODES = {dtype.name: code for code, dtype in ALL.items()}


def find(dtype: DTypeLike) -> str | None:
    """The library's name for a dtype, if it has one."""
    return "bf16" if bfloat16 == dtype else _CODES.get(np.dtype(dtype).name)


def code(dtype: DTypeLike, default: DTypeLike = float64) -> str:
    found = find(default if dtype is None else dtype)
    if found is None:
        raise TypeError(f"ironwarp has no {np.dtype(dtype)}: its dtypes are {', '.join(_CODES)}")
    return found


def isdtype(dtype: DTypeLike, kind: Any) -> bool:
    """Whether a dtype is of a kind such as "real floating", or is that dtype, or is either for one of a tuple."""
    if isinstance(kind, tuple):
        return any(isdtype(dtype, one) for one in kind)
    if isinstance(kind, str):
        return np.isdtype(float32 if bfloat16 == dtype else np.dtype(dtype), kind)
    return code(dtype) == code(kind)


def _of(type: Any) -> DType:
    return ALL[code(type.dtype if hasattr(type, "__array_namespace__") and not callable(type) else type)]


def finfo(type: Any, /) -> Any:
    """The limits of a floating-point dtype, or of an array's."""
    dtype = _of(type)
    if isinstance(dtype, BFloat16):
        most = float.fromhex("0x1.fep127")
        return SimpleNamespace(bits=16, eps=2.0**-7, max=most, min=-most, smallest_normal=2.0**-126, dtype=dtype)
    return np.finfo(dtype)


def iinfo(type: Any, /) -> Any:
    """The limits of an integer dtype, or of an array's."""
    return np.iinfo(_of(type).name)


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that these arrays, dtypes and plain numbers promote to."""
    numbers = [one for one in arrays_and_dtypes if type(one) in (bool, int, float)]
    typed = [_of(one) for one in arrays_and_dtypes if type(one) not in (bool, int, float)]
    # The library's own rule, on arrays without elements.
    empty = [_native.full([0], 0, code(dtype), _native.Device("cpu")) for dtype in typed or [bool_]]
    joined = _native.concatenate(empty, 0)
    for number in numbers:
        joined = _native.apply("maximum", joined, type(number)())
    return ALL[joined.dtype]


def can_cast(from_: Any, to: DTypeLike, /) -> bool:
    """Whether promotion takes `from_` to `to`."""
    return code(result_type(from_, to)) == code(to)
