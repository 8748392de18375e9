"""Python's arguments as the library takes them, and its named tensors as dictionaries."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence

from .. import _native
from .._array import Array, ArrayLike
from .._creation import asarray

Pair = int | Sequence[int]


def count(name: str, value: int) -> int:
    if not 0 <= operator.index(value) < 1 << 64:
        raise ValueError(f"{name} is {value}, and must be from 0 to 2**64 - 1")
    return value


def pair(name: str, value: Pair) -> list[int]:
    values = list(value) if isinstance(value, Iterable) else [value, value]
    if len(values) != 2:
        raise ValueError(f"{name} is {value}, and must be one number or two")
    return [count(name, one) for one in values]


def tensor(x: ArrayLike, like: Array | None = None, *, keeps_dtype: bool = False) -> _native.Tensor:
    """An array stays as it is. Anything else goes to the device of `like`, and takes its dtype."""
    if isinstance(x, Array) or like is None:
        return asarray(x)._t
    return asarray(x, dtype=None if keeps_dtype else like.dtype, device=like.device)._t


def arrays(named: Iterable[tuple[str, _native.Tensor]]) -> dict[str, Array]:
    return {name: Array(values) for name, values in named}


def tensors(named: Mapping[str, Array]) -> list[tuple[str, _native.Tensor]]:
    for name, x in named.items():
        if not isinstance(x, Array):
            raise TypeError(f"{name} must be an ironwarp array, not {type(x).__name__}")
    return [(name, x._t) for name, x in named.items()]
