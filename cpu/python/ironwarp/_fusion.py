"""Fewer launches: deferred work, fused functions, and graphs."""

from __future__ import annotations

import functools
from collections.abc import Callable
from contextvars import ContextVar
from typing import Generic, ParamSpec, TypeVar

from . import _native
from ._device import DeviceLike, native
from ._sealed import Sealed

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def set_deferral(on: bool) -> bool:
    """Whether to put elementwise work off and fuse it, in all threads. Returns the former setting.

    It starts on, unless IRONWARP_DEFER is 0. With it off each operation runs at its own line, and gives the same bits.
    """
    return _native.switch_deferral(bool(on))


def fuse(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Fuses a function's elementwise work even if deferral is off, and even if another library shares its arrays.

    That library must not write to them during the call. What the function leaves pending is computed when it returns.
    The results are the same to the bit. The function runs at each call, so it may branch, loop and use any other operation.
    """

    @functools.wraps(function)
    def fused(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        return _native.fused(lambda: function(*args, **kwargs))

    return fused


#: For the graph that is being recorded: each setting's description, a function that reads it, and its value then.
_settings: ContextVar[list[tuple[str, Callable[[], object], object]] | None] = ContextVar("settings", default=None)


def depend_on(description: str, read: Callable[[], object]) -> None:
    """Makes the graph that is being recorded, if there is one, refuse to replay once a setting has changed."""
    settings = _settings.get()
    if settings is not None:
        settings.append((description, read, read()))


class Graph(Sealed, Generic[Result]):
    """Calls `function` once, and records the operations that it starts on `device`. `result` is what it returned.

    A replay does them again on the same arrays, on a GPU without the cost of each launch. Shapes, plain numbers and
    Python's decisions stay as they were. To give it new data, assign to its inputs: `x[...] = batch`.
    """

    result: Result

    def __init__(self, function: Callable[[], Result], *, device: DeviceLike = None) -> None:
        self._settings: list[tuple[str, Callable[[], object], object]] = []
        token = _settings.set(self._settings)
        try:
            self._graph, result = _native.Graph.record(native(device), function)
        finally:
            _settings.reset(token)
        self._fix(result=result)

    def replay(self) -> Result:
        """Runs the operations again, and returns `result`, whose arrays get the new values."""
        for description, read, recorded in self._settings:
            if read() != recorded:
                raise ValueError(f"the graph was recorded when {description} was {recorded}; record it again")
        self._graph.replay()
        return self.result
