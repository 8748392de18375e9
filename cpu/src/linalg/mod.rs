//! Factorisations and solvers for dense matrices, as in `numpy.linalg`.
//!
//! A function takes a matrix or a stack of them, along the last two axes, with any strides. It works in f32, f64, complex64 or
//! complex128: 16-bit floats become f32, and integers f64.
//!
//! ```
//! use ironwarp::{Device, Tensor, linalg};
//!
//! let a = Tensor::from_slice(&[3.0, 1.0, 1.0, 2.0], [2, 2], &Device::best())?;
//! let b = Tensor::from_slice(&[9.0, 8.0], [2], a.device())?;
//! let x = linalg::solve(&a, &b)?.to_vec::<f64>()?;
//! assert!((x[0] - 2.0).abs() < 1e-14 && (x[1] - 3.0).abs() < 1e-14);
//! # Ok::<(), ironwarp::Error>(())
//! ```
//!
//! A function that can fail for a matrix's values waits for the device once, at its end. Its error is about
//! [`Argument::Matrix`](crate::Argument::Matrix). A [`Graph`](crate::Graph) cannot wait, so there that matrix's results are NaN.

mod cholesky;
mod divide;
mod eigen;
mod gradients;
mod lu;
mod norms;
mod polar;
mod products;
mod qr;
mod rank;
mod small_lu;
mod solvers;
mod stack;
mod svd;
mod tridiagonal;

pub use self::cholesky::cholesky;
pub use self::eigen::{Eigh, eigh, eigvalsh};
pub use self::lu::{Lu, det, lu, slogdet};
pub use self::norms::{MatrixNorm, cond, matrix_norm};
pub use self::products::{cross, matrix_power};
pub use self::qr::{Qr, qr, qr_r};
pub use self::rank::{LeastSquares, Tolerance, lstsq, matrix_rank, pinv};
pub use self::solvers::{Diagonal, inv, solve, solve_triangular};
pub use self::svd::{Svd, svd, svdvals};
pub use crate::factor::householder::Extent;
pub use crate::factor::triangular::Triangle;
