"""For `test_arguments.py`: the arguments that NumPy's functions need, and values that only one function's parameters take."""

from typing import Any

import numpy as np

VECTOR = np.array([3.0, -1.0, 4.0, 1.5, -5.0, 9.0, 4.0])
MATRIX = np.array([[2.0, -1.0, 0.5, 7.0], [1.5, 3.0, -2.0, 0.0], [4.0, 0.25, 1.0, 3.0]])
HOLES = np.array([np.nan, np.inf, -np.inf, 2.0])
SMALL = np.array([2, 0, 1, 2])
FLAGS = MATRIX > 1
WEIGHTS = np.array([1.0, 2.0, 3.0, 1.0])
EDGES = np.array([-2.0, 0.0, 1.5, 4.0])


def each(names: str, value: Any) -> dict[str, Any]:
    return dict.fromkeys(names.split(), value)


#: The arguments that a function needs, where one array of three axes will not do.
REQUIRED: dict[str, list[Any]] = {
    **each("corrcoef cov diag diagflat tril_indices_from triu_indices_from lexsort", [MATRIX]),
    **each("cumulative_prod ediff1d vander", [VECTOR]),
    **each("allclose array_equal array_equiv isclose", [HOLES, HOLES + 1e-3]),
    **each("append inner kron may_share_memory shares_memory", [MATRIX, MATRIX[::-1]]),
    **each("convolve correlate polyval", [VECTOR, WEIGHTS]),
    **each("intersect1d isin setdiff1d setxor1d union1d", [VECTOR[:-1], MATRIX[2]]),
    **each("column_stack dstack hstack vstack", [[MATRIX, MATRIX]]),
    **each("array_split split hsplit vsplit", [np.arange(16.0).reshape(4, 4), 2]),
    **each("geomspace linspace logspace", [WEIGHTS[:2], 4.0]),
    **each("argpartition partition", [np.sort(MATRIX, None).reshape(3, 4), 1]),
    **each("delete repeat roll tile", [MATRIX, 2]),
    **each("percentile quantile", [MATRIX, 0.3]),
    **each("extract", [FLAGS, MATRIX]),
    **each("place putmask", [MATRIX, FLAGS, VECTOR]),
    "bincount": [SMALL],
    "block": [[MATRIX, MATRIX]],
    "choose": [SMALL, MATRIX],
    "compress": [FLAGS[0, :3], MATRIX],
    "copyto": [MATRIX, WEIGHTS],
    "diag_indices_from": [MATRIX[:, :3]],
    "digitize": [MATRIX, EDGES],
    "dsplit": [MATRIX[None], 2],
    "fill_diagonal": [np.zeros((6, 2)), 1.0],
    "histogram2d": [MATRIX[0], MATRIX[1]],
    "histogramdd": [MATRIX.T[:, :2]],
    "insert": [MATRIX, 1, 9.0],
    "interp": [VECTOR, EDGES, WEIGHTS],
    "ix_": [SMALL, SMALL],
    "meshgrid": [VECTOR, WEIGHTS],
    "multi_dot": [[MATRIX, MATRIX.T, MATRIX]],
    "nan_to_num": [HOLES],
    "pad": [MATRIX, 1],
    "piecewise": [MATRIX, [FLAGS], [1.0, 2.0]],
    "polyfit": [EDGES, WEIGHTS, 1],
    "put": [MATRIX, SMALL[:3], VECTOR],
    "ravel_multi_index": [np.array([SMALL, SMALL[::-1]]), (3, 4)],
    "real_if_close": [VECTOR + 1e-13j],
    "resize": [MATRIX, (5, 3)],
    "rollaxis": [MATRIX[None], 2],
    "searchsorted": [EDGES, VECTOR],
    "select": [[FLAGS], [MATRIX]],
    "trim_zeros": [np.array([0.0, 1.0, 0.0, 2.0, 0.0])],
    "unravel_index": [SMALL, (2, 3)],
}


