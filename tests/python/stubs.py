"""Makes `_ufuncs.pyi` from the library's registry. Run it, with the package installed, after adding a function."""

import inspect
from pathlib import Path

from ironwarp import _ufuncs

PATH = Path(__file__).parents[2] / "cpu/python/ironwarp/_ufuncs.pyi"
HEAD = """# `python tests/python/stubs.py` makes this file from the library's registry.

from typing import Any, Protocol

from ._array import Array

class _Unary(Protocol):
    def __call__(self, x: Any, /, out: Any = None, **keywords: Any) -> Array: ...

class _Binary(Protocol):
    def __call__(self, x1: Any, x2: Any, /, out: Any = None, **keywords: Any) -> Array: ...
    def reduce(
        self,
        array: Any,
        axis: int | tuple[int, ...] | None = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array: ...
    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Array: ...
    def outer(self, A: Any, B: Any, /, **keywords: Any) -> Array: ...
    def at(self, x: Array, key: Any, value: Any, /) -> None: ...

"""


def text() -> str:
    """The contents that the file should have."""
    lines = ["__all__ = [  # noqa: RUF022", *(f'    "{name}",' for name in _ufuncs.__all__), "]", ""]
    for name in _ufuncs.__all__:
        count = len(inspect.signature(getattr(_ufuncs, name)).parameters)
        kind = {1: "_Unary", 2: "_Binary"}.get(count, "Any")
        lines.append(f"{name}: {kind}")
    return HEAD + "\n".join(lines) + "\n"


if __name__ == "__main__":
    PATH.write_text(text(), encoding="utf-8")
