"""The parts of `cupy.cuda` that ordinary programs use: choosing a GPU, waiting for it, and timing it.

ironwarp puts all of a device's work in one order, so a stream is only a way to wait for that work. Where there is no GPU, these
stand for the default device, and a program that only waits for its work runs unchanged.
"""

from __future__ import annotations

import operator
import time
from types import SimpleNamespace
from typing import ClassVar

from . import _device

__all__ = ["Device", "Event", "Stream", "get_current_stream", "get_elapsed_time", "is_available", "runtime"]


class Device(_device.Device):
    """The GPU with this number, or the default device. Within `with device:` new arrays go to it."""

    __slots__ = ()

    def __init__(self, device: int | _device.DeviceLike = None) -> None:
        is_named = device is None or isinstance(device, _device.Device | str)
        super().__init__(device if is_named else f"cuda:{operator.index(device)}")  # type: ignore[arg-type]


class Stream:
    """The work of the default device. Streams do not overlap, so work is ordered at least as strictly as in CuPy."""

    __slots__ = ("_is_non_blocking",)

    null: ClassVar[Stream]

    def __init__(self, *, non_blocking: bool = False) -> None:
        self._is_non_blocking = non_blocking

    @property
    def is_non_blocking(self) -> bool:
        """Whether it is allowed to overlap the null stream."""
        return self._is_non_blocking

    def __enter__(self) -> Stream:  # noqa: PYI034
        return self

    def __exit__(self, *exception: object) -> None:
        """The default device's work is this stream's already, so there is nothing to restore."""

    def synchronize(self) -> None:
        """Waits for all that has been started."""
        Device().synchronize()

    def record(self, event: Event | None = None) -> Event:
        """Records `event`, or a new one, and returns it."""
        recorded = Event() if event is None else event
        recorded.record(self)
        return recorded


Stream.null = Stream()


class Event:
    """A moment at which the default device had finished its work, by the host's clock."""

    __slots__ = ("_seconds",)

    def __init__(self) -> None:
        self._seconds: float | None = None

    def record(self, stream: Stream | None = None) -> None:
        """Notes the time at which all that has been started ends. Unlike CuPy's, it waits for that."""
        (stream or Stream.null).synchronize()
        self._seconds = time.perf_counter()

    def synchronize(self) -> None:
        """Returns at once, since `record` has waited."""


def get_elapsed_time(start: Event, end: Event) -> float:
    """The milliseconds from one event to another."""
    if start._seconds is None or end._seconds is None:
        raise RuntimeError("get_elapsed_time: both events must have been recorded")
    return (end._seconds - start._seconds) * 1000


def get_current_stream() -> Stream:
    """The stream that new work goes to."""
    return Stream.null


def is_available() -> bool:
    """Whether there is a GPU that works."""
    return _device.Device("auto").id >= 0


#: The calls of CUDA's runtime that programs make for the same purposes.
runtime = SimpleNamespace(
    deviceSynchronize=lambda: Device().synchronize(),
    getDevice=lambda: Device().id,
    getDeviceCount=lambda: len(_device.gpus()),
    setDevice=lambda device: Device(device).use(),
)
