"""An array's bytes as another dtype."""

from __future__ import annotations

from . import _dtypes
from ._array import Array
from ._dtypes import DTypeLike
from ._native import Arranging


def view(x: Array, dtype: DTypeLike = None) -> Array:
    """The view of the same bytes as `dtype`. If that has another size, the length of the last axis changes."""
    return Array(Arranging.view(x._t, _dtypes.code(dtype, x.dtype)))
