"""`repeat`."""

from __future__ import annotations

import numpy as np

from ._array import Array, ArrayLike
from ._creation import asarray
from ._native import Arranging
from ._shapes import together


def repeat(a: ArrayLike, repeats: ArrayLike, axis: int | None = None) -> Array:
    """Each element several times in a row, along an axis or, without one, in the flattened array.

    `repeats` is one count, or a count for each element. With an array of counts it waits for the device, to learn their sum.
    """
    values = asarray(a) if np.isscalar(repeats) else together([a, repeats])[0]
    lines = values.ravel() if axis is None or values.ndim == 0 else values
    if isinstance(repeats, int | np.integer):
        if not 0 <= repeats < 1 << 63:
            raise ValueError(f"repeat: the count is {repeats}, and must be from 0 to 2**63 - 1")
        return Array(Arranging.repeat(lines._t, int(repeats), axis or 0))
    counts = asarray(repeats, device=lines.device)
    # An empty list would be one of floats.
    counts = counts.astype("int64") if counts.size == 0 else counts
    return Array(Arranging.repeat_each(lines._t, counts._t, axis or 0))
