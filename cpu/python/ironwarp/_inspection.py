"""What a library can ask about ironwarp's devices, dtypes and limits, as the array API standard defines it."""

from __future__ import annotations

from typing import Any

from . import _dtypes
from ._device import Device, DeviceLike, gpus, native
from ._dtypes import DType

#: The library's `MAX_DIMS`.
MAX_AXES = 64


class NamespaceInfo:
    """Answers the array API standard's questions about devices, dtypes and limits. Every device has every dtype."""

    __slots__ = ()

    def capabilities(self) -> dict[str, Any]:
        """Which of the standard's optional features there are."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_AXES}

    def default_device(self) -> Device:
        """Where an array goes if no device is given."""
        return Device()

    def devices(self) -> list[Device]:
        """Every GPU that works, the CPU and the emulator. It starts each GPU."""
        return [*gpus(), Device("cpu"), Device("emulator")]

    def default_dtypes(self, *, device: DeviceLike = None) -> dict[str, DType]:
        """The dtypes that Python's numbers get, and that of indices."""
        _check(device)
        return {
            "real floating": _dtypes.float64,
            "complex floating": _dtypes.complex128,
            "integral": _dtypes.int64,
            "indexing": _dtypes.int64,
        }

    def dtypes(self, *, device: DeviceLike = None, kind: str | tuple[str, ...] | None = None) -> dict[str, DType]:
        """The standard's dtypes by name, or those of a kind that `isdtype` knows. The 16-bit floats are not among them."""
        _check(device)
        standard = [dtype for dtype in _dtypes.ALL.values() if dtype.kind != "f" or dtype.itemsize > 2]
        return {dtype.name: dtype for dtype in standard if kind is None or _dtypes.isdtype(dtype, kind)}


def _check(device: DeviceLike) -> None:
    """Raises an error for a device that is not there."""
    if device is not None:
        native(device)
