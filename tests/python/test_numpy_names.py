"""NumPy's everyday names give NumPy's values and dtypes, on the device of their arguments."""

import contextlib
import math
import pickle
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import numpy_calls
import pytest
from support import check

import ironwarp as iw
from ironwarp import _signals

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::numpy.exceptions.ComplexWarning")

DTYPES = ["float64", "float32", "int32", "complex128"]


def lines(text: str) -> list[str]:
    return text.strip().splitlines()


WITH_ARRAYS = lines(numpy_calls.WITHOUT_WAITING) + lines(numpy_calls.WAITING)


def host_arrays(dtype: str) -> dict[str, Any]:
    rng = np.random.default_rng(7)

    def drawn(*shape: int) -> Any:
        real = rng.integers(-4, 6, shape)
        return (real + 1j * rng.integers(-2, 3, shape) if np.dtype(dtype).kind == "c" else real).astype(dtype)

    holes = drawn(3, 4).astype(np.result_type(dtype, 0.0))
    holes[:, 1] = holes[0, 2] = np.nan
    flags = np.array([[1, 0, 1, 1], [0, 1, 1, 0], [1, 1, 0, 0]], bool)
    vectors = {"v": drawn(7), "w": drawn(4), "i": np.array([2, 0, 1, 2, 0])}
    return {"x": drawn(2, 3, 4), "m": drawn(4, 3), "holes": holes, "flags": flags, **vectors}


def evaluated(call: str, module: Any, arrays: dict[str, Any]) -> Any:
    scope = {**arrays, "m": arrays["m"].T, "v": arrays["v"][::-1], "np": module}
    *statements, value = call.split("; ")
    for statement in statements:
        exec(statement, scope)  # noqa: S102
    return eval(value, scope)


def device_arrays(dtype: str, device: iw.Device) -> dict[str, iw.Array]:
    return {name: iw.asarray(host, device=device) for name, host in host_arrays(dtype).items()}


def assert_same(got: Any, expected: Any, device: iw.Device) -> None:
    if isinstance(expected, tuple | list):
        for one, other in zip(got, expected, strict=True):
            assert_same(one, other, device)
    elif isinstance(got, iw.Array):
        check(got, expected, 16, 4)
        assert got.device == device
    elif isinstance(got, np.ndarray):
        # NumPy's own function made it, of no array of ironwarp's.
        raise TypeError("the result is on the host")
    else:
        assert got == expected


@contextlib.contextmanager
def no_downloads() -> Iterator[None]:
    def refuse(*arguments: Any, **keywords: Any) -> None:
        raise AssertionError("an array was copied to the host")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(iw.Array, "__array__", refuse)
        yield


@pytest.mark.parametrize("call", WITH_ARRAYS)
def test_a_call_gives_what_numpy_does(fast_device: iw.Device, call: str) -> None:
    results = 0
    for dtype in DTYPES:
        try:
            expected = evaluated(call, np, host_arrays(dtype))
        except TypeError:
            with fast_device, pytest.raises(TypeError):
                evaluated(call, iw, device_arrays(dtype, fast_device))
            continue
        with fast_device, no_downloads():
            got = evaluated(call, iw, device_arrays(dtype, fast_device))
        assert_same(got, expected, fast_device)
        results += 1
    assert results > 0


#: NumPy does not ask an argument to answer these.
NEVER_DISPATCHED = [
    *["array", "asarray", "ascontiguousarray", "asfortranarray", "zeros", "ones", "full", "ndarray", "eye", "identity"],
    *["tri", "indices", "fromfunction", "r_", "c_"],
]


def is_dispatched(call: str) -> bool:
    return "np." in call and not any(f"np.{name}{bracket}" in call for name in NEVER_DISPATCHED for bracket in "([")


@pytest.mark.parametrize("call", list(filter(is_dispatched, WITH_ARRAYS)))
def test_numpys_own_function_computes_on_the_arrays_device(call: str) -> None:
    emulator = iw.Device("emulator")
    dtype = "int32" if "bitwise" in call else "float32"
    with no_downloads():
        got = evaluated(call, np, device_arrays(dtype, emulator))
    assert_same(got, evaluated(call, np, host_arrays(dtype)), emulator)


@pytest.mark.parametrize("call", lines(numpy_calls.WITHOUT_WAITING))
def test_a_call_does_not_wait(call: str) -> None:
    """A graph refuses whatever reads a value on the host, or uploads one."""
    with iw.Device("cpu") as cpu:
        arrays = device_arrays("int32" if "bitwise" in call else "float64", cpu)
        graph = iw.Graph(lambda: evaluated(call, iw, arrays))
    assert graph.replay() is graph.result


