"""No argument or assignment is accepted and then ignored.

The tests find the package's functions, classes and NumPy's parameters by themselves, so they hold for whatever is added.
"""

import ast
import copy
import functools
import importlib
import inspect
import pickle
import pkgutil
import re
from pathlib import Path

import numpy as np
import numpy_parameters
import pytest
from support import check

import ironwarp as iw
from ironwarp import _numpy, nn

PACKAGE = Path(iw.__file__).parent
BINDING = Path(__file__).parents[2] / "cpu/python/src"

#: The parameters that need not be read, since one result is right for each of their values.
ALWAYS_HONOURED = {
    "stable": "every sort is stable",
    "subok": "no result is of a subclass",
    "exception": "a context is left in the same way with one and without",
    "assume_unique": "it promises something about the values, and the result is right without that",
    "sorted": "distinct values may always come in order",
    "overwrite_input": "it allows the input to be changed, and does not ask for that",
    "optimize": "every order of an einsum's products gives its result",
    "span": "it is passed to each rule for a histogram's bins, and only some rules need it",
    "shuffle": "a sample may always come in a random order",
    "memo": "`copy.deepcopy` keeps it up to date by itself",
}


def sources():
    return [(path.relative_to(PACKAGE), ast.parse(path.read_text("utf-8"))) for path in sorted(PACKAGE.rglob("*.py"))]


def unread_parameters(tree):
    for function in ast.walk(tree):
        if not isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
            continue
        body = function.body if isinstance(function.body, list) else [function.body]
        is_overload = "overload" in map(ast.unparse, getattr(function, "decorator_list", []))
        if is_overload or all(isinstance(statement, ast.Raise) for statement in body):
            continue
        nodes = [node for statement in body for node in ast.walk(statement)]
        read = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load)}
        for parameter in ast.walk(function.args):
            if isinstance(parameter, ast.arg) and parameter.arg not in {*read, *ALWAYS_HONOURED, "self", "cls"}:
                yield f"{function.lineno}: {parameter.arg}"


def swallowed_arguments(tree):
    """Uses of `zip` that may stop early, and `**options` that are looked into but never handed on or gone through."""
    for node in ast.walk(tree):
        is_zip = isinstance(node, ast.Call) and ast.unparse(node.func) == "zip"
        if is_zip and "strict=True" not in map(ast.unparse, node.keywords):
            yield f"{node.lineno}: zip"
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            for rest in filter(None, [node.args.vararg, node.args.kwarg]):
                inner = list(ast.walk(node))
                uses = [one for one in inner if isinstance(one, ast.Name) and one.id == rest.arg]
                looked_into = [one.value for one in inner if isinstance(one, ast.Subscript | ast.Attribute)]
                if uses and all(use in looked_into for use in uses):
                    yield f"{node.lineno}: {rest.arg}"


def test_the_checks_of_the_source_find_what_they_should():
    tree = ast.parse(
        "def f(a, b, *c, **d): return a, d.get('e')\n"
        "g = lambda x, order=None, *more: zip(x, more[0])\n"
        "def h(a, *b, **c): return f(a, *b, **c)"
    )
    assert sorted(unread_parameters(tree)) == ["1: b", "1: c", "2: order"]
    assert sorted(swallowed_arguments(tree)) == ["1: d", "2: more", "2: zip"]


@pytest.mark.parametrize("faults", [unread_parameters, swallowed_arguments])
def test_the_source_uses_every_argument(faults):
    assert len(sources()) > 20
    assert [f"{path}:{fault}" for path, tree in sources() for fault in faults(tree)] == []


def test_the_binding_uses_every_argument():
    """Rust's compiler reports any other parameter that is not read."""
    unread = {name for path in BINDING.glob("*.rs") for name in re.findall(r"[(,]\s*(_\w+):", path.read_text("utf-8"))}
    # These are of `__get__`, and a function of ours binds to nothing.
    assert unread == {"_instance", "_owner"}


# Attributes.


