"""Order statistics and interpolation, against NumPy."""

import numpy as np
import pytest
from support import ALL_DTYPES, check

import ironwarp as iw
from ironwarp._partitioning import argpartition, lexsort, partition, top_k
from ironwarp._quantiles import median, percentile, quantile
from ironwarp._searching import interp

METHODS = [
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf", "hazen", "weibull"),
    *("linear", "median_unbiased", "normal_unbiased", "lower", "higher", "midpoint", "nearest"),
]


def sample(shape, dtype="float64", seed=0):
    return np.random.default_rng(seed).uniform(0, 60, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_median(device, dtype):
    host = sample((3, 4, 5), dtype)
    if host.dtype.kind in "fc":
        host[1, 2, 3] = np.nan
    own = iw.asarray(host, device=device)
    for axis, keepdims in ((None, False), (0, False), (1, True), ((2, 0), True), (-1, False)):
        check(median(own, axis, keepdims=keepdims), np.median(host, axis, keepdims=keepdims))


@pytest.mark.parametrize("method", METHODS)
def test_every_method(device, method):
    shares = np.linspace(0, 1, 41)
    for dtype, shape in (("float64", (8, 2)), ("float32", (5, 3)), ("int16", (10, 1)), ("float64", (1, 2))):
        host = sample(shape, dtype)
        own = iw.asarray(host, device=device)
        check(quantile(own, shares, 0, method=method), np.quantile(host, shares, 0, method=method))
        for q in (0.3, 1, np.float64(0.5)):
            check(quantile(own, q, method=method), np.quantile(host, q, method=method))


def test_shapes_nans_and_refusals(device):
    host = sample((3, 4, 5), "float32")
    host[0, 0, 0] = np.nan
    own = iw.asarray(host, device=device)
    for q in (40, [], [[10, 50], [90, 100]]):
        check(percentile(own, q, (0, 2), None, False, "linear", True), np.percentile(host, q, (0, 2), keepdims=True))
    out = iw.zeros((3, 5), device=device)
    assert median(own, 1, out) is out
    check(out, np.median(host, 1).astype(float))
    check(median(own[:0], 0), np.full((4, 5), np.nan, np.float32))
    check(quantile(own[:0], 0.5, 1), np.zeros((0, 5), np.float32))
    for q, options in ((1.5, {}), (np.nan, {}), (0.5, {"method": "none"}), (0.5, {"weights": host})):
        with pytest.raises(ValueError, match="quantile|method"):
            quantile(own, q, **options)
    with pytest.raises(TypeError):
        quantile(own * 1j, 0.5)


def test_weighted_quantiles(device):
    host = sample((4, 9))
    host[2, 2] = np.nan
    weights = np.random.default_rng(1).integers(0, 4, (4, 9))
    for axis, own in ((None, weights), (1, weights), (1, weights[0])):
        options = {"axis": axis, "method": "inverted_cdf", "weights": own}
        shares = [0, 0.25, 0.7, 1]
        check(quantile(iw.asarray(host, device=device), shares, **options), np.quantile(host, shares, **options))


def test_partitions_and_the_top(device):
    host = sample((4, 30), "int8")
    own = iw.asarray(host, device=device)
    for places, axis in (([3, -1], -1), (2, 0), (50, None)):
        for result in (partition(own, places, axis), iw.take_along_axis(own, argpartition(own, places, axis), axis)):
            check(iw.take(result, places, axis=axis), np.sort(host, axis).take(places, axis))
            check(iw.sort(result, axis=axis or 0), np.sort(host, axis))
    with pytest.raises(ValueError, match="place 30"):
        partition(own, 30)
    for k in (0, 2, 30):
        for mode, keys in (("largest", -host), ("smallest", host)):
            values, indices = top_k(own, k, mode=mode)
            check(indices, np.argsort(keys, kind="stable")[:, :k])
            check(values, np.take_along_axis(host, indices.numpy(), 1))
    with pytest.raises(ValueError, match="fewer than 5"):
        top_k(own, 5, axis=0)


def test_lexsort(device):
    keys = [sample((6, 20), dtype, seed) // 20 for seed, dtype in enumerate(["float32", "uint8", "int64"])]
    for axis in (0, -1):
        check(lexsort([iw.asarray(keys[0], device=device), *keys[1:]], axis), np.lexsort(keys, axis))
    check(lexsort(iw.asarray(keys[1], device=device)), np.lexsort(keys[1]))


def test_interp(device):
    x = np.array([[-5, 0, 0.5, 1], [2, 2.5, 7, 9], [np.nan, np.inf, 3.25, 6]])
    xp = np.array([0, 1, 2, 2, 4, 7])
    own = iw.asarray(x, device=device)
    for fp in ([3, 1, 4, 1, 5, 9], [1, np.inf, np.inf, 2, -np.inf, 0], np.arange(6) * (1 - 2j)):
        for options in ({}, {"left": -1, "right": 20}):
            check(interp(own, xp, fp, **options), np.interp(x, xp, fp, **options), ulps=2)
    check(
        interp(own[:2], [5, 1, 3], [1, 2, 4], period=-3.5), np.interp(x[:2], [5, 1, 3], [1, 2, 4], period=-3.5), ulps=2
    )
    check(interp(own[0], [0.5], [2], 1), np.interp(x[0], [0.5], [2], 1))
    with pytest.raises(ValueError, match="interp"):
        interp(own, [1, 2], [1])
