"""Trees of arrays: an array, a model, or a dict, list or tuple of trees. Anything else in one is left as it is."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _native
from ._array import Array

if TYPE_CHECKING:
    from typing_extensions import Self


class _Holder:
    """A model.

    `_arrays` gives its parameters by name, and perhaps the arrays that are not trained. `_holding` gives a copy that has other
    arrays in place of its own of the same names.
    """

    def _arrays(self, with_state: bool) -> Mapping[str, Array]:
        raise NotImplementedError

    def _holding(self, arrays: Mapping[str, Array]) -> Self:
        raise NotImplementedError


def items(container: Any) -> Iterable[tuple[Any, Any]]:
    """Each key of a dict, or index of a list or tuple, with its item."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def with_items(container: Any, new: dict[Any, Any]) -> Any:
    """A container of the same kind with `new` items."""
    if isinstance(container, dict):
        return new
    if isinstance(container, list):
        return list(new.values())
    return container._make(new.values()) if hasattr(container, "_make") else tuple(new.values())


def mapped(tree: Any, change: Callable[[Any], Any]) -> Any:
    """The tree with `change` of each leaf. A model counts as a leaf."""
    if isinstance(tree, dict | list | tuple):
        return with_items(tree, {key: mapped(item, change) for key, item in items(tree)})
    return change(tree)


def refilled(tree: Any, new: Iterable[_native.Tensor], with_state: bool = False) -> Any:
    """The tree with `new` tensors in place of those that `tensors` gives."""
    rest = map(Array, new)

    def of_leaf(leaf: Any) -> Any:
        if isinstance(leaf, _Holder):
            return leaf._holding({name: next(rest) for name in leaf._arrays(with_state)})
        return next(rest) if isinstance(leaf, Array) else leaf

    return mapped(tree, of_leaf)


def without_models(tree: Any, with_state: bool = False) -> Any:
    """The tree with a dict of each model's arrays in its place. A gradient has this form."""
    return mapped(tree, lambda leaf: dict(leaf._arrays(with_state)) if isinstance(leaf, _Holder) else leaf)


def tensors(tree: Any, with_state: bool = False) -> list[_native.Tensor]:
    """That of each array, those of its models included."""
    found: list[_native.Tensor] = []
    mapped(without_models(tree, with_state), lambda leaf: found.extend([leaf._t] if isinstance(leaf, Array) else []))
    return found
