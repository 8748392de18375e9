"""The elementwise functions, which are made from the library's registry."""

import copy
import inspect
import pickle
import pydoc
from typing import Any

import numpy as np
import pytest
import stubs
from hypothesis import given, settings
from numpy.typing import NDArray
from support import ALL_DTYPES, COMPLEX_DTYPES, agree, arrays, check

import ironwarp as iw
from ironwarp._native import UFUNCS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REAL_DTYPES = [dtype for dtype in ALL_DTYPES if dtype not in COMPLEX_DTYPES]


def test_the_stub_lists_the_registry() -> None:
    stub = iw.__path__[0] + "/_ufuncs.pyi"
    with open(stub, encoding="utf-8") as file:
        assert file.read() == stubs.text(), "run `python tests/python/stubs.py`"


def test_every_name_is_a_function_of_the_package() -> None:
    for name in UFUNCS:
        function = getattr(iw, name)
        assert inspect.isroutine(function) and function.__doc__, name
        assert pickle.loads(pickle.dumps(function)) is copy.deepcopy(function) is function
    assert iw.arcsinh is iw.asinh and "nextafter(x1, x2, /)" in pydoc.plain(pydoc.render_doc(iw.nextafter))
    assert set(UFUNCS) - set(iw.__all__) == {"complex"}
    check(iw.complex(1.0, [2.0]), [1 + 2j])


def test_a_function_that_was_pickled_by_name_loads() -> None:
    assert pickle.loads(b"cironwarp._native\nexp\n.") is iw.exp


def test_a_function_does_not_bind_as_a_method() -> None:
    class Layer:
        activation = iw.relu

    check(Layer().activation([-1, 2]), [0, 2])


def test_numpys_ufuncs_stay_on_the_device(device: iw.Device) -> None:
    ufuncs = {getattr(np, name) for name in UFUNCS if isinstance(getattr(np, name, None), np.ufunc)}
    assert len(ufuncs) > 60
    for ufunc in ufuncs:
        host = np.array([1, 2, 3], "float64" if any(kinds[0] == "d" for kinds in ufunc.types) else "int64")
        arguments = [host, host[::-1]][: ufunc.nin]
        if ufunc is np.ldexp:
            arguments[1] = np.array([1, -2, 3])
        result = ufunc(*(iw.asarray(argument, device=device) for argument in arguments))
        check(result, ufunc(*arguments), 4)
        assert result.device == device


@pytest.mark.parametrize(("name", "ulps"), [("asinh", 5), ("acosh", 5), ("atanh", 5), ("signbit", 0), ("nextafter", 0)])
@settings(max_examples=30)
@given(host=arrays(REAL_DTYPES))
def test_the_functions_agree_with_numpy(fast_device: iw.Device, name: str, ulps: int, host: NDArray[Any]) -> None:
    x = iw.asarray(host, device=fast_device)
    count = getattr(np, name).nin
    agree(
        lambda: getattr(iw, name)(*[x, iw.flip(x)][:count]),
        lambda: getattr(np, name)(*[host, np.flip(host)][:count]),
        ulps,
    )


def test_errors_have_numpys_types_and_pythons_words() -> None:
    x = iw.ones((2, 3), device="cpu")
    for call in [iw.sum, iw.sort, iw.argsort, iw.softmax, iw.cumulative_sum, iw.argmax]:
        with pytest.raises(np.exceptions.AxisError, match="no axis -3"):
            call(x, axis=-3)
    with pytest.raises(TypeError, match=r"add\(x1, x2, /\) got 1"):
        iw.add(x)
    with pytest.raises(ValueError, match="convert one with `astype`"):
        iw.sparse.asdia(x).gemm_into(x[:, 0], x[0].astype("float32"))
