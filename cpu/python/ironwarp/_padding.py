"""`pad`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from ._array import Array, ArrayLike
from ._creation import asarray, for_storing
from ._native import Arranging

#: The keyword that each mode takes, if any.
_KEYWORDS = {
    "constant": "constant_values",
    "linear_ramp": "end_values",
    **dict.fromkeys(["maximum", "minimum", "mean", "median"], "stat_length"),
    **dict.fromkeys(["reflect", "symmetric"], "reflect_type"),
    **dict.fromkeys(["edge", "wrap", "empty"]),
}


def _pairs(given: ArrayLike, ndim: int) -> list[Any]:
    """A pair of Python's numbers for each axis, from one number, one pair, or either for each axis."""
    try:
        pairs: list[Any] = np.broadcast_to(np.asarray(given), (ndim, 2)).tolist()
    except ValueError:
        raise ValueError(f"pad: {given!r} does not give a pair for each of {ndim} axes") from None
    return pairs


def _counts(given: ArrayLike, ndim: int, name: str) -> list[Any]:
    pairs = _pairs(given, ndim)
    counts = [count for pair in pairs for count in pair]
    if not all(type(count) is int for count in counts):
        raise TypeError(f"pad: `{name}` must be integers")
    if any(count < 0 for count in counts):
        raise ValueError(f"pad: `{name}` must not be negative")
    return pairs


def _widths(pad_width: ArrayLike, ndim: int) -> list[Any]:
    if not isinstance(pad_width, dict):
        return _counts(pad_width, ndim, "pad_width")
    widths = [[0, 0]] * ndim
    for axis, own in pad_width.items():
        widths[normalize_axis_index(axis, ndim)] = _counts(own, 1, "pad_width")[0]
    return widths


def _by_function(x: Array, widths: list[Any], function: Callable[..., object], options: dict[str, Any]) -> Array:
    padded = pad(x, widths)
    for axis in range(x.ndim):
        lines = padded.transpose([*range(axis), *range(axis + 1, x.ndim), axis])
        for index in np.ndindex(lines.shape[:-1]):
            function(lines[index], tuple(widths[axis]), axis, options)
    return padded


def pad(array: ArrayLike, pad_width: ArrayLike, mode: str | Callable[..., object] = "constant", **kwargs: Any) -> Array:
    """A copy with borders, in any of NumPy's modes. `pad_width` has the elements to add before and after, along each axis."""
    x = asarray(array)
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        return _by_function(x, widths, mode, kwargs)
    if mode not in _KEYWORDS:
        raise ValueError(f"pad: {mode!r} is no mode: they are {', '.join(_KEYWORDS)}")
    if unknown := set(kwargs) - {_KEYWORDS[mode]}:
        raise ValueError(f"pad: the mode {mode!r} does not take {', '.join(sorted(unknown))}")
    reflection = kwargs.get("reflect_type", "even")
    if reflection not in ("even", "odd"):
        raise ValueError(f'pad: reflect_type must be "even" or "odd", not {reflection!r}')

    values = _pairs(kwargs.get("end_values", 0), x.ndim)
    if "constant_values" in kwargs:
        values = [[for_storing(value, x.dtype) for value in pair] for pair in _pairs(kwargs["constant_values"], x.ndim)]
    lengths = kwargs.get("stat_length")
    counts = _counts(sys.maxsize if lengths is None else lengths, x.ndim, "stat_length")
    own_mode = "constant" if mode == "empty" else f"odd_{mode}" if reflection == "odd" else mode
    return Array(Arranging.pad(x._t, widths, own_mode, values, counts))