def alone(*values: Any) -> list[tuple[Any, dict[str, Any]]]:
    """Values that need no other argument."""
    return [(value, {}) for value in values]


#: Values for the parameters that mean the same wherever they occur.
SHARED = {
    **each("assume_unique bias density equal_nan increasing invert return_counts return_index", alone(True)),
    **each("return_indices return_inverse returned right sorted wrap retstep full cov", alone(True)),
    **each("endpoint rowvar", alone(False)),
    **each("append atol base default dx left nan neginf posinf prepend rtol to_begin to_end", alone(0.5)),
    **each("axisa axisb axisc", [(0, {"a": MATRIX[:, :3], "b": MATRIX[:, 1:]})]),
    **each("aweights fweights w", alone(WEIGHTS)),
    **each("decimals k start", alone(1, -1)),
    **each("N edge_order num", alone(2)),
    "max_work": alone(5),
    # NumPy would sort any other array in part.
    "overwrite_input": [(True, {"a": EDGES})],
    "minlength": alone(6),
    "rcond": alone(0.9),
    "side": alone("right", "misspelt"),
}

_SMALL_MODES = alone("full", "same", "valid", "misspelt")
_BINS = {"bins": alone(3, EDGES), "range": alone((-1, 3))}
_BINS_OF_TWO = {"bins": alone(3, (2, 3)), "range": alone(((-1, 3), (0, 4))), "weights": alone(WEIGHTS)}
_ORDERS = {"order": alone("F", "C", "misspelt")}

#: For each function, the values for parameters that mean something else elsewhere.
OWN: dict[str, dict[str, Any]] = {
    **each("convolve correlate", {"mode": _SMALL_MODES}),
    **each("corrcoef cov", {"y": alone(WEIGHTS), "dtype": alone("complex128")}),
    **each(
        "percentile quantile",
        {"method": alone("lower", "hazen", "misspelt"), "weights": [(WEIGHTS, {"axis": 1, "method": "inverted_cdf"})]},
    ),
    **each("argpartition partition", {"kind": alone("introselect", "misspelt")}),
    **each("histogram histogram_bin_edges", {**_BINS, "weights": [(WEIGHTS, {"a": EDGES})]}),
    **each("histogram2d histogramdd", _BINS_OF_TWO),
    **each("nanmin nanmax", {"where": [(FLAGS, {"a": MATRIX, "initial": 3})]}),
    "average": {"weights": [(WEIGHTS, {"axis": 2})]},
    "bincount": {"weights": alone(WEIGHTS)},
    "choose": {"mode": [("wrap", {"a": SMALL + 2}), ("clip", {"a": SMALL + 2}), ("misspelt", {})]},
    "copyto": {"casting": [("unsafe", {"dst": SMALL}), ("safe", {"dst": SMALL})], "where": alone(FLAGS)},
    "diff": {"n": alone(0, 2, -1)},
    "gradient": {"axis": alone(1, (0, 2)), "edge_order": [(2, {"axis": 2})]},
    "interp": {"right": alone(0.5), "period": alone(7.0)},
    "isin": {"kind": alone("sort", "misspelt")},
    "pad": {"mode": alone("edge", "wrap", "misspelt")},
    "put": {"mode": [("wrap", {"ind": SMALL[:3] + 11}), ("clip", {"ind": SMALL[:3] + 11}), ("misspelt", {})]},
    "ravel_multi_index": {"mode": [("wrap", {"dims": (2, 2)}), ("clip", {"dims": (2, 2)})], **_ORDERS},
    "real_if_close": {"tol": alone(1000, 1e-3)},
    "rot90": {"axes": alone((2, 0), (1, 1))},
    "searchsorted": {"sorter": [(np.argsort(VECTOR), {"a": VECTOR})]},
    "trapezoid": {"x": alone(EDGES)},
    "trim_zeros": {"trim": alone("f", "b", "misspelt"), "axis": alone(0)},
    "unravel_index": _ORDERS,
}

#: The parameters that raise TypeError.
REFUSED = {"polyfit": {"cov"}}
