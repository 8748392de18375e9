"""`pad`, against NumPy."""

import numpy as np
import pytest
from support import check

import ironwarp as iw
from ironwarp._padding import pad

MODES = [
    *((mode, {}) for mode in ["constant", "edge", "wrap", "reflect", "symmetric", "linear_ramp"]),
    *((mode, {}) for mode in ["maximum", "minimum", "mean", "median"]),
    ("constant", {"constant_values": ((1, 2.5), (3, 4))}),
    ("linear_ramp", {"end_values": (7, 20)}),
    ("reflect", {"reflect_type": "odd"}),
    ("symmetric", {"reflect_type": "odd"}),
    ("mean", {"stat_length": ((2, 9), (1, 3))}),
    ("median", {"stat_length": 2}),
]


@pytest.mark.parametrize(("mode", "options"), MODES)
def test_every_mode(device, mode, options):
    for dtype, shape in (("float64", (3, 4)), ("int16", (4, 3)), ("float32", (1, 2))):
        host = np.random.default_rng(0).integers(0, 50, shape).astype(dtype)
        own = iw.asarray(host, device=device)
        for widths in (1, (0, 2), ((9, 2), (3, 14))):
            check(pad(own, widths, mode, **options), np.pad(host, widths, mode, **options), ulps=4)


def test_other_forms_and_refusals(device):
    host = np.arange(6.0).reshape(2, 3)
    own = iw.asarray(host, device=device)

    def mark(line, widths, axis, options):
        line[: widths[0]] = axis + options["first"]

    check(pad(own, 2, mark, first=10), np.pad(host, 2, mark, first=10))
    check(pad(own, {-1: (1, 2)}), np.pad(host, ((0, 0), (1, 2))))
    check(pad(own, [[1], [2]], "wrap"), np.pad(host, [[1], [2]], "wrap"))
    check(pad(own[:0], ((0, 0), (1, 1)), "edge"), np.pad(host[:0], ((0, 0), (1, 1)), "edge"))
    check(pad(own[:0], 1, constant_values=np.nan), np.pad(host[:0], 1, constant_values=np.nan))
    check(pad(own > 2, 1), np.pad(host > 2, 1))
    refused = [(own, -1, "edge", {}), (own, (1, 2, 3), "edge", {}), (own, 1, "none", {}), (own[:0], 1, "edge", {})]
    for x, widths, mode, options in [*refused, (own, 1, "edge", {"end_values": 1}), (own, 2**62, "edge", {})]:
        with pytest.raises(ValueError, match="pad"):
            pad(x, widths, mode, **options)
    with pytest.raises(TypeError, match="pad_width"):
        pad(own, 1.5)
