"""What comes before and after a clustering: z-scores, and the tree as text."""

from __future__ import annotations

from collections.abc import Iterable

from . import _native
from ._array import Array, ArrayLike
from ._creation import asarray


def scale(x: ArrayLike, /, axis: int = 0) -> Array:
    """A table less its means along `axis`, over its standard deviations. Axis 0 scales each column, as R's `scale` does.

    The variance divides by n - 1. Missing values are skipped, and stay missing. What is constant becomes NaN.
    """
    return Array(_native.scale(asarray(x)._t, axis))


def newick(tree: ArrayLike, /, names: Iterable[object] | None = None) -> str:
    """A `linkage` table as one line of Newick. The points have these names, or else their numbers from 1.

    The path between two points is as long as the merge that joins them is high.
    """
    return _native.newick(asarray(tree)._t, None if names is None else [str(name) for name in names])
