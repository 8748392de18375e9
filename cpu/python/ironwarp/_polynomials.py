"""Polynomials, as vectors of coefficients with the highest power first."""

from __future__ import annotations

import operator
from typing import Any

from . import _dtypes
from ._array import Array, ArrayLike
from ._creation import asarray, checked_shape, zeros_like
from ._elementwise import where
from ._factorisations import lstsq
from ._norms import vector_norm
from ._ranges import arange
from ._shapes import together

__all__ = ["polyfit", "polyval", "vander"]


def polyval(p: ArrayLike, x: ArrayLike) -> Array:
    """The values of the polynomial p at x, by Horner's rule."""
    coefficients, points = together([p, x])
    if coefficients.ndim == 0:
        raise TypeError("polyval takes a vector of coefficients, not one number")
    values = zeros_like(points)
    for coefficient in coefficients:
        values = values * points + coefficient
    return values


def vander(x: ArrayLike, N: int | None = None, increasing: bool = False) -> Array:
    """The matrix with a row for each element of a vector, which has its powers from N - 1 down to 0, or up."""
    points = asarray(x)
    if points.ndim != 1:
        raise ValueError(f"vander takes a vector, not shape {points.shape}")
    (count,) = checked_shape([len(points) if N is None else N])
    dtype = _dtypes.result_type(points, _dtypes.int64)
    exponents = arange(count, device=points.device)
    return points[:, None].astype(dtype, copy=False) ** (exponents if increasing else exponents[::-1])


def polyfit(
    x: ArrayLike, y: ArrayLike, deg: int, rcond: float | None = None, full: bool = False, w: ArrayLike = None
) -> Any:
    """The polynomial of degree `deg` that is nearest to the points by least squares, for y or for each of its columns.

    Each residual is multiplied by its weight in `w`. `rcond` is as for `linalg.lstsq`. With `full`, that function's other
    results follow, and then `rcond`.
    """
    points, values = together([x, y])
    if operator.index(deg) < 0:
        raise ValueError(f"polyfit: the degree is {deg}, and cannot be negative")
    if points.ndim != 1 or points.size == 0 or values.ndim not in (1, 2) or len(values) != len(points):
        wanted = "x must be a vector that has elements, and y a vector or a matrix with as many rows"
        raise TypeError(f"polyfit: {wanted}, but the shapes are {points.shape} and {values.shape}")
    powers = vander(points + 0.0, deg + 1)
    columns = values if values.ndim == 2 else values[:, None]
    if w is not None:
        _, weights = together([points, w])
        if weights.shape != points.shape:
            raise TypeError(f"polyfit: the weights have shape {weights.shape}, and x {points.shape}")
        powers = powers * weights[:, None]
        columns = columns * weights[:, None]
    if rcond is None:
        rcond = len(points) * float(_dtypes.finfo(_dtypes.inexact(points.dtype)).eps)

    # Columns of one length make the problem much better conditioned.
    lengths = vector_norm(powers, axis=0)
    scales = where(lengths == 0, 1, lengths)
    solution, *diagnostics = lstsq(powers / scales, columns, rcond)
    coefficients = solution / scales[:, None] if values.ndim == 2 else solution[:, 0] / scales
    return (coefficients, *diagnostics, asarray(rcond, device=points.device)) if full else coefficients
