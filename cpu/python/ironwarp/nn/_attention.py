"""Scaled dot-product attention, and its gradients."""

from __future__ import annotations

from .. import _native
from .._array import Array, ArrayLike
from .._creation import asarray
from .._sealed import Sealed
from ._arguments import tensor


class Attended(Sealed):
    """`attention`, kept for its gradients. It shares the arguments' memory, so those must not change meanwhile."""

    output: Array

    def __init__(
        self,
        q: ArrayLike,
        k: ArrayLike,
        v: ArrayLike,
        causal: bool = False,
        scale: float | None = None,
        *,
        key_mask: ArrayLike | None = None,
    ) -> None:
        queries = asarray(q)
        mask = None if key_mask is None else asarray(key_mask, device=queries.device)._t
        self._native = _native.Attended(queries._t, tensor(k, queries), tensor(v, queries), mask, causal, scale)
        self._fix(output=Array(self._native.output()))

    def gradients(self, gradient: ArrayLike) -> tuple[Array, Array, Array]:
        """Those of the queries, the keys and the values, from the gradient of the output."""
        of_queries, of_keys, of_values = map(Array, self._native.gradients(tensor(gradient, self.output)))
        return of_queries, of_keys, of_values


def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    causal: bool = False,
    scale: float | None = None,
    *,
    key_mask: ArrayLike | None = None,
) -> Array:
    """softmax(scale * q @ k.mT) @ v, for arrays of the shape (batch, heads, length, size). The scale is 1 / sqrt(size) by default.

    k and v may have fewer heads, each of which serves as many neighbouring heads of q. With `causal`, a query sees only the
    keys up to its own position; the queries are the last positions. `key_mask` is bool, of the shape (batch, keys), and false
    for padding. A query that sees no key gives zeros. `Attended` also gives the gradients.
    """
    return Attended(q, k, v, causal, scale, key_mask=key_mask).output
