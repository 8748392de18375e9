"""Arrays to and from other libraries. DLPack and `__cuda_array_interface__` share the memory."""

from __future__ import annotations

from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

import ironwarp as iw

from . import _dtypes, _native
from ._array import Array
from ._device import Device, DeviceLike, native
from ._order import is_broadcast

__all__ = ["asnumpy", "from_dlpack", "get_array_module", "may_share_memory", "shares_memory"]

CPU, CUDA, PINNED, MANAGED = 1, 2, 3, 13
LEGACY_STREAM = 1


def dlpack_device(device: Device) -> tuple[int, int]:
    kind, _, index = str(device).partition(":")
    return (CUDA, int(index)) if kind == "cuda" else (CPU, 0)


def _device(dl_device: tuple[int, int]) -> Device:
    kind, index = dl_device
    if kind not in (CPU, CUDA, PINNED, MANAGED):
        raise BufferError(f"DLPack's device {tuple(dl_device)} is neither the CPU nor an NVIDIA GPU")
    return Device("cpu" if kind in (CPU, PINNED) else f"cuda:{index}")


def to_capsule(
    x: Array, stream: int | None, max_version: tuple[int, int] | None, to: tuple[int, int] | None, copy: bool | None
) -> Any:
    place, versioned = (
        x.__dlpack_device__() if to is None else tuple(to),
        max_version is not None and max_version[0] > 0,
    )
    moves = place != x.__dlpack_device__()
    # PyTorch aborts on a negative stride, and the unversioned form cannot forbid writing to a broadcast view.
    copied = bool(copy) or moves or min(x.strides, default=0) < 0 or is_broadcast(x) and not versioned
    if copied and copy is False:
        raise BufferError("this device or these strides need a copy")
    x = x.to_device(_device((place[0], place[1]))) if moves else x.copy() if copied else x
    if place[0] == CUDA and (stream == 0 or stream is not None and stream < -1):
        raise ValueError(f"{stream} is no stream: the legacy default stream is 1")
    if place[0] != CUDA and stream is not None:
        raise BufferError("the CPU has no streams")
    waiter = (stream or LEGACY_STREAM) if place[0] == CUDA else None
    return _native.to_capsule(x._t, place, waiter, (is_broadcast(x), copied) if versioned else None)


def _unless_read_only(x: Array, read_only: bool, copy: bool | None) -> Array:
    if read_only and copy is False:
        raise BufferError("the array may only be read, and ironwarp's may be written to, so it needs a copy")
    return x.copy() if read_only else x


def from_dlpack(x: Any, /, *, device: DeviceLike = None, copy: bool | None = None) -> Array:
    """An array over the memory of another library's, on the CPU or a GPU. A read-only one is copied.

    Work that the other library has started on it comes first, and nobody waits for that.
    """
    home = _device(x.__dlpack_device__())
    stream = {"stream": native(home).raw_stream()} if dlpack_device(home)[0] == CUDA else {}
    try:
        capsule = x.__dlpack__(**stream, max_version=(1, 0))
    except TypeError:
        # The standard's way to tell a library from before DLPack 1.0.
        capsule = x.__dlpack__(**stream)
    tensor, read_only = _native.from_capsule(capsule, native(home))
    if device is None or Device(device) == home:
        return Array(tensor.copy()) if copy else _unless_read_only(Array(tensor), read_only, copy)
    if copy is False:
        raise BufferError(f"an array on {home} needs a copy to be on {device}")
    return Array(tensor).to_device(device)


def cuda_interface(x: Array) -> dict[str, Any]:
    if dlpack_device(x.device)[0] != CUDA or isinstance(x.dtype, _dtypes.BFloat16):
        raise AttributeError(f"an array of {x.dtype} on {x.device} has no __cuda_array_interface__")
    address = x._t.share() if x.size else 0
    is_read_only = is_broadcast(x)
    return {
        "version": 3,
        "shape": x.shape,
        "typestr": x.dtype.str,
        "data": (address, is_read_only),
        "strides": x.strides,
        "stream": native(x.device).raw_stream(),
    }


def from_gpu_library(x: Any, copy: bool | None) -> Array | None:
    """An array over the memory of `x`, if that is on a GPU."""
    if hasattr(x, "__dlpack_device__"):
        return from_dlpack(x, copy=copy and None) if x.__dlpack_device__()[0] in (CUDA, MANAGED) else None
    interface = getattr(x, "__cuda_array_interface__", None)
    if interface is None:
        return None
    dtype, shape, (address, read_only) = np.dtype(interface["typestr"]), interface["shape"], interface["data"]
    strides = interface.get("strides") or [
        int(np.prod(shape[axis + 1 :])) * dtype.itemsize for axis in range(len(shape))
    ]
    if interface.get("mask") is not None or not dtype.isnative or any(stride % dtype.itemsize for stride in strides):
        raise BufferError("ironwarp cannot share an array with a mask, swapped bytes, or strides within its elements")
    layout = (shape, [stride // dtype.itemsize for stride in strides])
    tensor = _native.from_gpu_memory(address, layout, _dtypes.code(dtype), interface.get("stream"), x)
    return _unless_read_only(Array(tensor), read_only, copy)


def asnumpy(a: Any, *, order: Any = None, out: NDArray[Any] | None = None) -> NDArray[Any]:
    """A NumPy array with the values of `a`, as in CuPy. With `out` they are written to that."""
    host = np.asarray(a.numpy() if isinstance(a, Array) else a, order=order)
    if out is None:
        return host
    if not isinstance(out, np.ndarray) or out.dtype != host.dtype:
        raise TypeError(f"`out` must be a NumPy array of {host.dtype}")
    if out.shape != host.shape:
        raise ValueError(f"`out` has shape {out.shape}, and the array {host.shape}")
    out[...] = host
    return out


def _outline(x: Any) -> NDArray[Any]:
    """A NumPy array with the addresses of x's elements. They may be a GPU's, so it must never be read."""
    if not isinstance(x, Array):
        return np.asarray(x)
    data = (x._t.layout()[0], True)
    interface = {"version": 3, "shape": x.shape, "strides": x.strides, "typestr": f"|V{x.itemsize}", "data": data}
    return np.asarray(SimpleNamespace(__array_interface__=interface)) if x.size > 0 else np.empty(0)


def _in_one_memory(a: Any, b: Any) -> bool:
    first, second = (dlpack_device(x.device) if isinstance(x, Array) else (CPU, 0) for x in (a, b))
    return first == second


def shares_memory(a: Any, b: Any, /, max_work: Any = -1) -> bool:
    """Whether two arrays have a byte in common. `max_work` bounds the search, as in NumPy."""
    return _in_one_memory(a, b) and np.shares_memory(_outline(a), _outline(b), max_work)


def may_share_memory(a: Any, b: Any, /, max_work: Any = 0) -> bool:
    """As `shares_memory`, but by default it only compares the ranges of their addresses."""
    return _in_one_memory(a, b) and np.may_share_memory(_outline(a), _outline(b), max_work)


def get_array_module(*args: Any) -> ModuleType:
    """ironwarp if any argument is one of its arrays, and otherwise NumPy, as in CuPy."""
    return iw if any(isinstance(value, Array) for value in args) else np
