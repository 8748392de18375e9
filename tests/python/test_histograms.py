"""Histograms, against NumPy."""

import numpy as np
import pytest
from support import ALL_DTYPES, check

import ironwarp as iw
from ironwarp._histograms import bincount, histogram, histogram2d, histogram_bin_edges, histogramdd

REAL_DTYPES = [dtype for dtype in ALL_DTYPES if dtype not in ("bool", "complex64", "complex128")]


def check_all(results, expected, ulps=0):
    for got, wanted in zip(results, expected, strict=True):
        check(got, wanted, ulps)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_counts_and_edges_are_exact(device, dtype):
    # Tenths fall on and beside the edges, by the roundings of each dtype.
    host = (np.random.default_rng(0).integers(0, 1000, (20, 30)) / 10).astype(dtype)
    own = iw.asarray(host, device=device)
    ranges = [None, (0.1, 70.1), (3, 3), (np.float32(0.1), np.float32(99.1)), (np.float64(0), 50)]
    for bins, ends in [(bins, ends) for bins in (1, 10, 70) for ends in ranges]:
        check_all(histogram(own.T, bins, ends), np.histogram(host.T, bins, ends))
    for edges in ([0.1, 0.3, 0.3, 50.7, 99.9], np.arange(0, 100, 7), [-np.inf, 20, np.inf], [5, 5], [5]):
        check_all(histogram(own, edges), np.histogram(host, edges))


def test_edge_cases(device):
    def own(values, dtype=None):
        return iw.asarray(values, dtype=dtype, device=device)

    for values in ([], [2.5], [1e-300, 3e-300], [-1e307, 5e306, 1e307]):
        check_all(histogram(own(values), 4), np.histogram(values, 4))
    large = 2**60 + np.arange(6)
    check_all(histogram(own(large), large[1::2]), np.histogram(large, large[1::2]))
    check_all(histogram(own([np.nan, 1, np.inf]), 2, (0, 2)), np.histogram([np.nan, 1, np.inf], 2, (0, 2)))
    refused = [([1, np.nan], 3, None), ([1], 0, None), ([1], 3, (2, 1)), ([1], [2, 1], None), ([1], "none", None)]
    for values, bins, ends in [*refused, ([1, 1 + 2**-52], 5, None), ([1], [[1, 2]], None)]:
        with pytest.raises(ValueError, match="histogram|bins"):
            histogram(own(values), bins, ends)
    with pytest.raises(ValueError, match="weights"):
        histogram(own([1, 2]), weights=[1])


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32", "float64", "complex128"])
def test_weights_and_density(device, dtype):
    random = np.random.default_rng(1)
    host = random.normal(size=60)
    weights = (random.integers(1, 3, 60) * (1 + 2j if dtype == "complex128" else 1)).astype(dtype)
    own = iw.asarray(host, device=device)
    for bins in (7, [-1, 0, 0.5, 3]):
        check_all(histogram(own, bins, None, False, weights), np.histogram(host, bins, None, False, weights))
        check_all(histogram(own, bins, None, True, weights), np.histogram(host, bins, None, True, weights), ulps=8)
    huge = np.array([2**60 + 1, 2])
    check(histogram(own[:2], [-9, 9], weights=huge)[0], [huge.sum()])


@pytest.mark.parametrize("rule", ["auto", "doane", "fd", "rice", "scott", "sqrt", "sturges", "stone"])
def test_rules_for_the_bins(fast_device, rule):
    values = np.random.default_rng(2).gamma(2, 5, 500)
    for host, ends in ((values, None), (values, (2, 20)), (values.astype(int), None), (np.ones(3), None)):
        got = histogram_bin_edges(iw.asarray(host, device=fast_device), rule, ends)
        check(got, np.histogram_bin_edges(host, rule, ends))


def test_several_dimensions(device):
    random = np.random.default_rng(3)
    points = (random.integers(0, 50, (200, 3)) / 10).astype(np.float32)
    weights = random.integers(1, 9, 200) / 4
    own = iw.asarray(points, device=device)
    for bins, ends in ((4, None), ([3, 5], [(1, 4), (0.3, 2.3)]), ([0, 1, 2.5, 4.9], None), ([2, [0, 1, 3]], None)):
        for options in ({}, {"weights": weights, "density": True}):
            expected = np.histogram2d(points[:, 0], points[:, 1], bins, ends, **options)
            check_all(histogram2d(own[:, 0], own[:, 1], bins, ends, **options), expected, ulps=4 * len(options))
    counts, edges = histogramdd(own, (2, 3, 4))
    expected_counts, expected_edges = np.histogramdd(points, (2, 3, 4))
    check_all([counts, *edges], [expected_counts, *expected_edges])


def test_bincount(device):
    for dtype in ("bool", "uint8", "int16", "uint32", "int64"):
        host = np.random.default_rng(4).integers(0, 30, 100).astype(dtype)
        own = iw.asarray(host, device=device)
        check(bincount(own[::2]), np.bincount(host[::2]))
        check(bincount(own, np.arange(100), 40), np.bincount(host, np.arange(100), 40))
    check(bincount(own[:0], minlength=2), np.zeros(2, int))
    for values, kind in (([1, -1], ValueError), ([[1]], ValueError), ([1.0], TypeError), ([2**62], ValueError)):
        with pytest.raises(kind, match="bincount"):
            bincount(iw.asarray(values, device=device))