def classes():
    """Every public class of the package, but for exceptions and descriptions of types."""
    names = [module.name for module in pkgutil.walk_packages(iw.__path__, "ironwarp.")]
    modules = [importlib.import_module(name) for name in names if name not in ("ironwarp._native", "ironwarp.__main__")]
    found = {
        value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__ and not name.startswith("_")
    }
    return sorted(
        (kind for kind in found if not issubclass(kind, Exception) and not hasattr(kind, "__total__")), key=str
    )


def examples():
    """An object of each class that has attributes, but for those that need Rust's compiler."""
    x = iw.asarray([[1.0, 2.0], [4.0, 3.0], [0.0, 7.0]], dtype=iw.float32)
    network = nn.Network(2, [nn.Dense(2)])
    return [
        x,
        x * 1j,
        x.device,
        iw.bfloat16,
        iw.finfo(iw.bfloat16),
        iw.Graph(lambda: x + 1),
        iw.In(np.ones(2)),
        iw.Out(np.ones(2)),
        iw.random.default_rng(1),
        iw.sparse.asdia(x),
        iw.stats.correlation(x),
        iw.stats.qr(x),
        network,
        network.forward(x),
        nn.Rbm(2, nn.Dense(2), chains=2),
        nn.MaxPool(2),
        nn.Adam(network.parameters),
    ]


#: What can be set, each with a test below of its effect. Setting any other attribute must raise.
SETTABLE = {"Array.real", "Array.imag", "Adam.rate", "In.array", "Out.array"}


@pytest.mark.parametrize("kind", classes(), ids=lambda kind: kind.__name__)
def test_a_misspelt_attribute_is_refused(kind):
    is_array = kind in (iw.Array, iw.ndarray)
    blank = iw.zeros(1) if is_array else tuple.__new__(kind) if issubclass(kind, tuple) else kind.__new__(kind)
    with pytest.raises(AttributeError):
        blank.misspelt = 1


def test_no_class_keeps_a_plain_public_attribute():
    """One that is set in `__init__` could be set again, with nothing to notice."""
    plain = {
        kind.name
        for _, tree in sources()
        for kind in ast.walk(tree)
        if isinstance(kind, ast.ClassDef) and not kind.name.startswith("_")
        for node in ast.walk(kind)
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and not node.attr.startswith("_")
    }
    assert plain <= {"In", "Out"}


def attributes(example):
    names = [
        name for name in dir(example) if not name.startswith("_") and (example is not iw.bfloat16 or name != "dtype")
    ]
    return {name: getattr(example, name) for name in names if not callable(getattr(example, name))}


def test_an_attribute_takes_effect_or_is_refused():
    accepted = set()
    for example in examples():
        for name, value in attributes(example).items():
            other = value + 1 if isinstance(value, iw.Array | np.ndarray | int | float) else object()
            try:
                setattr(example, name, other)
            except (AttributeError, TypeError):
                continue
            np.testing.assert_array_equal(getattr(example, name), other)
            accepted.add(f"{type(example).__name__}.{name}")
    assert accepted == SETTABLE


def test_a_mapping_refuses_every_change_of_its_entries():
    mappings = [value for example in examples() for value in attributes(example).values() if isinstance(value, dict)]
    assert len(mappings) == 4
    for mapping in mappings:
        before = dict(mapping)
        name = next(iter(mapping))
        new = mapping[name] + 1
        for method, *arguments in [
            ("__setitem__", name, new),
            ("__delitem__", name),
            ("update", {name: new}),
            ("pop", name),
            ("popitem",),
            ("clear",),
        ]:
            with pytest.raises((TypeError, KeyError)):
                getattr(mapping, method)(*arguments)
        assert mapping.keys() == before.keys() and all(mapping[key] is before[key] for key in before)


