"""Files and pickles."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from . import _dtypes, _native
from ._array import Array, ArrayLike
from ._creation import asarray
from ._device import DeviceLike, native

_BY_PICKLED_NAME = {own.name: own for own in _dtypes.ALL}


def warn(file: str | os.PathLike[str], notes: Iterable[str]) -> None:
    """Passes a reader's notes on, as warnings at the line that called the reader."""
    for note in notes:
        warnings.warn(f"{os.fspath(file)}: {note}", stacklevel=3)


def load(file: str | os.PathLike[str], *, device: DeviceLike = None, own_dtype: bool = False) -> Any:
    """The array of an `.npy` file, or a dict of the arrays of an `.npz` or safetensors file.

    int16 loads as int32, and uint16 as uint32, unless `own_dtype` is set. An array of a type that ironwarp has no dtype for,
    such as text, is left out of the dict with a warning.
    """
    with open(file, "rb") as opened:
        is_archive = opened.read(6) != np.lib.format.MAGIC_PREFIX and Path(file).suffix.lower() != ".npy"
    if not is_archive:
        return Array(_native.load(file, own_dtype, native(device)))
    named, notes = _native.load_archive(file, own_dtype, native(device))
    warn(file, notes)
    return {name: Array(tensor) for name, tensor in named}


def _tensor(x: ArrayLike) -> _native.Tensor:
    return (x if isinstance(x, Array) else asarray(x, device="cpu"))._t


def save(
    file: str | os.PathLike[str], arrays: ArrayLike | Mapping[str, ArrayLike], *, compressed: bool = False
) -> None:
    """Writes an array as `.npy`, or a dict of arrays as `.npz` or `.safetensors`, whole or not at all.

    As in NumPy, a name with none of those endings gets one. `compressed` is for `.npz`.
    """
    several = isinstance(arrays, Mapping)
    path = os.fspath(file)
    kind = Path(path).suffix[1:].lower()
    if kind not in ("npy", "npz", "safetensors"):
        kind = "npz" if several else "npy"
        path += f".{kind}"
    if several == (kind == "npy") or compressed and kind != "npz":
        raise ValueError(f"cannot save {path}: .npy takes one array, the others a dict, and only .npz is compressed")
    if not several:
        _native.save(path, _tensor(arrays))
        return
    npz = _native.Format.COMPRESSED_NPZ if compressed else _native.Format.NPZ
    named = [(name, _tensor(x)) for name, x in arrays.items()]
    _native.save_archive(path, npz if kind == "npz" else _native.Format.SAFETENSORS, named)


def _by_name(unnamed: Iterable[ArrayLike], named: dict[str, ArrayLike]) -> dict[str, ArrayLike]:
    numbered = {f"arr_{place}": x for place, x in enumerate(unnamed)}
    if taken := sorted(numbered.keys() & named.keys()):
        raise ValueError(f"the name {taken[0]} is that of an array which is given by position")
    return numbered | named


def savez(file: str | os.PathLike[str], *args: ArrayLike, **kwds: ArrayLike) -> None:
    """`save` of a dict, as NumPy spells it. The arrays without a keyword are called arr_0, arr_1 and so on."""
    save(file, _by_name(args, kwds))


def savez_compressed(file: str | os.PathLike[str], *args: ArrayLike, **kwds: ArrayLike) -> None:
    """As `savez`, with compression."""
    save(file, _by_name(args, kwds), compressed=True)


def reduce(x: Array) -> tuple[Any, ...]:
    data = np.empty(x.nbytes, np.uint8)
    x._t.download(data.ctypes.data, data.nbytes)
    return restore, (data, x.shape, x._t.dtype.name, x._t.device)


def restore(data: Any, shape: tuple[int, ...], dtype: str, device: str) -> Array:
    """Pickles name this function and its parameters, so both stay. An array whose GPU is not here goes to the default."""
    try:
        place = native(device)
    except RuntimeError:
        place = native(None)
    own = _BY_PICKLED_NAME[dtype]
    data = np.ascontiguousarray(data)
    if data.nbytes != np.prod(shape, dtype=object) * _dtypes.ALL[own].itemsize:
        raise ValueError(f"a pickled array of {dtype} with shape {shape} has {data.nbytes} bytes")
    return Array(_native.Tensor.upload(data.ctypes.data, shape, own, place))
