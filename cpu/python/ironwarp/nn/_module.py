"""The base class of models that are ordinary classes."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from .._array import Array
from .._device import DeviceLike
from .._dtypes import DTypeLike
from .._sealed import Parameters, State
from .._trees import _Holder, items, with_items

if TYPE_CHECKING:
    from typing_extensions import Self


class _Entry(NamedTuple):
    name: str
    array: Array
    is_trained: bool


class Module(_Holder):
    """A model. A subclass sets its layers and arrays as attributes, also within lists and dicts, and defines `forward`.

    Its arrays of floats are parameters, but for those that `untrained` names. An attribute that starts with `_` is not looked at.
    `iw.grad` passes its function a copy that shares the arrays. So to keep something from a call, write to an array's elements.
    """

    untrained: ClassVar[tuple[str, ...]] = ()
    """The attributes that a checkpoint needs, but that are not trained."""

    training: bool = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        """Calls `forward`."""
        return getattr(self, "forward")(*args, **kwargs)  # noqa: B009

    def _define(self, **attributes: object) -> None:
        vars(self).update(attributes)

    def __setattr__(self, name: str, value: object) -> None:
        kind = type(self)
        if kind.__module__.startswith("ironwarp.") and not name.startswith("_") and not hasattr(self, name):
            raise AttributeError(f"{kind.__name__} has no attribute {name!r} to set")
        super().__setattr__(name, value)

    def _rebuilt(self, change: Callable[[_Entry], Array], meet: Callable[[Module], object] = id) -> Self:
        """A copy with `change` of each array. What is there twice has the first of its names. `meet` gets each module."""
        done: dict[int, Any] = {}

        def rebuilt(value: Any, name: str, is_trained: bool) -> Any:
            if id(value) in done:
                return done[id(value)]
            if isinstance(value, Array):
                return done.setdefault(
                    id(value), change(_Entry(name[1:], value, is_trained and value.dtype.kind in "fc"))
                )
            if isinstance(value, Module):
                meet(value)
                twin = done[id(value)] = copy.copy(value)
                for key, part in vars(value).items():
                    if not key.startswith("_"):
                        vars(twin)[key] = rebuilt(part, f"{name}.{key}", is_trained and key not in value.untrained)
                return twin
            if isinstance(value, _Holder):
                return value._holding(rebuilt(dict(value._arrays(True)), name, is_trained))
            if isinstance(value, dict | list | tuple):
                return with_items(
                    value, {key: rebuilt(item, f"{name}.{key}", is_trained) for key, item in items(value)}
                )
            return value

        twin: Self = rebuilt(self, "", True)
        return twin

    def _arrays(self, with_state: bool) -> dict[str, Array]:
        found: dict[str, Array] = {}

        def note(entry: _Entry) -> Array:
            if entry.is_trained or with_state:
                found[entry.name] = entry.array
            return entry.array

        self._rebuilt(note)
        return found

    def _holding(self, arrays: Mapping[str, Array]) -> Self:
        return self._rebuilt(lambda entry: arrays.get(entry.name, entry.array))

    @property
    def parameters(self) -> dict[str, Array]:
        """The arrays that are trained, under names such as `blocks.0.weight`. Their elements can be written to."""
        return Parameters((name, array._t) for name, array in self._arrays(False).items())

    @property
    def state(self) -> dict[str, Array]:
        """What a checkpoint needs: the parameters, and such arrays as running means."""
        return State((name, array._t) for name, array in self._arrays(True).items())

    def train(self, mode: bool = True) -> Self:
        """Sets `training` here and in every layer within, and returns this model."""
        self._rebuilt(lambda entry: entry.array, lambda module: module._define(training=bool(mode)))
        return self

    def eval(self) -> Self:
        """`train(False)`: dropout drops nothing, and batch normalisation uses its running statistics."""
        return self.train(False)

    def to_device(self, device: DeviceLike) -> Self:
        """A model with its arrays on `device`."""
        return self._rebuilt(lambda entry: entry.array.to_device(device))

    def astype(self, dtype: DTypeLike) -> Self:
        """A copy with its floats in `dtype`."""
        return self._rebuilt(
            lambda entry: entry.array.astype(dtype) if entry.array.dtype.kind == "f" else entry.array.copy()
        )


class Sequential(Module):
    """Layers or functions, each of which feeds the next."""

    layers: list[Callable[[Any], Any]]

    def __init__(self, *layers: Callable[[Any], Any]) -> None:
        for layer in layers:
            if not callable(layer):
                raise TypeError(f"{layer!r} cannot be called; `Linear(4, 2)` and `iw.relu` can")
        self._define(layers=list(layers))

    def forward(self, x: Any) -> Any:
        """The last layer's result."""
        for layer in self.layers:
            x = layer(x)
        return x