def test_entries_are_added_only_on_purpose():
    network = nn.Network(2, [nn.Dense(1)])
    for add in [network.parameters.__setitem__, network.parameters.setdefault]:
        with pytest.raises(KeyError):
            add("0.wieght", iw.ones((1, 2)))
    state = nn.Adam(network.parameters).state
    state["epoch"] = iw.asarray(3)
    network.parameters.update(state)
    assert int(network.parameters["epoch"]) == 3


def test_writing_to_what_an_object_holds_takes_effect():
    network = nn.Network(2, [nn.Dense(1)])
    with pytest.raises(TypeError, match=r"\['0.weight'\]\[...\] = values"):
        network.parameters["0.weight"] = iw.ones((1, 2))
    with pytest.raises(AttributeError):
        network.parameters |= {"0.weight": iw.ones((1, 2))}
    network.parameters["0.weight"][...] = 1
    network.parameters["0.weight"] *= 3
    check(network([[1, 1]]), np.float32([[6]]))

    matrix = iw.sparse.asdia(np.eye(2))
    matrix.values *= 2
    check(matrix @ np.ones(2), [2.0, 2.0])


def test_the_mappings_still_serve_as_dictionaries():
    network = nn.Network(2, [nn.Dense(1)])
    optimizer = nn.Adam(network.parameters)
    joined = network.parameters | optimizer.state
    updated = optimizer.state
    updated.update(network.parameters)
    merged = optimizer.state
    merged |= network.parameters
    assert joined.keys() == updated.keys() == merged.keys() > optimizer.state.keys()
    for own in [joined, network.parameters.copy(), copy.deepcopy(network.parameters)]:
        assert type(own) is dict
    assert pickle.loads(pickle.dumps(network.parameters)).keys() == network.parameters.keys()


def test_a_users_subclass_may_add_attributes():
    class Named(nn.Network):
        def __init__(self):
            self.name = "mine"
            super().__init__(2, [nn.Dense(1)])

    network = Named()
    assert network.name == "mine"
    with pytest.raises(AttributeError):
        network.parameters = {}


def test_a_new_rate_takes_effect(device):
    w = iw.ones(2, device=device)
    gradients = {"w": iw.ones(2, device=device)}
    optimizer = nn.Sgd({"w": w}, 0.5)
    graph = iw.Graph(lambda: optimizer.step(gradients), device=device)
    for rate, expected in [(0.0, 0.5), (2.0, -1.5)]:
        optimizer.rate = rate
        optimizer.step(gradients)
        check(w, [expected] * 2)
    with pytest.raises(ValueError, match="rate was 0.5; record it again"):
        graph.replay()
    with pytest.raises(ValueError, match="rate"):
        optimizer.rate = -1
    assert optimizer.rate == 2
    with pytest.raises(ValueError, match="RPROP"):
        nn.Rprop({"w": w}).rate = 0.1


def test_training_follows_a_new_rate():
    network = nn.Network(2, [nn.Dense(2)])
    before = network.parameters["0.weight"].numpy()
    optimizer = nn.Adam(network.parameters, 0.1)
    optimizer.rate = 0.0
    network.train(np.eye(2), [0, 1], optimizer, batch_size=2, steps=3)
    check(network.parameters["0.weight"], before)


def test_spare_items_of_an_argument_are_refused():
    w = {"w": iw.ones(2)}
    for call in [
        lambda: nn.Sgd(w, 0.1, drop_every=(1, 0.5, 3)),
        lambda: nn.Sgd(w, 0.1, inverse_schedule=(1, 0.5, 3)),
        lambda: nn.Adam(w, betas=(0.1, 0.2, 0.3)),
        lambda: nn.Adam(w, misspelt=1),
        lambda: nn.Optimizer(w, "misspelt", (0.1, 0.0, 0.0, 0.0)),
        lambda: w["w"].__ipow__(2, 5),
        lambda: w["w"].mean(0, None, None, False, 1),
        lambda: iw.exp(w["w"], w["w"], w["w"]),
        lambda: iw.random.default_rng(0).permutation(5, axis=1),
    ]:
        with pytest.raises((TypeError, ValueError)):
            call()


# NumPy's parameters.

