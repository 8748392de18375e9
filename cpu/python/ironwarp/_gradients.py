"""Gradients of any function of arrays. An argument may be an array, a model, or dicts, lists and tuples of those."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from . import _native
from ._array import Array
from ._creation import asarray, ones_like, zeros
from ._trees import _Holder, mapped, refilled, tensors, without_models

__all__ = ["grad", "recompute", "stop_gradient", "value_and_grad", "vjp", "with_rule"]

_Tree = TypeVar("_Tree")
_Tensors = list[_native.Tensor]


def _as_arrays(tree: Any) -> Any:
    """A tree to take a gradient of, with its numbers and NumPy's arrays as arrays."""

    def converted(leaf: Any) -> Any:
        if leaf is None or isinstance(leaf, Array | _Holder):
            return leaf
        if isinstance(leaf, float | int | complex | np.ndarray | np.generic):
            return asarray(leaf)
        raise TypeError(
            f"a gradient is with respect to arrays, models, or dicts and lists of them, not {type(leaf).__name__}"
        )

    return mapped(tree, converted)


def _matched(values: Any, gradients: Any) -> _Tensors:
    """A gradient for each array of `values`, from a tree of the same form. None stands for zeros."""
    if isinstance(values, Array):
        if gradients is None:
            return [zeros(values.shape, values.dtype, device=values.device)._t]
        return [
            gradients._t if isinstance(gradients, Array) else asarray(gradients, values.dtype, device=values.device)._t
        ]
    if not isinstance(values, dict | list | tuple):
        return []
    keys: Any = list(values) if isinstance(values, dict) else range(len(values))
    if gradients is None:
        gradients = dict.fromkeys(keys)
    elif isinstance(values, dict):
        if not isinstance(gradients, dict) or gradients.keys() != values.keys():
            raise ValueError(f"the gradients must be a dict with the keys {keys}")
    elif not isinstance(gradients, list | tuple) or len(gradients) != len(values):
        raise ValueError(f"the gradients must be a tuple or a list of {len(values)}")
    return [tensor for key in keys for tensor in _matched(values[key], gradients[key])]


def _record(
    function: Callable[[Any], Any], argument: Any, outputs: Callable[[Any], Any]
) -> tuple[Any, _native.Pullback]:
    """The function's result, and the pullback of the `outputs` in it."""
    results = []

    def run(inputs: _Tensors) -> _Tensors:
        results.append(function(refilled(argument, inputs)))
        return tensors(outputs(results[0]))

    pullback = _native.Pullback(run, tensors(argument))
    return results.pop(), pullback


def _one_float(value: Any) -> Array:
    if isinstance(value, Array) and value.size == 1 and value.dtype.kind == "f":
        return value
    given = f"{value.dtype} of shape {value.shape}" if isinstance(value, Array) else type(value).__name__
    raise TypeError(f"the function must give an array of one float, not {given}; `sum` it, or use `has_aux` or `vjp`")


def _first_of_two(result: Any) -> Array:
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise TypeError("with `has_aux`, the function must give a pair: the value, and anything else")
    return _one_float(result[0])


def value_and_grad(
    function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """As `grad`, but the new function gives `(result, gradient)`. With `has_aux` the result is the function's pair."""
    wanted = list(argnums) if isinstance(argnums, Sequence) else [argnums]
    value_in = _first_of_two if has_aux else _one_float

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> tuple[Any, Any]:
        places = [place % len(args) for place in wanted if -len(args) <= place < len(args)]
        if len(set(places)) != len(wanted):
            raise TypeError(
                f"argnums is {argnums}, and must name some of the {len(args)} positional arguments once each"
            )

        def of_chosen(chosen: tuple[Any, ...]) -> Any:
            return function(*(dict(enumerate(args)) | dict(zip(places, chosen, strict=True))).values(), **kwargs)

        chosen = _as_arrays(tuple(args[place] for place in places))
        result, pullback = _record(of_chosen, chosen, value_in)
        gradients = refilled(without_models(chosen), pullback.apply([ones_like(value_in(result))._t], False))
        return result, gradients if isinstance(argnums, Sequence) else gradients[0]

    return differentiated


def grad(function: Callable[..., Any], argnums: int | Sequence[int] = 0, has_aux: bool = False) -> Callable[..., Any]:
    """A function that gives the gradient of `function`, whose result is one float, with respect to the arguments `argnums`.

    A gradient has its argument's form, but that of a model is a dict like its `parameters`. With `has_aux` the function gives
    `(value, anything)`, and the new one `(gradient, anything)`. Gradients nest.
    """
    both = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function, updated=())
    def differentiated(*args: Any, **kwargs: Any) -> Any:
        result, gradients = both(*args, **kwargs)
        return (gradients, result[1]) if has_aux else gradients

    return differentiated


def vjp(function: Callable[..., Any], *primals: Any) -> tuple[Any, Callable[[Any], tuple[Any, ...]]]:
    """`function(*primals)`, and a function from the gradient of that result to a tuple of the primals' gradients."""
    arguments = _as_arrays(primals)
    result, native = _record(lambda own: function(*own), arguments, lambda result: result)

    def pullback(gradient: Any) -> tuple[Any, ...]:
        return tuple(
            refilled(without_models(arguments), native.apply(_matched(without_models(result), gradient), True))
        )

    return result, pullback


def stop_gradient(x: _Tree) -> _Tree:
    """The same arrays, through which no gradient flows. It copies nothing."""
    stopped: _Tree = refilled(x, map(_native.stop_gradient, tensors(x)))
    return stopped


def with_rule(forward: Callable[..., Any], backward: Callable[[Any, Any, Any], Any]) -> Callable[..., Any]:
    """`forward`, with a gradient of your own. That is how a kernel gets one.

    `backward(arguments, result, gradient)` gives a tuple with the gradient of each positional argument, or None for zeros.
    It must not write to its own arguments.
    """

    @functools.wraps(forward, updated=())
    def ruled(*args: Any, **kwargs: Any) -> Any:
        results = []

        def there(inputs: _Tensors) -> _Tensors:
            results.append(forward(*refilled(args, inputs), **kwargs))
            return tensors(results[0])

        def back(inputs: _Tensors, outputs: _Tensors, gradients: _Tensors) -> _Tensors:
            result = results[0]
            found = backward(
                refilled(args, inputs), refilled(result, outputs), refilled(without_models(result), gradients)
            )
            return _matched(without_models(args), found)

        outputs = _native.with_rule(tensors(args), there, back)
        return refilled(results[0], outputs)

    return ruled


def recompute(function: Callable[..., Any]) -> Callable[..., Any]:
    """A function or a model that keeps only its arguments and results, and runs again in the backward pass. That saves memory.

    All that it changes or draws from must be in its arguments, or in the model that it is or is a method of.
    """
    if inspect.ismethod(function) and isinstance(function.__self__, _Holder):
        return functools.partial(recompute(function.__func__), function.__self__)

    @functools.wraps(function, updated=())
    def recomputed(*args: Any, **kwargs: Any) -> Any:
        call = function, args, kwargs
        first_result: list[Any] = []

        def run(inputs: _Tensors) -> _Tensors:
            own, own_args, own_kwargs = refilled(call, inputs, with_state=True)
            result = own(*own_args, **own_kwargs)
            if not first_result:
                first_result.append(result)
            return tensors(result)

        outputs = _native.recompute(tensors(call, with_state=True), run)
        return refilled(first_result[0], outputs)

    return recomputed
