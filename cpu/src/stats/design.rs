//! An orthonormal basis for a model's columns, by QR of the centred and scaled ones.
//!
//! Every tensor here is a stack of matrices. Responses that share their rows need a stack of one. Those that each lack other rows
//! have a matrix each, and so do the variables of Granger's test.

use super::holds_anywhere;
use super::qr::{Pivoting, Reflected};
use crate::factor::householder::{Extent, Householder};
use crate::factor::triangular::{Triangle, Triangular};
use crate::factor::{block, diagonal_of, filled, places, sides};
use crate::{Axes, DType, Device, Expr, Norm, Result, Tensor};

/// A reduction over each matrix's rows, whose result is a stack again.
pub(super) fn down() -> Axes {
    Axes::from(1).keep()
}

/// The rows that a model is fitted to.
pub(super) struct Rows {
    /// Without them, each row has a weight of one.
    weights: Option<Weights>,
    /// The weights' sum, if there is an intercept.
    total: Option<Expr>,
}

/// Each tensor has a column for each matrix.
struct Weights {
    /// In f64. A row whose weight is zero is left out, and may hold anything.
    values: Tensor,
    roots: Tensor,
    /// The first row that is not left out.
    first: Tensor,
}

impl Rows {
    /// All of so many rows.
    pub fn all(count: usize, has_intercept: bool) -> Self {
        Self { weights: None, total: has_intercept.then(|| (count as f64).into()) }
    }

    pub fn weighted(values: Tensor, has_intercept: bool) -> Result<Self> {
        let total = has_intercept.then(|| values.sum(down())).transpose()?.map(Expr::from);
        let weights = Weights { roots: values.sqrt().eval()?, first: values.greater(0).argmax(down())?, values };
        Ok(Self { weights: Some(weights), total })
    }

    /// The `values` times a `factor` of their rows' weights. Those of a row that is left out become zero.
    fn times(&self, values: Expr, factor: fn(&Weights) -> &Tensor) -> Expr {
        let Some(weights) = &self.weights else { return values };
        weights.roots.greater(0).where_(values, 0) * factor(weights)
    }

    /// The columns in f64, less their means and times the roots of the weights, and those means. Without an intercept nothing is
    /// taken off.
    pub fn centred(&self, columns: &Tensor) -> Result<(Expr, Option<Expr>)> {
        let values = columns.cast(DType::F64);
        let Some(total) = &self.total else {
            return Ok((self.times(values, |weights| &weights.roots), None));
        };
        // The mean of the values as they are would be rounded at the scale of their offset.
        let origin = match &self.weights {
            Some(weights) => columns.taken_along(&weights.first, 1)?.eval()?,
            None => columns.slice(1, ..1)?,
        };
        let shifted = values - origin.cast(DType::F64);
        let mean = (self.times(shifted.clone(), |weights| &weights.values).sum(down())? / total).eval()?;
        Ok((self.times(shifted - &mean, |weights| &weights.roots), Some(origin.cast(DType::F64) + mean)))
    }
}

/// The columns of some models, factorised.
pub(super) struct Design {
    factors: Factors,
    /// The lengths of the centred columns.
    norms: Tensor,
    /// With an intercept: the columns' means, and the weights' sum.
    centring: Option<[Expr; 2]>,
}

/// The QR factors of the scaled columns that are kept.
struct Factors {
    q: Tensor,
    r: Tensor,
    /// If any column was left out: each column's place among those that are kept, or −1.
    places: Option<Tensor>,
    ranks: Vec<usize>,
}

/// The inverses of upper triangular matrices, in f64.
pub(super) fn inverted(triangles: &Tensor) -> Result<Tensor> {
    let [row, column] = places(triangles);
    let inverse = filled(sides(triangles), row.equal(column), DType::F64, triangles.device())?;
    Triangular::new(&triangles.to_dtype(DType::F64)?, Triangle::Upper)?.solve(&inverse)?;
    Ok(inverse)
}

/// For each matrix, the columns that have more than `tolerance` left by those before them. `r` has the matrices' Rs.
fn independent_columns(r: &Tensor, tolerance: f64) -> Result<Vec<Vec<usize>>> {
    let [count, short, columns] = sides(r);
    let is_clear = diagonal_of(r)?.abs().greater(tolerance).all(2)?.to_vec::<bool>()?;
    // With many matrices, a GPU would be waited for once for each.
    let r = if count > 1 { r.to_device(&Device::cpu())? } else { r.clone() };
    let of_matrix = |index: usize| {
        if is_clear[index] && short == columns {
            return Ok((0..columns).collect());
        }
        let factors = Reflected::new(r.select(0, index)?.t().copy()?, columns, Pivoting::InOrder(tolerance))?;
        Ok(factors.pivots[..factors.taken].to_vec())
    };
    (0..count).map(of_matrix).collect()
}

impl Factors {
    fn new(scaled: &Tensor, tolerance: f64) -> Result<Self> {
        let [_, rows, columns] = sides(scaled);
        let qr = Householder::new(scaled, scaled.dtype(), Extent::Reduced)?;
        if rows < columns || holds_anywhere(diagonal_of(&qr.r)?.abs().less_equal(tolerance))? {
            let kept = independent_columns(&qr.r, tolerance)?;
            drop(qr);
            return Self::of_some(scaled, &kept);
        }
        Self::of_all(qr)
    }

