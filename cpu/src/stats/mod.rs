//! Statistics of tables: correlations, distances, clustering, models and their tests, and principal components.
//!
//! A table is a matrix with a row for each observation, or point, and a column for each variable. NaN stands for a missing value.
//! Results are f64 for f64, integers and booleans, and f32 for the other floats, but a model's statistics are always f64. Complex
//! numbers are refused. These functions wait for the device.
//!
//! ```
//! use ironwarp::stats::{self, Linkage, Metric};
//! use ironwarp::{Device, Tensor};
//!
//! let points = Tensor::from_slice(&[0.0, 0.0, 3.0, 4.0, 3.0, 5.0], [3, 2], &Device::best())?;
//! let tree = stats::linkage(&points, Metric::Euclidean, Linkage::Single)?;
//! assert_eq!(tree.to_vec::<f64>()?, [1.0, 2.0, 1.0, 2.0, 0.0, 3.0, 5.0, 3.0]);
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod coefficients;
#[cfg(feature = "linalg")]
mod components;
mod contrasts;
mod correlation;
mod design;
mod distance;
mod distributions;
#[cfg(feature = "linalg")]
mod family;
mod fits;
#[cfg(feature = "linalg")]
mod glm;
mod granger;
mod hierarchy;
mod information;
mod kmeans;
mod model;
mod neighbours;
mod newick;
mod pairs;
mod qr;
mod ranks;
mod scaling;
mod significance;
mod walks;

pub use self::coefficients::Coefficients;
#[cfg(feature = "linalg")]
pub use self::components::{Pca, PcaOptions, pca};
pub use self::contrasts::{Factor, factor};
pub use self::correlation::{Coefficient, Correlation, correlation};
pub use self::distance::{Metric, distances};
#[cfg(feature = "linalg")]
pub use self::family::Family;
#[cfg(feature = "linalg")]
pub use self::glm::{Convergence, GeneralisedModel, glm};
pub use self::granger::{Granger, granger};
pub use self::hierarchy::{Linkage, cut, leaves, linkage, linkage_of_distances, looks_like_distances};
pub use self::information::{InformationOptions, mutual_information};
pub use self::kmeans::{KMeans, KMeansOptions, kmeans};
pub use self::model::{LinearModel, ModelOptions, Regression, linear_model, lm};
pub use self::neighbours::nearest;
pub use self::newick::newick;
pub use self::qr::{Qr, least_squares, qr};
pub use self::scaling::scale;
pub use self::significance::{StrongestPairs, benjamini_hochberg, strongest_pairs};
use crate::backend::recording;
use crate::error::{Argument, invalid};
pub use crate::progress::watched;
use crate::{DType, Device, DeviceKind, Error, Expr, Norm, Result, Tensor};

/// The dtype that results from these tensors have.
fn working_dtype<'a>(tensors: impl IntoIterator<Item = &'a Tensor>) -> DType {
    let is_narrow = |tensor: &Tensor| tensor.dtype().is_float() && tensor.dtype() != DType::F64;
    if tensors.into_iter().all(is_narrow) { DType::F32 } else { DType::F64 }
}

/// Refuses complex numbers, whose imaginary parts would be lost.
pub(crate) fn check_real(tensor: &Tensor) -> Result<()> {
    let dtype = tensor.dtype();
    if dtype.is_complex() {
        return Err(invalid!("it takes real numbers, not {dtype}; use `real` or `abs`").about(Argument::DType));
    }
    Ok(())
}

/// The rows and columns of a table of real numbers that has some of both.
fn sides(table: &Tensor) -> Result<[usize; 2]> {
    check_real(table)?;
    match *table.shape() {
        [rows @ (1..), cols @ (1..)] => Ok([rows, cols]),
        _ => Err(invalid!("it takes a matrix with at least one row and one column, not shape {:?}", table.shape())),
    }
}

/// The observations that two tables share, and the columns of each. Without `y`, the second is `x` again.
fn sides_of_both(x: &Tensor, y: Option<&Tensor>) -> Result<(usize, [usize; 2])> {
    let y = y.unwrap_or(x);
    let [len, rows] = sides(x)?;
    let [other_len, cols] = sides(y)?;
    x.check_device("the two tables", y)?;
    if len != other_len {
        return Err(invalid!("the tables have {len} and {other_len} observations, which are their rows"));
    }
    Ok((len, [rows, cols]))
}

/// The elements of a temporary array, where work is done a piece at a time. A GPU needs large pieces to be busy.
fn elements_at_once(device: &Device) -> usize {
    if device.kind() == DeviceKind::Cuda { 1 << 26 } else { 1 << 22 }
}

fn holds_anywhere(condition: Expr) -> Result<bool> {
    Ok(condition.any(..)?.item()? != 0.0)
}

/// The largest size of a float in the tables, or NaN if a value is missing. A graph will see other values, so for that it is
/// NaN too, and the work takes the way that allows for anything.
fn largest_float(x: &Tensor, y: Option<&Tensor>) -> Result<f64> {
    let mut largest = 0.0;
    for table in [x].into_iter().chain(y).filter(|table| table.dtype().is_float()) {
        let own = if recording::is_open() { f64::NAN } else { table.norm(Norm::Max)?.item()? };
        if own.is_nan() {
            return Ok(own);
        }
        largest = own.max(largest);
    }
    Ok(largest)
}

/// The row and the column where `condition`, a matrix, first holds.
fn first_place(condition: Expr) -> Result<Option<[usize; 2]>> {
    if !holds_anywhere(condition.clone())? {
        return Ok(None);
    }
    let (index, cols) = (condition.argmax(..)?.item()? as usize, condition.shape()?[1]);
    Ok(Some([index / cols, index % cols]))
}

fn check_finite(name: &str, table: &Tensor) -> Result<()> {
    check_real(table)?;
    match first_place(!table.is_finite())? {
        Some(place) => Err(invalid!("{name}{place:?} is {}, and every value must be finite", table.at(place)?.item()?)),
        None => Ok(()),
    }
}

/// Puts the operation's name in front of an error.
pub(crate) fn named<T>(operation: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    work().map_err(|error| error.during(operation))
}

/// As [`named`], for work whose steps depend on its data, and that a graph therefore cannot hold.
pub(crate) fn deciding<T>(operation: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    named(operation, || recording::refuse_decisions().and_then(|()| work()))
}

fn look_up<T: Copy>(name: &str, what: &str, known: &[(&str, T)]) -> Result<T, Error> {
    let found = known.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let names = || known.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    found.map(|&(_, value)| value).ok_or_else(|| invalid!("`{name}` is not {what}: they are {}", names()))
}
