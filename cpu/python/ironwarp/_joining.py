"""NumPy's shorthands for `concatenate`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from . import _dtypes
from ._array import Array, ArrayLike
from ._creation import array
from ._dtypes import PLAIN, DTypeLike
from ._ranges import sliced_range
from ._shapes import atleast_1d, atleast_2d, atleast_3d, concatenate, together

__all__ = ["append", "block", "c_", "column_stack", "dstack", "hstack", "r_", "vstack"]


def hstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: Any = "same_kind") -> Array:
    """The arrays' columns one after another, or the elements of vectors."""
    parts = [atleast_1d(x) for x in together(tup)]
    return concatenate(parts, 1 if parts and parts[0].ndim > 1 else 0, dtype=dtype, casting=casting)


def vstack(tup: Sequence[ArrayLike], *, dtype: DTypeLike = None, casting: Any = "same_kind") -> Array:
    """The arrays' rows one after another. A vector is one row."""
    return concatenate([atleast_2d(x) for x in together(tup)], 0, dtype=dtype, casting=casting)


def dstack(tup: Sequence[ArrayLike]) -> Array:
    """The arrays one after another along the third axis, as `atleast_3d` gives them."""
    return concatenate([atleast_3d(x) for x in together(tup)], 2)


def column_stack(tup: Sequence[ArrayLike]) -> Array:
    """The arrays' columns one after another. A vector is one column."""
    return concatenate([x.reshape(x.size, 1) if x.ndim < 2 else x for x in together(tup)], 1)


def append(arr: ArrayLike, values: ArrayLike, axis: int | None = None) -> Array:
    """A copy with `values` after the end of an axis. Without one, both are flattened."""
    return concatenate([arr, values], axis)


def _leaves(nested: Any, depth: int = 0) -> list[tuple[ArrayLike, int]]:
    """Each block, and the number of lists that it is in."""
    if isinstance(nested, tuple):
        raise TypeError("block: the blocks are arranged in lists, not in tuples")
    if not isinstance(nested, list):
        return [(nested, depth)]
    if not nested:
        raise ValueError("block: a list of blocks is empty")
    return [leaf for item in nested for leaf in _leaves(item, depth + 1)]


def block(arrays: Any) -> Array:
    """The array that nested lists of blocks make. The innermost lists are joined along the last axis."""
    leaves = _leaves(arrays)
    depths = {depth for _, depth in leaves}
    if len(depths) > 1:
        raise ValueError(f"block: all blocks must be in as many lists, but they are in {sorted(depths)}")
    (depth,) = depths
    blocks = together([leaf for leaf, _ in leaves])
    ndim = max(depth, *(x.ndim for x in blocks))
    in_turn = iter(blocks)

    def joined(nested: Any, levels: int) -> Array:
        if levels == 0:
            return array(next(in_turn), copy=depth == 0 or None, ndmin=ndim)
        return concatenate([joined(item, levels - 1) for item in nested], -levels)

    return joined(arrays, depth)


class _Joiner:
    """Indexed with arrays, numbers and slices, it joins them. A slice stands for its numbers, as in `mgrid`."""

    __slots__ = ("_join",)

    def __init__(self, join: Callable[[list[Array]], Array]) -> None:
        self._join = join

    def __getitem__(self, key: Any) -> Array:
        items = key if isinstance(key, tuple) else (key,)
        if any(isinstance(item, str) for item in items):
            raise TypeError("ironwarp's `r_` and `c_` take no directives; use `concatenate` with an axis")
        device = next((item.device for item in items if isinstance(item, Array)), None)
        parts = together([sliced_range(item, device=device) if isinstance(item, slice) else item for item in items])
        typed = [item if type(item) in PLAIN else part for item, part in zip(items, parts, strict=True)]
        dtype = _dtypes.result_type(*typed)
        return self._join([part.astype(dtype, copy=False) for part in parts])


r_ = _Joiner(lambda parts: concatenate([atleast_1d(x) for x in parts]))
c_ = _Joiner(lambda parts: concatenate([x.reshape(x.size, 1) if x.ndim < 2 else x for x in parts], -1))
