"""NumPy's own functions on ironwarp's arrays: `__array_function__`. They keep the data on its device, as Dask needs.

Each is answered by ironwarp's function of the same name, which has NumPy's parameters. A function or a parameter that ironwarp
lacks raises TypeError. It is never done on the host behind the caller's back.
"""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

import ironwarp as iw

from ._array import Array

#: What NumPy's signatures have for an argument that is not given.
NO_VALUE = np._NoValue


@functools.cache
def functions() -> dict[Any, Callable[..., Any]]:
    """What stands for each of NumPy's functions that look for `__array_function__` in their arguments."""
    dispatcher = type(np.sum)
    table: dict[Any, Callable[..., Any]] = {}
    for ours, theirs in [(iw, np), (iw.linalg, np.linalg), (iw.fft, np.fft)]:
        for name in ours.__all__:
            wanted = vars(theirs).get(name)
            # ironwarp's writers take a path only, and lack NumPy's other arguments.
            if type(wanted) is dispatcher and not name.startswith("save"):
                table[wanted] = getattr(ours, name)
    # This one is no ufunc in NumPy, so its argument has a name.
    table[np.sinc] = lambda x: iw.sinc(x)
    return table


@functools.cache
def makers() -> dict[Any, Callable[..., Any]]:
    """What stands for each of NumPy's functions that make an array `like=` another."""
    of_data = ["array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "frombuffer", "fromiter"]
    of_shapes = ["arange", "empty", "eye", "fromfunction", "full", "identity", "ones", "tri", "zeros"]
    return {getattr(np, name): getattr(iw, name) for name in of_data + of_shapes}


def dispatch(asked: Array, wanted: Any, types: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    own = functions().get(wanted)
    if own is None and wanted in makers():
        with asked.device:
            return makers()[wanted](*args, **kwargs)
    if own is None or not all(issubclass(kind, Array | np.ndarray) for kind in types):
        return NotImplemented
    if any(value is NO_VALUE for value in args):
        parameters = list(inspect.signature(own).parameters.values())
        args = tuple(parameters[place].default if value is NO_VALUE else value for place, value in enumerate(args))
    return own(*args, **{name: value for name, value in kwargs.items() if value is not NO_VALUE})
