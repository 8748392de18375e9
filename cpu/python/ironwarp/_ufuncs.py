"""The elementwise functions, by their names and aliases in the library's registry. `_ufuncs.pyi` has their types."""

from ._native import UFUNCS

#: These have more to them in Python, so `_elementwise` defines them.
WRAPPED = ("angle", "clip", "imag", "real", "round", "where")

globals().update({name: function for name, function in UFUNCS.items() if name not in WRAPPED})
__all__ = [name for name in sorted(UFUNCS) if name not in WRAPPED]
