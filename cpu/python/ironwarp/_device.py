"""Where arrays live."""

from __future__ import annotations

import functools
from contextvars import ContextVar
from typing import Any, TypeAlias, TypeVar

from . import _native

_Self = TypeVar("_Self", bound="Device")

#: The devices of the `with` statements that this thread is in, the innermost last. `use` replaces the last.
_defaults: ContextVar[tuple[_native.Device, ...]] = ContextVar("defaults", default=())


class Device:
    """A device: "cuda", "cuda:N", "cpu" or "emulator". Without a name it is the default device.

    The default is the first GPU if that works, else the CPU. Within `with device:` it is that device, for this thread.
    """

    __slots__ = ("__weakref__", "_native")

    def __init__(self, name: Device | str | None = None) -> None:
        self._native: _native.Device = native(name)

    def __enter__(self: _Self) -> _Self:  # noqa: PYI019
        _defaults.set((*_defaults.get(), self._native))
        return self

    def __exit__(self, *exception: object) -> None:
        _defaults.set(_defaults.get()[:-1])

    def use(self) -> None:
        """Makes this the thread's default device, until the end of the enclosing `with device:` if there is one."""
        _defaults.set((*_defaults.get()[:-1], self._native))

    @property
    def id(self) -> int:
        """The number of a GPU. It is -1 for the CPU and the emulator."""
        _, _, number = str(self).partition(":")
        return int(number) if number else -1

    @property
    def name(self) -> str:
        """The product's name for a GPU, and a short description otherwise."""
        return self._native.name

    def synchronize(self) -> None:
        """Waits for all that has been started, and reports a kernel that faulted."""
        self._native.synchronize()

    def release_cached_memory(self) -> None:
        """Gives the memory of dropped arrays, which is kept for new ones, back to the system."""
        self._native.release_cached_memory()

    def __str__(self) -> str:
        return self._native.label

    def __repr__(self) -> str:
        return f"Device({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device | str) and str(self) == ("cuda:0" if other == "cuda" else str(other))

    def __hash__(self) -> int:
        return hash(str(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return Device, (str(self),)


DeviceLike: TypeAlias = Device | str | None


@functools.cache
def _open(name: str) -> _native.Device:
    return _native.Device(name)


def native(device: DeviceLike) -> _native.Device:
    if device is None:
        entered = _defaults.get()
        return entered[-1] if entered else _open("auto")
    if isinstance(device, Device):
        return device._native
    if not isinstance(device, str):
        raise TypeError(f"a device is a Device or its name, not {type(device).__name__}")
    return _open(device or "auto")


def gpus() -> list[Device]:
    """Every GPU that works, in the order of their numbers. It starts each of them."""
    found: list[Device] = []
    try:
        while True:
            found.append(Device(f"cuda:{len(found)}"))
    except (RuntimeError, ValueError):
        return found
