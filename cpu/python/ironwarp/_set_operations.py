"""Unions, intersections and differences of the values of two arrays. Each waits, to learn how many values there are."""

from __future__ import annotations

from typing import Any

from ._array import Array, ArrayLike
from ._reductions import sort
from ._searching import searchsorted
from ._sets import isin, unique
from ._shapes import concatenate, together

__all__ = ["intersect1d", "setdiff1d", "setxor1d", "union1d"]


def union1d(ar1: ArrayLike, ar2: ArrayLike) -> Array:
    """The distinct values that are in either array, in ascending order."""
    values: Array = unique(concatenate([ar1, ar2], None))
    return values


def _distinct(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool) -> list[Array]:
    return [x.ravel() if assume_unique else unique(x) for x in together([ar1, ar2])]


def setdiff1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values of the first array that the second lacks. They ascend, unless `assume_unique` keeps their order."""
    first, second = together([ar1, ar2])
    values: Array = first.ravel() if assume_unique else unique(first)
    return values[~isin(values, second)]


def setxor1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False) -> Array:
    """The distinct values that are in just one of the arrays, in ascending order."""
    first, second = _distinct(ar1, ar2, assume_unique)
    return sort(concatenate([first[~isin(first, second)], second[~isin(second, first)]]))


def intersect1d(ar1: ArrayLike, ar2: ArrayLike, assume_unique: bool = False, return_indices: bool = False) -> Any:
    """The distinct values that are in both arrays, in ascending order, and with `return_indices` where each first occurs."""
    arrays = together([ar1, ar2])
    first, second = _distinct(arrays[0], arrays[1], assume_unique)
    shared = sort(concatenate([first[isin(first, second)], second[:0]]))
    if not return_indices:
        return shared
    places = []
    for x in arrays:
        values, first_places = unique(x, return_index=True)
        places.append(first_places[searchsorted(values, shared)])
    return shared, *places
