"""What the tests with scikit-learn, SciPy and Dask share."""

import os
from typing import Any

import numpy as np
import pytest

import ironwarp as iw

#: SciPy reads this variable when it is first imported, which may be for another test.
needs_array_api_mode = pytest.mark.skipif(os.environ.get("SCIPY_ARRAY_API") != "1", reason="SCIPY_ARRAY_API is not 1")


def assert_close_on(device: iw.Device, got: Any, expected: Any, tolerance: float) -> None:
    """Where another library gives NumPy's arrays for NumPy's, it must give ironwarp's for ironwarp's, on their device."""
    if isinstance(expected, tuple | list):
        for one, other in zip(got, expected, strict=True):
            assert_close_on(device, one, other, tolerance)
    elif hasattr(expected, "pvalue"):
        assert_close_on(device, [got.statistic, got.pvalue], [expected.statistic, expected.pvalue], tolerance)
    else:
        if np.ndim(expected) > 0:
            assert type(got) is iw.Array and got.device == device and got.shape == expected.shape
        np.testing.assert_allclose(iw.asnumpy(got), expected, rtol=tolerance, atol=tolerance)
