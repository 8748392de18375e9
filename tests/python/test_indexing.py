"""Keys of every kind, for reading, writing and adding, against NumPy."""

import sys
from typing import Any

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp
from numpy.typing import NDArray
from support import ALL_DTYPES, arrays, check

import ironwarp as iw

Shape = tuple[int, ...]
SHAPES = hnp.array_shapes(min_dims=0, max_dims=4, min_side=1, max_side=4)
INDEX_DTYPES = ["int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]


class Three:
    def __index__(self) -> int:
        return 3


@st.composite
def index_arrays(draw: st.DrawFn, length: int, overshoot: int) -> NDArray[Any]:
    """Their shapes broadcast with each other. The indices often repeat, and go up to `overshoot` past an end."""
    dtype = draw(st.sampled_from(INDEX_DTYPES))
    lowest = 0 if dtype.startswith("u") else -length - overshoot
    shape = draw(st.sampled_from([(), (1,), (5,), (2, 1), (2, 5)]))
    return draw(hnp.arrays(dtype, shape, elements=st.integers(lowest, length - 1 + overshoot), fill=st.nothing()))


@st.composite
def keys(draw: st.DrawFn, shape: Shape) -> tuple[Any, ...]:
    """A key of NumPy's objects. Some are out of range, or do not broadcast."""
    overshoot = draw(st.sampled_from([0, 0, 0, 1]))
    parts: list[Any] = []
    axis = 0
    has_ellipsis = False
    while axis < len(shape) and draw(st.integers(0, 5)):
        kind = draw(st.sampled_from(["integer", "slice", "array", "array", "mask", "new", "bool", "ellipsis"]))
        length = shape[axis]
        used = 1
        if kind == "integer":
            parts.append(draw(st.integers(-length - overshoot, length - 1 + overshoot)))
        elif kind == "slice":
            bound = st.none() | st.integers(-6, 6)
            parts.append(slice(draw(bound), draw(bound), draw(st.sampled_from([None, 1, 2, -1, -3]))))
        elif kind == "array":
            parts.append(draw(index_arrays(length, overshoot)))
        elif kind == "mask":
            used = draw(st.integers(1, len(shape) - axis))
            parts.append(draw(hnp.arrays("bool", shape[axis : axis + used], fill=st.nothing())))
        elif kind == "ellipsis" and not has_ellipsis:
            has_ellipsis = True
            parts.append(...)
            # What follows an ellipsis belongs to the last axes.
            used = draw(st.integers(0, len(shape) - axis))
        else:
            parts.append(draw(st.booleans()) if kind == "bool" else None)
            used = 0
        axis += used
    return (*parts, *[slice(None)] * (len(shape) - axis)) if has_ellipsis else tuple(parts)


def respelled(key: tuple[Any, ...], spelling: str, device: iw.Device) -> tuple[Any, ...]:
    """The same key, with its NumPy arrays as they are, as lists, or on the device."""
    convert = {"numpy": np.asarray, "list": np.ndarray.tolist, "device": lambda part: iw.asarray(part, device=device)}
    return tuple(convert[spelling](part) if isinstance(part, np.ndarray) else part for part in key)


def numbered(shape: Shape, dtype: str, first: int = 0) -> NDArray[Any]:
    values = first + np.arange(np.prod(shape, dtype=int)).reshape(shape)
    return np.asarray(values * (1 - 2j) if dtype.startswith("complex") else values % 50).astype(dtype)


@settings(max_examples=150)
@given(
    shape=SHAPES,
    dtype=st.sampled_from(ALL_DTYPES),
    spelling=st.sampled_from(["numpy", "list", "device"]),
    data=st.data(),
)
def test_reading_writing_and_adding(
    device: iw.Device, shape: Shape, dtype: str, spelling: str, data: st.DataObject
) -> None:
    host = numbered(shape[::-1], dtype).T
    x = iw.asarray(host, device=device)
    key = data.draw(keys(shape))
    own_key = respelled(key, spelling, device)
    try:
        expected = host[key]
    except IndexError:
        for access in [lambda: x[own_key], lambda: x.__setitem__(own_key, True), lambda: iw.add.at(x, own_key, True)]:
            with pytest.raises(IndexError):
                access()
        check(x, host)
        return
    if np.size(expected) == 0:
        # NumPy does not look at indices that pick nothing.
        return
    check(x[own_key], expected)

    full_shape = np.shape(expected)
    values = numbered(data.draw(st.sampled_from([full_shape, full_shape[1:], ()])), dtype, first=7)
    # NumPy promises no order among repeats, so this writes one element at a time.
    positions = np.arange(host.size).reshape(shape)[key]
    pairs = list(zip(np.ravel(positions), np.broadcast_to(values, full_shape).ravel(), strict=True))
    for position, value in pairs:
        host.flat[position] = value
    x[own_key] = iw.asarray(values, device=device) if spelling == "device" else values
    check(x, host)

    with np.errstate(over="ignore"):
        for position, value in pairs:
            host.flat[position] += value
    iw.add.at(x, own_key, values)
    check(x, host)


@pytest.mark.parametrize(
    "key",
    [
        Three(),
        np.uint8(2),
        (np.int64(-1), Three()),
        slice(np.int16(1), Three()),
        slice(-(10**30), 10**30, 10**30),
        slice(10**30, None, -(10**30)),
        slice(True, None),
        [],
        [[], []],
        [True, False, True, False],
        [1, True],
        [np.int8(1), 2],
        range(1, 3),
        ((0, 1), (2, 3)),
        np.True_,
        False,
        (),
    ],
    ids=lambda key: type(key).__name__,
)
def test_whatever_numpy_takes_is_a_key(fast_device: iw.Device, key: Any) -> None:
    host = numbered((4, 5), "int32")
    check(iw.asarray(host, device=fast_device)[key], host[key])


@pytest.mark.parametrize(
    "key", [10**30, -(2**63), np.uint64(2**63), "a", 1.5, [0.5], [0, 10**30], np.ones(1), (..., ...), {0}, [None]]
)
def test_other_keys_are_index_errors(key: Any) -> None:
    x = iw.zeros((4, 5), device="cpu")
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1


def test_a_slice_and_an_element_run_no_python_code() -> None:
    x = iw.zeros((4, 5), device="cpu")
    indices = iw.asarray([1, 3], device="cpu")
    called = []
    sys.setprofile(lambda frame, event, _: called.append(frame.f_code.co_name) if event == "call" else None)
    try:
        x[1:3, None, ::-1][0, ..., 2] = 7.0
        x[indices] = x[[1, 0]]
        value = iw.exp(x[1, 2] - 7).item()
    finally:
        sys.setprofile(None)
    assert (called, value) == ([], 1.0)


def test_an_index_out_of_range_writes_nothing(device: iw.Device) -> None:
    x = iw.zeros(3000, dtype="int16", device=device)
    indices = np.arange(3000)
    indices[-1] = 3000
    for write in [x.__setitem__, lambda *more: np.add.at(x, *more), lambda *more: iw.put_along_axis(x, *more)]:
        with pytest.raises(IndexError, match="3000"):
            write(indices, 1)
    assert not x.any()


def test_keys_and_values_come_from_any_device(device: iw.Device) -> None:
    other = "emulator" if device == "cpu" else "cpu"
    x = iw.zeros(3, dtype="uint8", device=device)
    x[iw.asarray([2, 0], device=other)] = iw.asarray([5.0, 6.0], device=other)
    np.add.at(x, [1, 1], [1, 2])
    check(x, np.array([6, 3, 5], "uint8"))


@pytest.mark.parametrize("key", [0, slice(None), [0], np.array([True, False])], ids=repr)
def test_a_value_that_does_not_fit_is_refused(fast_device: iw.Device, key: Any) -> None:
    x = iw.asarray([7, 8], dtype="uint8", device=fast_device)
    for value, kind in [
        (np.nan, ValueError),
        (np.inf, OverflowError),
        (300.0, OverflowError),
        (-1, OverflowError),
        (2**200, OverflowError),
        (1j, TypeError),
    ]:
        with pytest.raises(kind):
            x[key] = value
    with pytest.raises(TypeError, match="add.at"):
        iw.add.at(x, key, 0.5)
    with pytest.raises(TypeError, match="only `add`"):
        iw.divide.at(x, key, 2)
    check(x, np.array([7, 8], "uint8"))
    x[key] = 2.9
    assert x[0].item() == 2
    flags = x == 0
    flags[key] = 2**200
    assert flags[0].item() is True


def test_indexing_in_a_fused_function(device: iw.Device) -> None:
    def work(xp: Any, x: Any) -> Any:
        before = x * 2
        x[x > 2] = x[:2] + 10
        xp.add.at(x, (x > 5).nonzero()[0] - 3, x[3:] * 2)
        return xp.concatenate([before, x + 0, (x - 1)[[0, -1]]])

    check(iw.fuse(work)(iw, iw.arange(5, device=device)), work(np, np.arange(5)))


def test_a_graph_holds_a_write_through_a_mask(device: iw.Device) -> None:
    x = iw.asarray([1, -2, 3], device=device)
    graph = iw.Graph(lambda: x.__setitem__(x < 0, 0.0), device=device)
    x[...] = [-5, 6, -7]
    graph.replay()
    check(x, [0, 6, 0])
    with pytest.raises(ValueError, match="use `where` or"):
        iw.Graph(lambda: x[x > 0], device=device)


@given(host=arrays(ALL_DTYPES))
def test_nonzero_and_its_kin(device: iw.Device, host: NDArray[Any]) -> None:
    x = iw.asarray(host, device=device)
    check(np.flatnonzero(x), np.flatnonzero(host))
    check(np.argwhere(x), np.argwhere(host))
    if host.ndim == 0:
        with pytest.raises(ValueError):
            x.nonzero()
    else:
        for got, expected in zip(x.nonzero(), host.nonzero(), strict=True):
            check(got, expected)


@given(shape=hnp.array_shapes(max_dims=3, max_side=4), data=st.data())
def test_along_an_axis(device: iw.Device, shape: Shape, data: st.DataObject) -> None:
    host = numbered(shape, "float32")
    x = iw.asarray(host, device=device)
    axis = data.draw(st.none() | st.integers(-len(shape), len(shape) - 1))
    length = host.size if axis is None else shape[axis]
    lens = [3] if axis is None else [data.draw(st.sampled_from([1, side])) for side in shape]
    lens[axis or 0] = 3
    indices = data.draw(hnp.arrays("int16", tuple(lens), elements=st.integers(-length, length - 1)))
    taken = np.take_along_axis(host, indices, axis)
    check(np.take_along_axis(x, indices, axis), taken)
    for array in (host, x):
        np.put_along_axis(array, indices, -1 - taken, axis)
    check(x, host)


def test_many_arrays_are_joined(device: iw.Device) -> None:
    parts = [numbered((2, 1 + number % 3), "int16", number) for number in range(200)]
    own = [iw.asarray(part, device=device) for part in parts]
    check(iw.concatenate(own, -1), np.concatenate(parts, -1))
    check(iw.concat([parts[0], own[3], [[1j]]]), np.concatenate([parts[0], parts[3], [[1j]]]))
    check(iw.stack(own[::3], axis=-2), np.stack(parts[::3], axis=-2))
    for join, axis in [(iw.concat, 2), (iw.concat, -3), (iw.stack, 3), (iw.stack, -4)]:
        with pytest.raises(np.exceptions.AxisError):
            join(own[::3], axis=axis)


@pytest.mark.parametrize("name", ["multiply", "minimum", "maximum"])
def test_other_functions_have_at(device, name):
    key = ([0, 2, 0, -1, 0], slice(1, None))
    for dtype in ("bool", "uint8", "int64", "float16", "float64", "complex64"):
        host = (np.arange(9) % 4).reshape(3, 3).astype(dtype)
        values = np.array([[2, 1], [1, 3], [3, 0], [2, 2], [1, 4]], dtype)
        x = iw.asarray(host, device=device)
        getattr(iw, name).at(x, key, values)
        getattr(np, name).at(host, key, values)
        check(x, host)
