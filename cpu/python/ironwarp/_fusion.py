"""Fewer launches: fused functions, and graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

from . import _native
from ._device import DeviceLike, native

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def fuse(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Makes a function's elementwise work one kernel for each result, with the reduction that follows it if there is one.

    The results are the same to the bit. The function runs at each call, so it may branch, loop and use any other operation.
    """

    @functools.wraps(function)
    def fused(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return _native.fused(lambda: function(*args, **kwargs))

    return fused


class Graph(Generic[Result]):
    """Calls `function` once, and records the operations that it starts on `device`. `result` is what it returned.

    A replay does them again on the same arrays, on a GPU without the cost of each launch. Shapes, plain numbers and
    Python's decisions stay as they were. To give it new data, assign to its inputs: `x[...] = batch`.
    """

    def __init__(self, function: Callable[[], Result], *, device: DeviceLike = None) -> None:
        self._graph, self.result = _native.Graph.record(native(device), function)

    def replay(self) -> Result:
        """Runs the operations again, and returns `result`, whose arrays get the new values."""
        self._graph.replay()
        return self.result