#: Its axes lie in memory in neither of the usual orders.
CUBE = np.random.default_rng(0).permutation(np.arange(-4.0, 20.0) / 2).reshape(3, 2, 4).transpose(1, 0, 2)
MASK = CUBE > 2
INDICES = np.array([[[1, 0]]])
#: Each of its triangles is that of a positive definite matrix.
SQUARE = np.array([[4.0, 0.5], [2.0, 10.0]])

#: The arguments that a function needs, if they are more than the cube.
REQUIRED = {
    **numpy_parameters.REQUIRED,
    **{
        name: [SQUARE]
        for name in ["cholesky", "cond", "det", "eigh", "eigvalsh", "inv", "matrix_rank", "norm", "pinv", "slogdet"]
    },
    **{name: [SQUARE, SQUARE.T] for name in ["lstsq", "matmul", "solve", "vecdot"]},
    "cross": [CUBE[0, :, :3], CUBE[1, :, :3]],
    "matrix_power": [SQUARE, 3],
    "all": [MASK],
    "angle": [CUBE * (1 + 1j)],
    "any": [MASK],
    "astype": [CUBE, "float32"],
    "broadcast_to": [CUBE, (2, 2, 3, 4)],
    "can_cast": [CUBE, "float32"],
    "concatenate": [[CUBE, CUBE]],
    "cumulative_sum": [CUBE[0, 0]],
    "dot": [CUBE[0], CUBE[1].T],
    "expand_dims": [CUBE, 1],
    "full_like": [CUBE, 3],
    "moveaxis": [CUBE, 0, 2],
    "outer": [CUBE[0, 0], CUBE[1, 0]],
    "put_along_axis": [CUBE, INDICES, 5.0, 2],
    "reshape": [CUBE, (4, 6)],
    "squeeze": [CUBE[:1, :1]],
    "stack": [[CUBE, CUBE]],
    "swapaxes": [CUBE, 0, 2],
    "take": [CUBE, [1, 0]],
    "take_along_axis": [CUBE[:, :, :2], INDICES],
    "tensordot": [np.ones((2, 2)), CUBE[:, :2, 0]],
    "vdot": [CUBE, CUBE],
    "where": [MASK, CUBE, 1.0],
    # A transform's rounding errors go with its largest element, which this keeps near 1.
    **{name: [CUBE / 64] for name in iw.fft.__all__},
}

#: For each of NumPy's optional parameters: values other than its default, each with the arguments that make it matter.
VALUES = {
    **numpy_parameters.SHARED,
    "axis": [(1, {}), (None, {}), (0, {})],
    "axis1": [(2, {})],
    "axis2": [(2, {})],
    "axes": [((2, 0, 1), {}), (1, {})],
    "a_min": [(1, {"a_max": None})],
    "a_max": [(5, {"a_min": None})],
    "min": [(1, {})],
    "max": [(5, {})],
    "casting": [("unsafe", {"dtype": "int32"}), ("no", {"dtype": "float32"}), ("same_kind", {}), ("misspelt", {})],
    "copy": [(False, {}), (True, {})],
    "correction": [(1, {})],
    "ddof": [(1, {})],
    "deg": [(True, {})],
    "device": [("cpu", {}), ("misspelt", {})],
    "dtype": [("float32", {}), ("complex128", {})],
    "include_initial": [(True, {})],
    "initial": [(100, {}), (-100, {})],
    "keepdims": [(True, {})],
    "kind": [("stable", {}), ("misspelt", {})],
    "mean": [(np.zeros((1, 1, 1)), {})],
    "mode": [("wrap", {"indices": [30, -40]}), ("clip", {"indices": [30, -40]}), ("misspelt", {})],
    "n": [(3, {}), (6, {}), (0, {})],
    "norm": [("ortho", {}), ("forward", {}), ("misspelt", {})],
    "offset": [(1, {})],
    "ord": [(3, {}), (1, {})],
    "order": [("F", {}), ("A", {}), ("K", {}), ("C", {}), ("misspelt", {})],
    "s": [((2, 5), {"axes": (1, 2)})],
    "shape": [((2, 5), {})],
    "stable": [(True, {})],
    "subok": [(True, {}), (False, {})],
    "where": [(MASK, {}), (~MASK, {}), (MASK, {"initial": 3})],
    "x": [(2.0, {})],
    "y": [(2.0, {})],
}

