//! Factorisations and solvers.

use ironwarp as iw;
use ironwarp::linalg::{self, Diagonal, Extent, Lu, Tolerance, Triangle};
use pyo3::prelude::*;

use crate::errors::run;
use crate::tensor::Tensor;

/// Applies a function that gives one tensor.
fn one(py: Python, a: &Tensor, work: impl FnOnce(&iw::Tensor) -> iw::Result<iw::Tensor> + Send) -> PyResult<Tensor> {
    run(py, || work(&a.0)).map(Tensor::from)
}

/// Applies a function that gives several.
fn several<const N: usize>(
    py: Python,
    a: &Tensor,
    work: impl FnOnce(&iw::Tensor) -> iw::Result<[iw::Tensor; N]> + Send,
) -> PyResult<Vec<Tensor>> {
    Ok(run(py, || work(&a.0))?.map(Tensor::from).into())
}

fn triangle(upper: bool) -> Triangle {
    if upper { Triangle::Upper } else { Triangle::Lower }
}

fn extent(complete: bool) -> Extent {
    if complete { Extent::Complete } else { Extent::Reduced }
}

fn tolerance_of(given: Option<&Tensor>, kind: fn(iw::Expr) -> Tolerance) -> iw::Result<Tolerance> {
    given.map_or(Ok(Tolerance::Rounding), |given| Ok(kind((&given.0).into())))
}

/// It only gathers functions.
#[pyclass(frozen)]
pub struct Linalg;

#[pymethods]
impl Linalg {
    #[staticmethod]
    fn cholesky(py: Python, a: &Tensor, upper: bool) -> PyResult<Tensor> {
        one(py, a, |a| linalg::cholesky(a, triangle(upper)))
    }

    /// The order of the rows, P, L and U.
    #[staticmethod]
    fn lu(py: Python, a: &Tensor) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::lu(a).and_then(|lu| Ok([lu.order.clone(), lu.p()?, lu.l()?, lu.u()?])))
    }

    #[staticmethod]
    fn lu_factor(py: Python, a: &Tensor) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::lu(a).map(|lu| [lu.packed, lu.pivots]))
    }

    #[staticmethod]
    fn lu_solve(py: Python, packed: &Tensor, pivots: &Tensor, b: &Tensor) -> PyResult<Tensor> {
        one(py, packed, |packed| Lu::new(packed, &pivots.0)?.solve(&b.0))
    }

    #[staticmethod]
    fn det(py: Python, a: &Tensor) -> PyResult<Tensor> {
        one(py, a, linalg::det)
    }

    #[staticmethod]
    fn slogdet(py: Python, a: &Tensor) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::slogdet(a).map(Into::into))
    }

    #[staticmethod]
    fn solve(py: Python, a: &Tensor, b: &Tensor) -> PyResult<Tensor> {
        one(py, a, |a| linalg::solve(a, &b.0))
    }

    #[staticmethod]
    fn solve_triangular(py: Python, a: &Tensor, b: &Tensor, upper: bool, unit_diagonal: bool) -> PyResult<Tensor> {
        let diagonal = if unit_diagonal { Diagonal::Ones } else { Diagonal::Stored };
        one(py, a, |a| linalg::solve_triangular(a, &b.0, triangle(upper), diagonal))
    }

    #[staticmethod]
    fn inv(py: Python, a: &Tensor) -> PyResult<Tensor> {
        one(py, a, linalg::inv)
    }

    #[staticmethod]
    fn qr(py: Python, a: &Tensor, complete: bool) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::qr(a, extent(complete)).map(|qr| [qr.q, qr.r]))
    }

    #[staticmethod]
    fn qr_r(py: Python, a: &Tensor) -> PyResult<Tensor> {
        one(py, a, linalg::qr_r)
    }

    #[staticmethod]
    fn eigh(py: Python, a: &Tensor, upper: bool) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::eigh(a, triangle(upper)).map(|found| [found.values, found.vectors]))
    }

    #[staticmethod]
    fn eigvalsh(py: Python, a: &Tensor, upper: bool) -> PyResult<Tensor> {
        one(py, a, |a| linalg::eigvalsh(a, triangle(upper)))
    }

    #[staticmethod]
    fn svd(py: Python, a: &Tensor, complete: bool) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| linalg::svd(a, extent(complete)).map(|svd| [svd.u, svd.s, svd.vh]))
    }

    #[staticmethod]
    fn svdvals(py: Python, a: &Tensor) -> PyResult<Tensor> {
        one(py, a, linalg::svdvals)
    }

    #[staticmethod]
    fn matrix_rank(py: Python, a: &Tensor, tolerance: Option<&Tensor>, relative: bool) -> PyResult<Tensor> {
        let kind = if relative { Tolerance::Relative } else { Tolerance::Absolute };
        one(py, a, |a| linalg::matrix_rank(a, &tolerance_of(tolerance, kind)?))
    }

    #[staticmethod]
    fn pinv(py: Python, a: &Tensor, tolerance: Option<&Tensor>) -> PyResult<Tensor> {
        one(py, a, |a| linalg::pinv(a, &tolerance_of(tolerance, Tolerance::Relative)?))
    }

    #[staticmethod]
    fn lstsq(py: Python, a: &Tensor, b: &Tensor, tolerance: Option<&Tensor>) -> PyResult<Vec<Tensor>> {
        several(py, a, |a| {
            let found = linalg::lstsq(a, &b.0, &tolerance_of(tolerance, Tolerance::Relative)?)?;
            Ok([found.x, found.residuals, found.rank, found.singular_values])
        })
    }

    #[staticmethod]
    fn matrix_norm(py: Python, a: &Tensor, order: &str) -> PyResult<Tensor> {
        one(py, a, |a| linalg::matrix_norm(a, order.parse()?))
    }

    #[staticmethod]
    fn cond(py: Python, a: &Tensor, order: &str) -> PyResult<Tensor> {
        one(py, a, |a| linalg::cond(a, order.parse()?))
    }

    #[staticmethod]
    fn matrix_power(py: Python, a: &Tensor, power: i64) -> PyResult<Tensor> {
        one(py, a, |a| linalg::matrix_power(a, power))
    }

    #[staticmethod]
    fn cross(py: Python, a: &Tensor, b: &Tensor, axis: isize) -> PyResult<Tensor> {
        one(py, a, |a| linalg::cross(a, &b.0, axis))
    }
}
