"""What `x.flat` and `x.flags` are."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import ironwarp as iw

from . import _order
from ._dtypes import PLAIN

if TYPE_CHECKING:
    from ._array import Array, ArrayLike


class Flat:
    """An array's elements in row-major order, whatever its strides are. They can be read and written as a vector's."""

    __slots__ = ("_array",)

    def __init__(self, array: Array) -> None:
        self._array = array

    def __len__(self) -> int:
        return self._array.size

    def __iter__(self) -> Iterator[Array]:
        return iter(self._array.ravel())

    def __getitem__(self, key: Any) -> Array:
        return self._array.ravel()[key].copy()

    def __setitem__(self, key: Any, value: ArrayLike) -> None:
        """As in NumPy, the values are repeated or cut off to fit, and do not broadcast."""
        array = self._array
        vector = array.ravel()
        if type(value) not in PLAIN and iw.ndim(value) > 0:
            values = iw.asarray(value, array.dtype, device=array.device)
            if values.size == 0:
                return
            value = iw.resize(values, vector[key].shape)
        vector[key] = value
        if array.ndim > 1 and not _order.is_dense(array):
            # The vector may be a copy.
            array[...] = vector.reshape(array.shape)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._array.ravel().__array__(dtype, copy)


class Flags(NamedTuple):
    """How an array lies in memory. A flag is also an item under its name in capitals, as in `flags["C_CONTIGUOUS"]`."""

    c_contiguous: bool
    f_contiguous: bool
    writeable: bool

    @property
    def contiguous(self) -> bool:
        """NumPy's other name for `c_contiguous`."""
        return self.c_contiguous

    def __getitem__(self, name: Any) -> Any:
        short = {"C": "C_CONTIGUOUS", "F": "F_CONTIGUOUS", "W": "WRITEABLE"}
        full = short.get(name, name)
        if full not in (*short.values(), "CONTIGUOUS"):
            raise KeyError(f"an array has no flag {name!r}")
        return getattr(self, full.lower())