#: The same for `numpy.linalg`, where some names mean other things.
LINALG_VALUES = {
    "UPLO": [("U", {}), ("misspelt", {})],
    "compute_uv": [(False, {})],
    "full_matrices": [(False, {})],
    "hermitian": [(True, {"a": SQUARE}), (True, {"A": np.array([[1.0, 0.0], [1.0, 1.0]])})],
    "mode": [("r", {}), ("complete", {"a": CUBE[0, :1].T}), ("misspelt", {})],
    "p": [(1, {})],
    "rcond": [(0.5, {})],
    "rtol": [(0.5, {})],
    "tol": [(5.0, {})],
    "upper": [(True, {})],
}

#: The same for the methods whose parameters have other names than the function's.
METHOD_VALUES = {
    "choose": {"mode": [("wrap", {"self": np.array([5, -1, 0, 1])})]},
    "put": {"mode": [("wrap", {"indices": [13, -20]})]},
    "searchsorted": {"sorter": [(np.arange(4), {})]},
}

#: The parameters that raise TypeError. All others must give what NumPy does.
REFUSED = {"var": {"where", "mean"}, "std": {"where", "mean"}, **numpy_parameters.REFUSED}

#: NumPy's own leave `out` untouched, so they are no reference for it. `test_fft.py` checks that ours fill it.
NUMPY_IGNORES_OUT = [np.fft.hfft, np.fft.ifft2, np.fft.irfft2]
#: NumPy's own fill an `out` that has too many axes, which ours refuse.
NUMPY_BROADCASTS_TO_OUT = [np.nanmedian, np.percentile, np.quantile]


def uploaded(value):
    if isinstance(value, list) and isinstance(value[0], np.ndarray):
        return [uploaded(item) for item in value]
    if not isinstance(value, np.ndarray):
        return value
    axes = np.argsort(np.negative(value.strides), kind="stable")
    return iw.asarray(value.transpose(axes).copy(), device="cpu").transpose(np.argsort(axes).tolist())


def fresh(value):
    return value.copy("K") if isinstance(value, np.ndarray) else value


def assert_alike(got, expected, name=None):
    if isinstance(expected, tuple | list):
        for one, other in zip(got, expected, strict=True):
            assert_alike(one, other)
    elif isinstance(got, iw.Array):
        check(got, expected, 8, 1)
        assert name != "order" or got.strides == expected.strides
    else:
        assert got == expected and not isinstance(expected, np.ndarray | np.generic)


def assert_honoured(function, args, kwargs, name):
    """`function` of ironwarp's arrays gives what it does of NumPy's, or fails as it does. Returns whether there was a result."""

    def call(convert):
        given = [convert(value) for value in args]
        named = {key: convert(value) for key, value in kwargs.items()}
        return function(*given, **named), [*given, *named.values()]

    try:
        expected, theirs = call(fresh)
    except (TypeError, ValueError, IndexError):
        with pytest.raises((TypeError, ValueError, IndexError)):
            call(uploaded)
        return False
    got, ours = call(uploaded)
    assert_alike(got, expected, name)
    for one, other in zip(ours, theirs, strict=True):
        if isinstance(other, np.ndarray):
            assert_alike(one, other)
            assert got is one or name not in ("out", "copy") or expected is not other
    return True


