"""`einsum`."""

from __future__ import annotations

import operator
import string
from collections.abc import Sequence
from typing import Any

import ironwarp as iw

from . import _dtypes, _order
from ._array import Array
from ._dtypes import DTypeLike
from ._methods import stored
from ._native import Arranging
from ._shapes import together

_LETTERS = string.ascii_uppercase + string.ascii_lowercase


def _letters(labels: Sequence[Any]) -> str:
    """A list of numbers and ellipses, as subscripts."""
    numbers = [operator.index(label) for label in labels if label is not Ellipsis]
    if not all(0 <= number < len(_LETTERS) for number in numbers):
        raise ValueError(f"einsum: the labels {numbers} must be from 0 to {len(_LETTERS) - 1}")
    return "".join("..." if label is Ellipsis else _LETTERS[label] for label in labels)


def _with_subscripts(arguments: Sequence[Any]) -> tuple[str, Sequence[Any]]:
    """The subscripts and the operands, also from the form in which a list of labels follows each operand."""
    if not arguments:
        raise ValueError("einsum needs subscripts and at least one operand")
    if isinstance(arguments[0], str):
        return arguments[0], arguments[1:]
    inputs = ",".join(map(_letters, arguments[1::2]))
    if len(arguments) % 2 == 0:
        return inputs, arguments[::2]
    return f"{inputs}->{_letters(arguments[-1])}", arguments[:-1:2]


def einsum(
    *operands: Any,
    out: Array | None = None,
    dtype: DTypeLike = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """A sum of products in Einstein's notation, such as `einsum("ij,jk->ik", a, b)`.

    It always looks for a cheap order of matrix products, so `optimize` has no effect.
    """
    subscripts, given = _with_subscripts(operands)
    arrays = together(given)
    if dtype is None and out is not None:
        dtype = iw.result_type(*arrays, out)
    if dtype is not None:
        for array in arrays:
            _dtypes.check_cast(array.dtype, dtype, casting)
        arrays = [array.astype(dtype, copy=False) for array in arrays]
    result = Array(Arranging.einsum(subscripts, [array._t for array in arrays]))
    if out is not None:
        _dtypes.check_cast(result.dtype, out.dtype, casting)
        return stored(result, out)
    return result if order in ("K", "k") else _order.laid_out(result, order, arrays[0])
