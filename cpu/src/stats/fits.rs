//! Least-squares fits of some responses to a design.

use super::design::{Design, Rows, down};
use crate::{DType, Expr, Norm, Result, Tensor};

/// Each matrix has a column for each response.
pub(super) struct Fits {
    pub estimates: Tensor,
    /// The standard errors, if σ were one.
    pub unit_errors: Tensor,
    /// The length of what the columns explain, beyond the intercept.
    pub explained: Tensor,
    pub unexplained: Tensor,
    pub residuals: Tensor,
}

/// The lengths of a stack's columns, in f64.
fn lengths(columns: &Tensor) -> Result<Tensor> {
    columns.norm_over(Norm::L2, down())?.to_dtype(DType::F64)
}

/// The same in one pass over the columns. A length is not finite if its squares overflow, or may have lost digits by underflow.
fn lengths_if_safe(columns: &Tensor) -> Result<Tensor> {
    /// What underflow takes from a larger sum is far below its last digit.
    const LEAST_SUM: f64 = 1e-250;
    if columns.dtype() != DType::F64 {
        return lengths(columns);
    }
    // Only zeros give a sum of zero.
    let sums = columns.equal(0).where_(0, columns.pow(2).maximum(f64::MIN_POSITIVE)).sum(down())?;
    (sums.greater(0) & sums.less(LEAST_SUM)).where_(f64::NAN, sums.sqrt()).eval()
}

// Each pass over the responses comes before some of the design's many small kernels. The host launches those meanwhile.
impl Fits {
    /// `y` is a stack that has one matrix, or one column in each. It also gives each matrix's rank, without the intercept.
    pub fn new(x: &Tensor, y: &Tensor, rows: &Rows, dtype: DType, tolerance: f64) -> Result<(Self, Vec<usize>)> {
        let (centred, means) = rows.centred(y)?;
        let centred = centred.cast(dtype).eval()?;
        let design = Design::new(&x.broadcast_to([y.shape()[0], x.shape()[0], x.shape()[1]])?, rows, dtype, tolerance)?;
        Ok((Self::to(&design, centred, means, lengths)?, design.ranks().to_vec()))
    }

    /// Fits the matrix `y` to all rows and columns of `x`, with no wait for the device. `x` has more rows than columns.
    ///
    /// The second result says whether the fits are right. That takes finite data of no extreme size, and independent columns.
    pub fn of_clean_data(
        x: &Tensor,
        y: &Tensor,
        has_intercept: bool,
        dtype: DType,
        tolerance: f64,
    ) -> Result<(Self, Tensor)> {
        let rows = Rows::all(x.shape()[0], has_intercept);
        let (centred, means) = rows.centred(&y.insert_axis(0)?)?;
        let centred = centred.cast(dtype).eval()?;
        let design = Design::of_all_columns(&x.insert_axis(0)?, &rows, dtype)?;
        let fits = Self::to(&design, centred, means, lengths_if_safe)?;
        let is_clean = (fits.unexplained.is_finite() & design.is_independent(tolerance)?.all(..)?).all(..)?;
        Ok((fits, is_clean))
    }

    /// The `centred` responses become the residuals, whose lengths `measure` gives.
    fn to(
        design: &Design,
        centred: Tensor,
        means: Option<Expr>,
        measure: fn(&Tensor) -> Result<Tensor>,
    ) -> Result<Self> {
        let effects = design.project_out(&centred)?.to_dtype(DType::F64)?;
        let residuals = centred;
        let unexplained = measure(&residuals)?;
        let to_coefficients = design.to_coefficients()?;
        let estimates = to_coefficients.slice(2, usize::from(means.is_some())..)?.matmul(&effects)?;
        if let Some(means) = means {
            let intercepts = estimates.slice(1, ..1)?;
            intercepts.assign(&intercepts + means)?;
        }
        let unit_errors = to_coefficients.norm_over(Norm::L2, 2)?.insert_axis(2)?;
        let as_matrix =
            |stack: &Tensor| if stack.shape()[0] == 1 { stack.select(0, 0) } else { Ok(stack.select(2, 0)?.t()) };
        Ok(Self {
            unit_errors: as_matrix(&unit_errors.broadcast_to(estimates.shape())?)?,
            estimates: as_matrix(&estimates)?,
            explained: as_matrix(&lengths(&effects)?)?,
            unexplained: as_matrix(&unexplained)?,
            residuals: as_matrix(&residuals)?,
        })
    }

    pub fn parts(&self) -> [&Tensor; 5] {
        [&self.estimates, &self.unit_errors, &self.explained, &self.unexplained, &self.residuals]
    }
}
