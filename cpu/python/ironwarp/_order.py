"""NumPy's parameter `order`, which says how the axes of an array lie in memory."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ._array import Array


def is_dense(x: Array) -> bool:
    """Whether the elements are consecutive in row-major order."""
    expected = x.itemsize
    for length, stride in zip(x.shape[::-1], x.strides[::-1], strict=True):
        if length > 1 and stride != expected:
            return x.size == 0
        expected *= length
    return True


def is_broadcast(x: Array) -> bool:
    """Whether several elements are one in memory. Such a view cannot be written to."""
    return x.size > 0 and any(length > 1 and stride == 0 for length, stride in zip(x.shape, x.strides, strict=True))


def is_column_major(order: str | None, like: Array) -> bool:
    """Whether `order` puts the first axis innermost. "A" and "K" do if `like` is laid out so."""
    if order in (None, "C", "c"):
        return False
    if order in ("F", "f"):
        return True
    if order in ("A", "a", "K", "k"):
        return is_dense(like.T) and not is_dense(like)
    raise ValueError(f'order must be "C", "F", "A" or "K", not {order!r}')


def axes_in(order: str | None, like: Array, ndim: int) -> list[int]:
    """The `ndim` axes, outermost first. "K" keeps the order that they have in `like`."""
    axes = list(range(ndim))
    if order in ("K", "k") and ndim == like.ndim:
        strides = like.strides
        return sorted(axes, key=lambda axis: -abs(strides[axis]))
    return axes[::-1] if is_column_major(order, like) else axes


def laid_out(x: Array, order: str | None, like: Array, *, copy: bool = False) -> Array:
    """The same elements, consecutive in `order`. It is x itself if that will do."""
    axes = axes_in(order, like, x.ndim)
    permuted = x.transpose(axes)
    if not copy and is_dense(permuted):
        return x
    return permuted.copy().transpose([axes.index(axis) for axis in range(x.ndim)])
