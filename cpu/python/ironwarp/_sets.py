"""Distinct values, and membership. `unique` and its kin wait for the device, to learn how many values there are."""

from __future__ import annotations

from typing import Any, NamedTuple

from ._array import Array, ArrayLike
from ._creation import asarray
from ._native import Ordering
from ._shapes import together


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


def unique(
    ar: ArrayLike,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements, or the distinct slices along an axis. They are always in ascending order.

    If asked, it also gives where each first occurs, which of them each element is, and how often each occurs.
    """
    wanted = [bool(return_index), bool(return_inverse), bool(return_counts)]
    results = tuple(map(Array, Ordering.unique(asarray(ar)._t, wanted, axis, bool(equal_nan))))
    return results if any(wanted) else results[0]


def unique_all(x: ArrayLike, /) -> UniqueAllResult:
    """All four results of `unique`. Each NaN is a value of its own."""
    return UniqueAllResult(*unique(x, return_index=True, return_inverse=True, return_counts=True, equal_nan=False))


def unique_counts(x: ArrayLike, /) -> UniqueCountsResult:
    """The distinct elements, and how often each occurs. Each NaN is a value of its own."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: ArrayLike, /) -> UniqueInverseResult:
    """The distinct elements, and which of them each element is. Each NaN is a value of its own."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: ArrayLike, /) -> Array:
    """The distinct elements, in ascending order. Each NaN is a value of its own."""
    values: Array = unique(x, equal_nan=False)
    return values


def isin(
    element: ArrayLike,
    test_elements: ArrayLike,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element equals one of `test_elements`. `assume_unique` and `kind` change nothing."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f'kind must be None, "sort" or "table", not {kind!r}')
    values, members = together([element, test_elements])
    is_found = Array(Ordering.is_in(values._t, members._t))
    return ~is_found if invert else is_found