    /// Keeps every column.
    fn of_all(qr: Householder) -> Result<Self> {
        let [count, _, columns] = sides(&qr.r);
        Ok(Self { q: qr.q(columns)?, r: qr.r, places: None, ranks: vec![columns; count] })
    }

    /// Factorises only the `kept` columns of each matrix. Those that have fewer than the others are filled up with zeros.
    fn of_some(scaled: &Tensor, kept: &[Vec<usize>]) -> Result<Self> {
        let [count, _, columns] = sides(scaled);
        let device = scaled.device();
        let ranks = Vec::from_iter(kept.iter().map(Vec::len));
        let width = ranks.iter().copied().fold(1, usize::max);
        let mut sources = vec![-1; count * width];
        let mut targets = vec![-1; count * columns];
        for (matrix, kept) in kept.iter().enumerate() {
            for (place, &column) in kept.iter().enumerate() {
                sources[matrix * width + place] = column as i64;
                targets[matrix * columns + column] = place as i64;
            }
        }
        let sources = Tensor::from_slice(&sources, [count, 1, width], device)?;
        let targets = Tensor::from_slice(&targets, [count, columns, 1], device)?;

        let is_used = sources.greater_equal(0);
        let chosen = is_used.clone().where_(scaled.taken_along(&sources, 2)?, 0).eval()?;
        let qr = Householder::new(&chosen, chosen.dtype(), Extent::Reduced)?;
        let q = qr.q(width)?;
        q.assign_where(!&is_used, 0)?;
        let [row, column] = places(&qr.r);
        qr.r.assign_where(!is_used, row.equal(column))?;
        Ok(Self { q, r: qr.r, places: Some(targets), ranks })
    }
}

impl Design {
    /// As in R, a column is left out if those before it explain all but the share `tolerance` of it.
    pub fn new(x: &Tensor, rows: &Rows, dtype: DType, tolerance: f64) -> Result<Self> {
        Self::by(x, rows, dtype, |scaled| Factors::new(&scaled.eval()?, tolerance))
    }

    /// Keeps every column, and so does not wait for the device. It is of use only if [`Self::is_independent`] holds for all.
    ///
    /// `x` has at least as many rows as columns.
    pub fn of_all_columns(x: &Tensor, rows: &Rows, dtype: DType) -> Result<Self> {
        Self::by(x, rows, dtype, |scaled| {
            Factors::of_all(Householder::of_scaled(scaled, sides(x), x.device(), Extent::Reduced)?)
        })
    }

    /// `factorise` takes the centred and scaled columns, and gives their factors.
    fn by(x: &Tensor, rows: &Rows, dtype: DType, factorise: impl FnOnce(Expr) -> Result<Factors>) -> Result<Self> {
        let (centred, means) = rows.centred(x)?;
        let norms = centred.norm_over(Norm::L2, down())?;
        let factors = factorise(norms.greater(0).where_(centred / &norms, 0).cast(dtype))?;
        let centring = means.zip(rows.total.clone()).map(<[Expr; 2]>::from);
        Ok(Self { factors, norms, centring })
    }

    /// For each column that is kept: whether it is finite, and those before it leave more than the share `tolerance` of it.
    pub fn is_independent(&self, tolerance: f64) -> Result<Expr> {
        Ok(diagonal_of(&self.factors.r)?.abs().greater(tolerance))
    }

    /// Each matrix's rank, without the intercept.
    pub fn ranks(&self) -> &[usize] {
        &self.factors.ranks
    }

    /// Orthonormal columns, which are orthogonal to the intercept too. Those past a matrix's rank are zero.
    pub fn basis(&self) -> &Tensor {
        &self.factors.q
    }

    /// The matrices that turn coordinates in the basis into coefficients, in f64. With an intercept, the first row is the
    /// intercept's, and the first column is for the constant of length one. The row of a column that was left out is NaN.
    pub fn to_coefficients(&self) -> Result<Tensor> {
        let Factors { r, places, .. } = &self.factors;
        let [count, _, columns] = sides(&self.norms);
        let first = usize::from(self.centring.is_some());
        let width = first + sides(r)[2];
        let inverse = inverted(r)?;
        let to_coefficients = Tensor::zeros([count, first + columns, width], DType::F64, r.device())?;
        let slopes = block(&to_coefficients, first..first + columns, 0..width);
        let own = block(&slopes, 0..columns, first..width);
        let norms = self.norms.transpose(1, 2)?;
        own.assign(match places {
            Some(places) => places.greater_equal(0).where_(inverse.taken_along(places, 1)? / norms, 0),
            None => inverse / norms,
        })?;
        if let Some([means, total]) = &self.centring {
            block(&to_coefficients, 0..1, 0..1).assign(1.0 / total.clone().sqrt())?;
            block(&to_coefficients, 0..1, 1..width).gemm(-1.0, &means.eval()?, &own, 0.0)?;
        }
        if let Some(places) = places {
            slopes.assign_where(places.less(0), f64::NAN)?;
        }
        Ok(to_coefficients)
    }

    /// Takes from `centred` columns what the basis explains of them, and gives the coordinates of that.
    pub fn project_out(&self, centred: &Tensor) -> Result<Tensor> {
        let effects = self.basis().transpose(1, 2)?.matmul(centred)?;
        centred.gemm(-1.0, self.basis(), &effects, 1.0)?;
        Ok(effects)
    }
}