def ways_to_pass(signature, arguments):
    """The arguments by keyword as far as possible, and by position as far as possible."""
    parameters = list(signature.parameters.values())
    by_position = [one for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD)]
    least = sum(one.kind is one.POSITIONAL_ONLY and one.name in arguments for one in parameters)
    most = max((place + 1 for place, one in enumerate(by_position) if one.name in arguments), default=0)
    for count in {least, most}:
        args = [arguments.get(one.name, one.default) for one in by_position[:count]]
        passed = {one.name for one in by_position[:count]}
        yield args, {name: value for name, value in arguments.items() if name not in passed}


def check_parameters(function, signature, required, refused, own_values):
    names = [name for name, one in signature.parameters.items() if one.kind is not one.VAR_KEYWORD]
    if signature.parameters[names[0]].kind is inspect.Parameter.VAR_POSITIONAL:
        options = {name: {"indexing": "ij"}.get(name, True) for name in names[1:]}
        assert assert_honoured(function, required, options, None)
        return
    names = [name for name in names if signature.parameters[name].kind is not inspect.Parameter.VAR_POSITIONAL]
    base = dict(zip(names[: len(required)], required, strict=True))
    for args, kwargs in ways_to_pass(signature, base):
        assert assert_honoured(function, args, kwargs, None)

    for name in names[len(required) :]:
        if name == "out" and function in NUMPY_IGNORES_OUT:
            continue
        if name == "out":
            result = np.asarray(function(*map(fresh, required)))
            values = [(np.zeros_like(result), {}), (np.zeros((2, *result.shape), result.dtype), {})]
            values = values[:1] if function in NUMPY_BROADCASTS_TO_OUT else values
        else:
            values = (VALUES | LINALG_VALUES if function.__module__ == "numpy.linalg" else VALUES | own_values)[name]
        results = 0
        for value, others in values:
            for args, kwargs in ways_to_pass(signature, {**base, **others, name: value}):
                if name in refused:
                    with pytest.raises(TypeError):
                        function(*map(uploaded, args), **{key: uploaded(one) for key, one in kwargs.items()})
                else:
                    results += assert_honoured(function, args, kwargs, name)
        # NumPy's `order` of a sort is for records.
        assert results or name in refused or name == "order" and "kind" in names, name


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("function", _numpy.functions(), ids=lambda one: f"{one.__module__}.{one.__name__}")
def test_numpys_functions_honour_or_refuse_each_parameter(function):
    try:
        signature = inspect.signature(function)
    except ValueError:
        pytest.skip("this version of NumPy does not give the signature")
    name = function.__name__
    if function is np.empty_like:
        # Its values are not to be relied on, so they are set.
        function = lambda *args, **kwargs: zeroed(np.empty_like(*args, **kwargs))
    if name in ("apply_along_axis", "einsum"):
        pytest.skip("its arguments are not arrays alone, so it has tests of its own")
    if name.startswith("unique_"):
        # NumPy takes their argument only by position, whatever their signatures say.
        signature = inspect.signature(lambda x, /: x)
    if name in ("eigh", "svd"):
        function = without_signs(function)
    check_parameters(
        function, signature, REQUIRED.get(name, [CUBE]), REFUSED.get(name, set()), numpy_parameters.OWN.get(name, {})
    )


def without_signs(function):
    """The sign of an eigenvector or a singular vector is free."""
    return functools.wraps(function)(lambda *args, **kwargs: [abs(part) for part in function(*args, **kwargs)])


def zeroed(x):
    x[...] = 0
    return x