@pytest.mark.parametrize("call", lines(numpy_calls.FROM_NOTHING))
def test_new_arrays_go_to_the_default_device(device: iw.Device, call: str) -> None:
    with device:
        got = eval(call, {"np": iw})
    assert_same(got, eval(call, {"np": np}), device)


@pytest.mark.parametrize("call", lines(numpy_calls.MISTAKES))
def test_a_mistake_raises_what_numpy_does(call: str) -> None:
    with pytest.raises(Exception) as theirs:
        evaluated(call, np, host_arrays("float64"))
    kind = next(kind for kind in theirs.type.__mro__ if not kind.__module__.startswith("numpy._"))
    with iw.Device("cpu") as cpu, pytest.raises(kind):
        evaluated(call, iw, device_arrays("float64", cpu))


def every_size_of_float(dtype: str) -> Any:
    """Random bit patterns, and the numbers at the edges of the range and next to powers of two."""
    info = np.finfo(dtype)
    drawn = np.frombuffer(np.random.default_rng(3).bytes(4000 * info.bits // 8), dtype)
    powers = np.ldexp(np.ones((), dtype), np.arange(info.minexp - info.nmant, info.maxexp))
    edges = np.array([0, np.inf, np.nan, info.max], dtype)
    positive = np.concatenate([drawn, powers, np.nextafter(powers, np.zeros((), dtype)), edges])
    return np.concatenate([positive, -positive])


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_floats_are_taken_apart_and_scaled_exactly(fast_device: iw.Device, dtype: str) -> None:
    host = every_size_of_float(dtype)
    x = iw.asarray(host, device=fast_device)
    for name in ["frexp", "modf"]:
        for got, expected in zip(getattr(iw, name)(x), getattr(np, name)(host), strict=True):
            check(got, expected)
            check(iw.signbit(got) & (got == 0), np.signbit(expected) & (expected == 0))
    span = 2 * np.finfo(dtype).maxexp + 60
    exponents = np.random.default_rng(4).integers(-span, span, host.size)
    exponents[:4] = [-(2**63), 2**63 - 1, -(2**31), 2**31]
    check(iw.ldexp(x, exponents), np.ldexp(host, exponents))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_roots_and_powers_are_accurate_over_the_whole_range(fast_device: iw.Device, dtype: str) -> None:
    host = every_size_of_float(dtype)
    x = iw.asarray(host, device=fast_device)
    for name, ulps in [("cbrt", 1), ("exp2", 2), ("deg2rad", 1), ("rad2deg", 1)]:
        check(getattr(iw, name)(x), getattr(np, name)(host.astype(np.longdouble)).astype(dtype), ulps)
    info = np.finfo(dtype)
    whole = np.arange(info.minexp - info.nmant, info.maxexp)
    check(iw.exp2(iw.asarray(whole, dtype, device=fast_device)), np.ldexp(np.ones((), dtype), whole))
    roots = np.arange(min(2 ** (info.nmant // 3), 50_000)).astype(dtype)
    check(iw.cbrt(iw.asarray(roots**3, device=fast_device)), roots)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
def test_a_long_convolution_is_done_in_pieces(fast_device: iw.Device, mode: str, monkeypatch: Any) -> None:
    monkeypatch.setattr(_signals, "_PIECE", 2000)
    rng = np.random.default_rng(5)
    for lengths in [(100, 45), (100, 57), (3000, 20)]:
        a, v = (rng.integers(-9, 10, length) for length in lengths)
        check(iw.convolve(iw.asarray(a, device=fast_device), v, mode), np.convolve(a, v, mode))


def test_a_dtypes_name_is_a_dtype_and_makes_numbers() -> None:
    for name in ["bool", "int8", "uint64", "float16", "float32", "complex128"]:
        ours = getattr(iw, name)
        theirs = np.dtype(name)
        assert ours == theirs == ours and theirs in {ours} and ours == name and ours != iw.int32 != ours
        assert isinstance(ours, np.dtype) and np.dtype(ours) is theirs and np.ones(1, ours).dtype == theirs
        assert (str(ours), ours.itemsize, ours.kind, ours.type) == (name, theirs.itemsize, theirs.kind, theirs.type)
        assert type(ours(1)) is theirs.type and isinstance(ours(1), ours) and not isinstance("1", ours)
        assert pickle.loads(pickle.dumps(ours)) is ours
    assert iw.float64 not in (None, object())
    assert iw.bfloat16(iw.ones(2)).dtype == iw.bfloat16 and iw.issubdtype(iw.bfloat16, iw.floating)


def test_ndarray_stands_for_the_class_of_arrays() -> None:
    assert isinstance(iw.ones(1), iw.ndarray) and issubclass(iw.Array, iw.ndarray)
    assert not isinstance(np.ones(1), iw.ndarray)


def test_an_array_goes_to_the_host_as_in_cupy(device: iw.Device) -> None:
    host = np.arange(6.0).reshape(2, 3)
    x = iw.zeros((2, 3), device=device)
    x.set(host)
    out = np.empty((2, 3))
    for got in [x.get(), iw.asnumpy(x), iw.asnumpy(host), x.get(out=out), x.get(order="F")]:
        assert type(got) is np.ndarray and (got == host).all()
    assert (out == host).all() and x.get(order="F").flags.f_contiguous
    assert iw.get_array_module(1, x) is iw and iw.get_array_module(host) is np
    assert (math.floor(x[1, 0] / 2), math.ceil(x[1, 0] / 2), math.trunc(-x[1, 0] / 2)) == (1, 2, -1)
    with pytest.raises(TypeError, match="float64"):
        x.set(host.astype("float32"))
    with pytest.raises(ValueError, match="shape"):
        x.get(out=np.empty(6))


def test_a_device_is_the_default_within_its_context_and_its_thread() -> None:
    outside = iw.Device()
    seen = []
    with iw.cuda.Device("emulator") as emulator:
        with pytest.raises(ZeroDivisionError), iw.Device("cpu"):
            seen.append(iw.ones(1).device)
            raise ZeroDivisionError
        thread = threading.Thread(target=lambda: seen.append(iw.Device()))
        thread.start()
        thread.join()
        seen += [
            iw.exp(1.0).device,
            iw.random.default_rng(1).random(2).device,
            iw.random.rand(2).device,
            iw.cuda.Device(),
        ]
        iw.Device("cpu").use()
        seen.append(iw.ones(1).device)
    assert seen == ["cpu", outside, *[emulator] * 4, "cpu"] and iw.Device() == outside


def test_a_gpu_is_chosen_by_its_number(gpu: iw.Device) -> None:
    with iw.Device("cpu"), iw.cuda.Device(0):
        assert iw.ones(1).device == gpu and iw.cuda.runtime.getDevice() == gpu.id == 0


def test_cupys_ways_to_wait_and_to_time(device: iw.Device) -> None:
    with device, iw.cuda.Stream(non_blocking=True) as stream:
        start = stream.record()
        x = iw.ones(100) * 2
        end = iw.cuda.Event()
        with pytest.raises(RuntimeError, match="recorded"):
            iw.cuda.get_elapsed_time(start, end)
        end.record()
        for waiter in [end, stream, iw.cuda.Stream.null, iw.cuda.get_current_stream(), iw.cuda.Device(), x.device]:
            waiter.synchronize()
        iw.cuda.runtime.deviceSynchronize()
        iw.get_default_memory_pool().free_all_blocks()
    assert iw.cuda.get_elapsed_time(start, end) > 0 and x.sum() == 200
    assert iw.cuda.is_available() == (iw.cuda.runtime.getDeviceCount() > 0)
    with pytest.raises((RuntimeError, ValueError)):
        iw.cuda.Device(999)


def test_floating_point_errors_can_only_be_ignored() -> None:
    with iw.errstate(divide="ignore"):
        assert np.geterr()["divide"] == "ignore"
    with pytest.raises(ValueError, match="does not report"):
        iw.errstate(invalid="raise")


def test_a_ufunc_with_out_alone_runs_no_python(device: iw.Device) -> None:
    x = iw.ones(3, device=device)
    called = []
    sys.setprofile(lambda frame, event, argument: called.append(frame.f_code.co_name) if event == "call" else None)
    try:
        iw.add(x, 1, x)
        iw.multiply(x, iw.abs(x), out=x)
    finally:
        sys.setprofile(None)
    assert called == []
    check(x, [4.0, 4.0, 4.0])
    check(iw.add(1, [2], out=x), [3.0, 3.0, 3.0])
    check(iw.sigmoid(x * 0, dtype=iw.float32), np.float32([0.5] * 3))


@pytest.mark.parametrize("write", [iw.savez, iw.savez_compressed])
def test_arrays_are_saved_under_numpys_names(tmp_path: Path, write: Any) -> None:
    x = iw.arange(3.0)
    write(tmp_path / "two", x, twice=2 * x)
    with np.load(tmp_path / "two.npz") as saved:
        iw.testing.assert_array_equal(x, saved["arr_0"])
        iw.testing.assert_allclose(2 * x, saved["twice"])
        with pytest.raises(AssertionError):
            iw.testing.assert_allclose(x, saved["twice"])
    with pytest.raises(ValueError, match="arr_0"):
        write(tmp_path / "clash", x, arr_0=x)
