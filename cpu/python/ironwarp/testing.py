"""NumPy's assertions, under CuPy's name for them. Each copies its arrays to the host, to compare them there."""

from numpy.testing import assert_allclose, assert_array_almost_equal, assert_array_equal, assert_array_less

__all__ = ["assert_allclose", "assert_array_almost_equal", "assert_array_equal", "assert_array_less"]
