"""Linear algebra: the array API's extension, with NumPy's further arguments, and LU and triangular solves as in SciPy.

A function takes a matrix or a stack of them along the last two axes. Factorisations work in float32, float64 or a complex dtype:
16-bit floats become float32, and integers float64. A matrix that one cannot take raises NumPy's `LinAlgError`.
"""

from numpy.linalg import LinAlgError

from ._factorisations import (
    EighResult,
    QRResult,
    SlogdetResult,
    SVDResult,
    cholesky,
    det,
    eigh,
    eigvalsh,
    inv,
    lstsq,
    lu,
    lu_factor,
    lu_solve,
    matrix_rank,
    pinv,
    qr,
    slogdet,
    solve,
    solve_triangular,
    svd,
    svdvals,
)
from ._norms import cond, cross, diagonal, matrix_norm, matrix_power, norm, trace, vector_norm
from ._products import matmul, multi_dot, outer, tensordot, vecdot
from ._shapes import matrix_transpose

__all__ = [
    "EighResult",
    "LinAlgError",
    "QRResult",
    "SVDResult",
    "SlogdetResult",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eigh",
    "eigvalsh",
    "inv",
    "lstsq",
    "lu",
    "lu_factor",
    "lu_solve",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "trace",
    "vecdot",
    "vector_norm",
]
