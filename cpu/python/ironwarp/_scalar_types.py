"""The names of the dtypes, such as `ironwarp.float32`.

In NumPy `float32` is a class, which a program calls to make a number. In the array API standard it is a dtype. These are both.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import (
    complexfloating,
    dtype,
    floating,
    generic,
    inexact,
    integer,
    number,
    signedinteger,
    unsignedinteger,
)

from ._creation import array
from ._dtypes import remember

__all__ = [
    "bool",
    "bool_",
    "byte",
    "cdouble",
    "complex64",
    "complex128",
    "complex_",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "float16",
    "float32",
    "float64",
    "float_",
    "floating",
    "generic",
    "half",
    "inexact",
    "int8",
    "int16",
    "int32",
    "int64",
    "int_",
    "intc",
    "integer",
    "intp",
    "long",
    "longlong",
    "number",
    "short",
    "signedinteger",
    "single",
    "ubyte",
    "uint",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "unsignedinteger",
    "ushort",
]


class _ScalarType:
    """A dtype that can be called. It equals NumPy's dtype, and has its attributes. NumPy's classes cannot be subclassed."""

    __slots__ = ("_dtype", "_hash")

    def __init__(self, name: str) -> None:
        self._dtype: np.dtype[Any] = np.dtype(name)
        self._hash = hash(self._dtype)
        remember(self)

    def __call__(self, value: Any = 0, /) -> Any:
        """NumPy's scalar of this dtype for a number, and an array of this dtype for an array or a sequence."""
        is_number = isinstance(value, int | float | complex | np.generic | str)
        return self._dtype.type(value) if is_number else array(value, self._dtype)

    @property
    def dtype(self) -> np.dtype[Any]:
        """NumPy reads this wherever it expects a dtype."""
        return self._dtype

    @property
    def __name__(self) -> str:
        return self._dtype.type.__name__

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        """With this, `isinstance(float32, numpy.dtype)` holds."""
        return type(self._dtype)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._dtype, name)

    def __instancecheck__(self, value: object) -> Any:
        return isinstance(value, self._dtype.type)

    def __eq__(self, other: object) -> Any:
        # NumPy's dtypes take None for float64, but its scalar types do not.
        return other is not None and self._dtype == (other._dtype if type(other) is _ScalarType else other)

    def __lt__(self, other: Any) -> Any:
        return self._dtype < other

    def __le__(self, other: Any) -> Any:
        return self._dtype <= other

    def __gt__(self, other: Any) -> Any:
        return self._dtype > other

    def __ge__(self, other: Any) -> Any:
        return self._dtype >= other

    def __hash__(self) -> int:
        return self._hash

    def __str__(self) -> str:
        return str(self._dtype)

    def __repr__(self) -> str:
        return repr(self._dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self._dtype.name,)


def _named(name: str) -> Any:
    return globals()[name]


bool = bool_ = _ScalarType("bool")
int8 = byte = _ScalarType("int8")
int16 = short = _ScalarType("int16")
int32 = intc = _ScalarType("int32")
int64 = int_ = intp = long = longlong = _ScalarType("int64")
uint8 = ubyte = _ScalarType("uint8")
uint16 = ushort = _ScalarType("uint16")
uint32 = uintc = _ScalarType("uint32")
uint64 = uint = uintp = ulong = ulonglong = _ScalarType("uint64")
float16 = half = _ScalarType("float16")
float32 = single = _ScalarType("float32")
float64 = double = float_ = _ScalarType("float64")
complex64 = csingle = _ScalarType("complex64")
complex128 = cdouble = complex_ = _ScalarType("complex128")
