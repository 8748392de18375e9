"""Searches, sets, running results and repeats, against NumPy."""

import numpy as np
import pytest
from support import ALL_DTYPES, check

import ironwarp as iw
from ironwarp._reinterpreting import view
from ironwarp._repeating import repeat
from ironwarp._running import cumprod, cumulative_prod, running_maximum, running_minimum
from ironwarp._searching import digitize, searchsorted
from ironwarp._sets import isin, unique, unique_all


def repeating(seed, shape, dtype, spread=6):
    """Values from a few, so that they repeat. Floats have infinities and NaNs among them."""
    random = np.random.default_rng(seed)
    if np.dtype(dtype).kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (repeating(seed + part, shape, "float32", 2) for part in (0, 1000))
        return values
    values = random.integers(-spread, spread, shape).astype(dtype)
    if values.dtype.kind == "f":
        special = random.choice([np.nan, np.inf, -np.inf, -0.0], shape).astype(dtype)
        return np.where(random.random(shape) < 0.15, special, values)
    return values


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_searchsorted(device, dtype):
    for length in (0, 1, 2, 16, 17, 100):
        table = np.sort(repeating(length, length, dtype))
        values = repeating(1, (5, 8), dtype, 8).T
        for side in ("left", "right"):
            check(searchsorted(iw.asarray(table, device=device), values, side), np.searchsorted(table, values, side))


def test_searchsorted_promotes_and_takes_a_sorter(device):
    table = np.array([30, 10, 20, 255], np.uint8)
    own = iw.asarray(table, device=device)
    for value in (19.5, -1, 300, [10, 20]):
        check(searchsorted(own, value, "right", [1, 2, 0, 3]), np.searchsorted(table, value, "right", [1, 2, 0, 3]))
    with pytest.raises(ValueError, match="one axis"):
        searchsorted(own.reshape(2, 2), 1)
    with pytest.raises(ValueError, match="side"):
        searchsorted(own, 1, "middle")


def test_digitize(device):
    values = repeating(0, 50, "float64")
    for edges in ([-2, 0, 0, 3], [3, 0, 0, -2], [1], [2, 2], []):
        for right in (False, True):
            check(digitize(iw.asarray(values, device=device), edges, right), np.digitize(values, edges, right))
    with pytest.raises(ValueError, match="ascend or descend"):
        digitize(iw.asarray(values, device=device), [1, 3, 2])


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_unique(device, dtype):
    for shape in ((), (0,), (7, 9)):
        host = repeating(2, shape, dtype)
        own = iw.asarray(host, device=device)
        for equal_nan in (False, True):
            expected = np.unique(host, True, True, True, equal_nan=equal_nan)
            for got, wanted in zip(unique(own, True, True, True, equal_nan=equal_nan), expected, strict=True):
                check(got, wanted)
            check(unique(own, equal_nan=equal_nan), expected[0])
        check(unique_all(own).inverse_indices, np.unique_all(host).inverse_indices)


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "complex64"])
def test_unique_along_an_axis(device, dtype):
    for shape, axis in (((40, 3), 0), ((5, 40), -1), ((2, 30, 1), 1), ((0, 3), 0), ((3, 0), 0), ((20,), 0)):
        host = repeating(3, shape, dtype, 1)
        results = unique(iw.asarray(host, device=device), True, True, True, axis)
        for got, expected in zip(results, np.unique(host, True, True, True, axis), strict=True):
            check(got, expected)


def test_isin(device):
    for dtype in ("bool", "int8", "float32", "complex128"):
        host = repeating(4, (6, 7), dtype, 20)
        for count in (0, 3, 25):
            members = repeating(5, count, dtype, 20)
            check(isin(iw.asarray(host, device=device), members, invert=True), np.isin(host, members, invert=True))
    unsigned = np.array([0, 2**62 + 1, 2**64 - 1, *range(5, 15)], np.uint64)
    signed = np.array([-1, 2**62, *range(10, 20)])
    for host, members in ((unsigned, signed), (signed, unsigned)):
        check(isin(iw.asarray(host, device=device), members), [value in members.tolist() for value in host.tolist()])


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_running_results(device, dtype):
    for shape, axis in (((0,), 0), ((1,), 0), ((2, 4), 1), ((5, 2), 0), ((2, 8), -1), ((2, 70, 2), 1)):
        host = repeating(6, shape, dtype, 50)
        own = iw.asarray(host, device=device)
        if host.dtype.kind != "c":
            check(running_minimum(own, axis), np.minimum.accumulate(host, axis))
            check(running_maximum(own, axis), np.maximum.accumulate(host, axis))
        if host.dtype.kind in "fc":
            host = np.random.default_rng(0).uniform(0.8, 1.2, shape).astype(dtype) * (1j if "x" in dtype else -1)
        products = cumprod(iw.asarray(host, device=device), axis)
        check(products, np.cumprod(host, axis).astype(products.dtype), ulps=16)


def test_a_running_product_does_not_overflow_in_the_middle(device):
    lines = [np.arange(1000.0), np.array([1e-300, 1, 1, 1, 1e300, 1e300, 1, 1, 1e-5, np.inf, -1, 0, 2])]
    for host in (*lines, np.array([5e-324, 1, 1, 1, 1e308, 1e308, 2, 2, 2])):
        with np.errstate(all="ignore"):
            check(cumprod(iw.asarray(host, device=device)), np.cumprod(host), ulps=8)
    host = np.arange(1, 7, dtype=np.int8).reshape(2, 3)
    options = {"axis": 1, "dtype": "int8", "include_initial": True}
    check(cumulative_prod(iw.asarray(host, device=device), **options), np.cumulative_prod(host, **options))


def test_repeat(device):
    host = np.arange(12.0).reshape(3, 4).T
    own = iw.asarray(host, device=device)
    for counts, axis in ((2, None), (0, 1), (3, 0), ([2], 1), ([0, 3, 1], -1), ([0, 0, 0, 0], 0), (range(12), None)):
        check(repeat(own, counts, axis), np.repeat(host, counts, axis))
    check(repeat(own[:0], [1, 2, 0], 1), np.repeat(host[:0], [1, 2, 0], 1))
    for counts in (-1, [1, -1, 1], [1, 2], [[1, 2, 3]], 2**62, [2**62, 2**62, 1]):
        with pytest.raises(ValueError, match="repeat"):
            repeat(own, counts, 1)


def test_view(device):
    host = np.arange(24, dtype=np.int32).reshape(3, 8)
    own = iw.asarray(host, device=device)
    for dtype in ("uint8", "float32", "int64", "complex128"):
        check(view(own[::-1, 4:], dtype), host[::-1, 4:].view(dtype))
    view(own, "uint8")[0, 1] = 1
    assert own[0, 0] == 256
    for part, why in ((own[:, ::2], "consecutive"), (own[:, :3], "whole number"), (own[:, 1:3], "aligned")):
        with pytest.raises(ValueError, match=why):
            view(part, "int64")