@pytest.mark.filterwarnings("ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("name", [name for name in dir(iw.Array) if getattr(np, name, None) in _numpy.functions()])
def test_methods_have_numpys_parameters(name):
    method = getattr(iw.Array, name)
    if not inspect.isfunction(method):
        # It is an attribute, such as `shape`.
        assert_alike(getattr(uploaded(CUBE), name), getattr(CUBE, name))
        return

    def call(x, *args, **kwargs):
        # NumPy's own methods lack `correction`, and take an undocumented dtype in `any` and `all`.
        if isinstance(x, np.ndarray) and name in ("any", "all", "var", "std"):
            return getattr(np, name)(x, *args, **kwargs)
        return getattr(x, name)(*args, **kwargs)

    # What the method takes, NumPy's must take in the same places. Python refuses the rest.
    first, *rest = inspect.signature(method).parameters.values()
    rest = [one.replace(kind=one.POSITIONAL_ONLY) if one.kind is one.VAR_POSITIONAL else one for one in rest]
    # The standard's `descending` is not NumPy's.
    rest = [one for one in rest if one.name != "descending"]
    rest = [one.replace(default=1) if one.name == "initial" else one for one in rest]
    signature = inspect.Signature([first.replace(kind=first.POSITIONAL_ONLY), *rest])
    required = {"transpose": [CUBE, (2, 0, 1)], "compress": [CUBE, [True, False]]}.get(name, REQUIRED.get(name, [CUBE]))
    check_parameters(call, signature, required, set(), METHOD_VALUES.get(name, numpy_parameters.OWN.get(name, {})))


UFUNCS = sorted(
    {one for name in iw.__all__ if isinstance(one := getattr(np, name, None), np.ufunc) and one.nout == 1}, key=str
)


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")
@pytest.mark.parametrize("ufunc", UFUNCS, ids=lambda ufunc: ufunc.__name__)
def test_ufuncs_honour_or_refuse_each_keyword(ufunc):
    takes_floats = ufunc.signature or any(kinds[0] == "d" for kinds in ufunc.types)
    square = np.array([[0.25, 0.5], [0.75, 2.0]]) if takes_floats else np.array([[1, 2], [3, 4]])
    inputs = [square, square.T.copy()][: ufunc.nin]
    if ufunc is np.ldexp:
        inputs[1] = np.array([[1, -2], [3, 0]])
    result = ufunc(*inputs)
    mask = np.ones(result.shape, bool)
    mask.flat[0] = False
    for keywords in [
        {"out": np.ones_like(result)},
        {"out": np.ones(result.shape, "complex128")},
        {"out": np.ones(result.shape, "uint8")},
        {"out": np.ones(result.shape[1:], result.dtype)},
        {"out": np.ones_like(result), "where": mask},
        {"out": np.ones(result.shape, "complex128"), "casting": "no"},
        {"out": np.ones(result.shape, "bool"), "casting": "unsafe"},
        {"dtype": "float32"},
        {"dtype": "float32", "casting": "safe"},
        {"dtype": "int32"},
        {"dtype": "bool"},
        {"casting": "misspelt"},
        {"order": "F"},
        {"order": "misspelt"},
        {"subok": False},
        {"axis": 0},
    ]:
        assert_honoured(ufunc, inputs, keywords, next(iter(keywords)))
    for keywords in [{"where": mask}, {"signature": ufunc.types[-1]}, {"keepdims": True}, {"axes": [0, 0, ()]}]:
        with pytest.raises(TypeError):
            ufunc(*map(uploaded, inputs), **keywords)


@pytest.mark.parametrize("ufunc", [np.add, np.multiply, np.minimum, np.maximum, np.logical_or, np.logical_and], ids=str)
def test_a_ufuncs_reduce_honours_or_refuses_each_keyword(ufunc):
    is_logical = ufunc.__name__.startswith("logical")
    values = MASK if is_logical else CUBE
    initial = {} if is_logical else {"initial": 3}
    for keywords in [
        {"axis": (0, 2)},
        {"axis": None, "keepdims": True},
        {"out": np.zeros((3, 4), values.dtype)},
        {"where": CUBE > 5, **initial},
        initial,
    ]:
        assert assert_honoured(ufunc.reduce, [values], keywords, next(iter(keywords), None))
    assert assert_honoured(ufunc.reduce, [values, 1, None, None, True], {}, None)
    assert assert_honoured(ufunc.reduce, [values], {"dtype": "float32"}, None) != is_logical


def test_like_gives_the_device(device):
    for create in [np.zeros, np.ones, np.arange, np.asarray, np.eye]:
        made = create(3, like=iw.ones(2, device=device))
        check(made, create(3))
        assert made.device == device
