"""The options of `matmul`, against NumPy."""

import numpy as np
import pytest

import ironwarp as iw


def test_int8_gives_int32(fast_device):
    a, b = np.random.default_rng(1).integers(-128, 128, (2, 400, 400), dtype=np.int8)
    product = iw.matmul(iw.asarray(a, device=fast_device), iw.asarray(b, device=fast_device), dtype=np.int32)
    np.testing.assert_array_equal(product.numpy(), np.matmul(a, b, dtype=np.int32), strict=True)


def test_plain_arithmetic_rounds_each_product_once(fast_device):
    a, b = np.random.default_rng(2).standard_normal((2, 600, 600), dtype=np.float32)
    diagonal = np.diag(b.diagonal())
    product = iw.matmul(iw.asarray(a, device=fast_device), iw.asarray(diagonal, device=fast_device), precision="fma")
    np.testing.assert_array_equal(product.numpy(), a * b.diagonal(), strict=True)


def test_an_unknown_precision_is_refused():
    with pytest.raises(ValueError, match='`precision` is "auto" or "fma", not \'tf32\''):
        iw.matmul(iw.eye(2), iw.eye(2), precision="tf32")
