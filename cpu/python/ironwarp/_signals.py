"""Convolutions of vectors, and the windows of spectral analysis."""

from __future__ import annotations

import math

from . import _dtypes
from ._array import Array, ArrayLike
from ._creation import empty, ones, zeros
from ._device import DeviceLike
from ._ranges import arange
from ._shapes import atleast_1d, broadcast_to, concatenate, together
from ._ufuncs import cos

__all__ = ["bartlett", "blackman", "convolve", "correlate", "hamming", "hanning"]

#: A convolution is done in pieces that have about this many products, which bounds the memory that it needs.
_PIECE = 1 << 24
#: A filter of at most this length is applied one tap at a time, which takes less memory traffic than a matrix of products.
_FEW_TAPS = 16


def _add_shifted_rows(total: Array, signal: Array, taps: Array) -> None:
    """Adds the signal times each tap to `total`, each one place further on."""
    rows = len(taps)
    length = len(signal)
    if rows <= _FEW_TAPS:
        for place in range(rows):
            total[place : place + length] += taps[place] * signal
        return
    products = empty((rows, length + rows), total.dtype, device=total.device)
    products[:, :length] = taps[:, None] * signal
    products[:, length:] = 0
    # When the same memory is read in rows that are one shorter, row i starts i places later.
    width = length + rows - 1
    total[:width] += products.ravel()[: rows * width].reshape(rows, width).sum(0, total.dtype)


def _full(signal: Array, taps: Array) -> Array:
    total = zeros(len(signal) + len(taps) - 1, signal.dtype, device=signal.device)
    rows = max(_PIECE // len(signal), 1)
    for start in range(0, len(taps), rows):
        _add_shifted_rows(total[start:], signal, taps[start : start + rows])
    return total


def _window_sums(signal: Array, taps: Array) -> Array:
    """The valid part of a convolution, as the product of the matrix of the signal's windows with the reversed taps."""
    length = len(taps)
    rows = len(signal) - length + 1
    # When copies of the signal are read in rows that are one longer, row i starts i places earlier.
    copies = broadcast_to(signal, (rows + 1, len(signal))).ravel()
    windows = copies[: rows * (len(signal) + 1)].reshape(rows, -1)[:, :length]
    return windows @ taps[::-1]


def _valid(signal: Array, taps: Array) -> Array:
    length = len(taps)
    count = len(signal) - length + 1
    if count >= length:
        return _full(signal, taps)[length - 1 : len(signal)]
    # Most of the full convolution would be thrown away.
    rows = max(_PIECE // len(signal), 1)
    pieces = [signal[start : start + rows + length - 1] for start in range(0, count, rows)]
    return concatenate([_window_sums(piece, taps) for piece in pieces])


def _vectors(a: ArrayLike, v: ArrayLike, mode: str, name: str) -> list[Array]:
    if mode not in ("full", "same", "valid"):
        raise ValueError(f'{name}: the mode is {mode!r}, and must be "full", "same" or "valid"')
    vectors = [atleast_1d(x) for x in together([a, v])]
    if any(x.ndim != 1 or x.size == 0 for x in vectors):
        raise ValueError(f"{name} takes two vectors that have elements, not shapes {[x.shape for x in vectors]}")
    return vectors


def _convolved(a: Array, v: Array, mode: str) -> Array:
    dtype = _dtypes.result_type(a, v)
    wide = _dtypes.accumulator(dtype)
    taps, signal = sorted((x.astype(wide, copy=False) for x in (v, a)), key=len)
    result = _valid(signal, taps) if mode == "valid" else _full(signal, taps)
    if mode == "same":
        start = (len(taps) - 1) // 2
        result = result[start : start + len(signal)]
    return result.astype(dtype, copy=False)


def convolve(a: ArrayLike, v: ArrayLike, mode: str = "full") -> Array:
    """The convolution of two vectors: element k is the sum of a[i] * v[k - i]. It is computed directly, with no transform.

    "same" keeps as many elements from the middle as the longer vector has, and "valid" those where the two overlap wholly.
    """
    first, second = _vectors(a, v, mode, "convolve")
    return _convolved(first, second, mode)


def correlate(a: ArrayLike, v: ArrayLike, mode: str = "valid") -> Array:
    """The sums of a[i + k] * conj(v[i]) for each shift k. The modes are those of `convolve`."""
    first, second = _vectors(a, v, mode, "correlate")
    if len(first) >= len(second):
        return _convolved(first, second[::-1].conj(), mode)
    # NumPy exchanges the two, which moves the middle that "same" keeps.
    return _convolved(second.conj(), first[::-1], mode)[::-1]


def _cosine_window(M: int, weights: tuple[float, ...], device: DeviceLike) -> Array:
    """The sum of weights[k] * cos(k * angle), for M angles from -pi to pi."""
    if M <= 1:
        return ones(max(M, 0), device=device)
    angles = math.pi * arange(1 - M, M, 2, device=device) / (M - 1)
    window = weights[0] + weights[1] * cos(angles)
    for multiple, weight in enumerate(weights[2:], 2):
        window = window + weight * cos(multiple * angles)
    return window


def hanning(M: int, *, device: DeviceLike = None) -> Array:
    """Hann's window of M points."""
    return _cosine_window(M, (0.5, 0.5), device)


def hamming(M: int, *, device: DeviceLike = None) -> Array:
    """Hamming's window of M points."""
    return _cosine_window(M, (0.54, 0.46), device)


def blackman(M: int, *, device: DeviceLike = None) -> Array:
    """Blackman's window of M points."""
    return _cosine_window(M, (0.42, 0.5, 0.08), device)


def bartlett(M: int, *, device: DeviceLike = None) -> Array:
    """The triangular window of M points, which is 0 at both ends."""
    return ones(max(M, 0), device=device) if M <= 1 else 1 - abs(arange(1 - M, M, 2, device=device)) / (M - 1)
