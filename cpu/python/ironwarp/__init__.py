"""GPU arrays and kernels written wholly in Rust. They need the NVIDIA driver and nothing else, and run without one too.

>>> import ironwarp as iw
>>> x = iw.asarray([[1.0, 2.0], [3.0, 4.0]])
>>> (x @ x.T).numpy()
array([[ 5., 11.],
       [11., 25.]])

It has the Python array API standard, and NumPy's and CuPy's everyday names with their arguments.
"""

import importlib as _importlib
import typing as _typing
from math import e, inf, nan, pi

from numpy import euler_gamma, index_exp, ndindex, s_

# isort: split
# The array class comes first, since every other module needs it.
from ._array import Array

# isort: split
from . import _files as _files
from . import _interchange as _interchange
from . import _native, cuda, fft, linalg, random
from . import _numpy as _numpy
from . import _numpy_ufuncs as _numpy_ufuncs
from . import _reinterpreting as _reinterpreting
from ._calculus import *
from ._creation import *
from ._device import Device
from ._dtypes import *
from ._einsum import einsum
from ._elementwise import *
from ._files import load, save, savez, savez_compressed
from ._fusion import Graph, fuse, set_deferral
from ._gradients import *
from ._histograms import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd
from ._indexing import *
from ._inspection import NamespaceInfo as __array_namespace_info__
from ._interchange import *
from ._joining import *
from ._kernels import CompileError, Function, In, InOut, Out, SourceModule
from ._matrices import *
from ._padding import pad
from ._partitioning import argpartition, lexsort, partition, top_k
from ._polynomials import *
from ._products import *
from ._quantiles import median, percentile, quantile
from ._ranges import *
from ._rearranging import *
from ._reductions import *
from ._repeating import repeat
from ._running import cumprod, cumulative_prod
from ._scalar_types import *
from ._searching import digitize, interp, searchsorted
from ._set_operations import *
from ._sets import isin, unique, unique_all, unique_counts, unique_inverse, unique_values
from ._settings import *
from ._shapes import *
from ._signals import *
from ._statistics import *
from ._ufuncs import *

__version__ = _native.VERSION
__array_api_version__ = "2024.12"
newaxis = None

if _typing.TYPE_CHECKING:
    from . import image, nn, sparse, stats
    from . import testing as testing
else:

    def __getattr__(name: str) -> object:
        """These modules are half of the time to import the package, so they come on first use."""
        if name not in ("image", "nn", "sparse", "stats", "testing"):
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return _importlib.import_module(f"{__name__}.{name}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})


__all__ = [
    "Array",
    "CompileError",
    "Device",
    "Function",
    "Graph",
    "In",
    "InOut",
    "Out",
    "SourceModule",
    "__array_namespace_info__",
    "argpartition",
    "bincount",
    "cuda",
    "cumprod",
    "cumulative_prod",
    "digitize",
    "e",
    "einsum",
    "euler_gamma",
    "fft",
    "fuse",
    "histogram",
    "histogram2d",
    "histogram_bin_edges",
    "histogramdd",
    "image",
    "index_exp",
    "inf",
    "interp",
    "isin",
    "lexsort",
    "linalg",
    "load",
    "median",
    "nan",
    "ndindex",
    "newaxis",
    "nn",
    "pad",
    "partition",
    "percentile",
    "pi",
    "quantile",
    "random",
    "repeat",
    "s_",
    "save",
    "savez",
    "savez_compressed",
    "searchsorted",
    "set_deferral",
    "sparse",
    "stats",
    "top_k",
    "unique",
    "unique_all",
    "unique_counts",
    "unique_inverse",
    "unique_values",
]
# The other names are those that the modules above list. `from ironwarp import *` must not hide these two of Python's own.
__all__ += [name for name in dict(globals()) if name[0] != "_" and name not in (*__all__, "complex", "divmod")]
