//! Linear models, of one response or of many.

use super::design::{Rows, down};
use super::distributions::Fisher;
use super::fits::Fits;
use super::{Coefficients, check_real, deciding, elements_at_once, first_place, named, sides, working_dtype};
use crate::error::invalid;
use crate::{DType, Expr, Result, Tensor, key, progress, room};

/// What [`lm`], [`linear_model`] and `glm` fit.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ModelOptions {
    /// Whether there is a constant term, as there is by default. Its coefficient comes first.
    pub intercept: bool,
    /// A column is left out if the columns before it explain all but this share of it. The default is gputools': 10⁻⁷ for f64 and
    /// 10⁻⁴ for f32.
    pub tolerance: Option<f64>,
    /// One for each row, as in R: the inverse of its variance, up to a factor. A row whose weight is zero is left out.
    pub weights: Option<Tensor>,
    /// One for each row: a term whose coefficient is known to be one.
    pub offset: Option<Tensor>,
}

impl Default for ModelOptions {
    fn default() -> Self {
        Self { intercept: true, tolerance: None, weights: None, offset: None }
    }
}

/// Refuses the first value of a vector or a matrix for which `is_wrong` holds.
pub(super) fn refuse(name: &str, values: &Tensor, is_wrong: fn(&Tensor) -> Expr, fault: &str) -> Result<()> {
    let is_vector = values.ndim() == 1;
    let matrix = if is_vector { values.insert_axis(1)? } else { values.clone() };
    match first_place(is_wrong(&matrix))? {
        Some([row, _]) if is_vector => Err(invalid!("{name}[{row}] is {fault}")),
        Some(place) => Err(invalid!("{name}{place:?} is {fault}")),
        None => Ok(()),
    }
}

/// Checks that `values` has a real number for each row of `x`.
pub(super) fn check_vector(name: &str, values: &Tensor, x: &Tensor) -> Result<()> {
    let rows = x.shape()[0];
    x.check_device(&format!("x and {name}"), values)?;
    check_real(values)?;
    if values.shape() != [rows] {
        return Err(invalid!("x has {rows} rows, so {name} must have shape [{rows}], not {:?}", values.shape()));
    }
    Ok(())
}

/// The number of weights above zero, which must not be zero.
pub(super) fn count_observations(weights: &Tensor, options: &ModelOptions) -> Result<usize> {
    let or_no_weight = if options.weights.is_some() { ", or a weight of zero" } else { "" };
    match weights.count(..)?.item()? as usize {
        0 => Err(invalid!("each of the {} rows has a missing value{or_no_weight}", weights.len())),
        observations => Ok(observations),
    }
}

impl ModelOptions {
    pub(super) fn tolerance_for(&self, dtype: DType) -> Result<f64> {
        let tolerance = self.tolerance.unwrap_or(if dtype == DType::F32 { 1e-4 } else { 1e-7 });
        if !(0.0..1.0).contains(&tolerance) {
            return Err(invalid!("the tolerance must be from 0 to below 1, not {tolerance}"));
        }
        Ok(tolerance)
    }

    /// Checks `x`, the weights and the offset, and gives a column of weights in f64. It is zero where one of them is missing.
    pub(super) fn weights_for(&self, x: &Tensor) -> Result<Tensor> {
        refuse("x", x, Tensor::is_inf, "infinite")?;
        let mut has_gap = Expr::from(x.is_nan().any(1)?);
        for (name, values) in [("weights", &self.weights), ("offset", &self.offset)] {
            let Some(values) = values else { continue };
            check_vector(name, values, x)?;
            refuse(name, values, Tensor::is_inf, "infinite")?;
            has_gap |= values.is_nan();
        }
        self.weights.iter().try_for_each(|weights| refuse("weights", weights, |own| own.less(0), "negative"))?;
        let weights = self.weights.as_ref().map_or(1.0.into(), Expr::from).cast(DType::F64);
        has_gap.where_(0, weights).eval()?.insert_axis(1)
    }
}

/// What [`lm`] gives. Beside the coefficients and the residuals, each tensor has a value for each response.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Regression {
    /// With their tests and confidence intervals.
    pub coefficients: Coefficients,
    /// The response less the fit, or NaN for a row that was left out.
    pub residuals: Tensor,
    /// The coefficients that were fitted, as i64.
    pub rank: Tensor,
    /// The rows that were not left out, as i64.
    pub observations: Tensor,
    /// The weighted residuals' standard deviation, with `observations − rank` degrees of freedom.
    pub sigma: Tensor,
    /// The share of the response's variance that is explained; without an intercept, of its sum of squares.
    pub r_squared: Tensor,
    /// R², corrected for the degrees of freedom.
    pub adjusted_r_squared: Tensor,
    /// Fisher's F, for the hypothesis that all coefficients but the intercept are zero.
    pub f_statistic: Tensor,
    /// The degrees of freedom of F's numerator: a number, or one for each response.
    slopes: Expr,
}

impl Regression {
    /// The p-value of each response's F.
    pub fn f_p_values(&self) -> Result<Tensor> {
        named("f_p_values", || {
            let Coefficients { estimates, freedom, .. } = &self.coefficients;
            let fisher = Fisher::new(self.slopes.clone(), estimates.shape()[0], freedom.clone())?;
            fisher.tail(&self.f_statistic * &self.slopes / freedom)
        })
    }
}

/// A least-squares problem whose arguments have been checked.
struct Problem<'a> {
    x: &'a Tensor,
    /// A matrix, less the offset.
    y: Tensor,
    /// A column, with zeros for the rows that all responses leave out.
    weights: Tensor,
    intercept: bool,
    dtype: DType,
    tolerance: f64,
}

impl Problem<'_> {
    fn fit(&self, y: &Tensor, weights: Tensor) -> Result<(Fits, Vec<usize>)> {
        Fits::new(self.x, y, &Rows::weighted(weights, self.intercept)?, self.dtype, self.tolerance)
    }

    /// Fits anew the responses that lack rows of their own, each with its own QR, and puts the results in `fits` and `ranks`.
    fn refit(&self, gapped: &[i64], fits: &mut Fits, ranks: &mut [i64]) -> Result<()> {
        let device = self.x.device();
        fits.unit_errors = fits.unit_errors.copy()?;
        let at_once = (elements_at_once(device) / self.x.len()).max(1);
        for (index, responses) in gapped.chunks(at_once).enumerate() {
            let columns = Tensor::from_slice(responses, [responses.len()], device)?;
            let y = self.y.t().take(&columns, 0)?.insert_axis(2)?;
            let (own, own_ranks) = self.fit(&y, y.is_nan().where_(0, &self.weights).eval()?)?;
            for (all, part) in fits.parts().into_iter().zip(own.parts()) {
                all.assign_at(&key![.., columns.clone()], part)?;
            }
            responses.iter().zip(own_ranks).for_each(|(&response, rank)| ranks[response as usize] = rank as i64);
            let done = index * at_once + responses.len();
            progress::report("responses with gaps", done as f64 / gapped.len() as f64, device)?;
        }
        Ok(())
    }
}

/// The columns of `y` that lack a row which others have. The rows that all lack get a weight of zero.
fn find_gaps(y: &Tensor, weights: &Tensor) -> Result<Vec<i64>> {
    weights.assign_where(y.is_nan().all(down())?, 0)?;
    (y.is_nan() & weights.greater(0)).any(0)?.flat_nonzero()?.to_vec()
}

fn regress(x: &Tensor, y: &Tensor, options: &ModelOptions) -> Result<Regression> {
    let [rows, _] = sides(x)?;
    let dtype = working_dtype([x, y]);
    let device = x.device();
    let is_vector = y.ndim() != 2;
    if is_vector {
        check_vector("y", y, x)?;
    } else if sides(y)?[0] != rows {
        return Err(invalid!("x has {rows} rows, and y has {}", y.shape()[0]));
    }
    x.check_device("x and y", y)?;
    let tolerance = options.tolerance_for(dtype)?;
    room::check_room("the fit", (3 * x.len() + y.len()) as f64 * dtype.size() as f64, device)?;
    let responses = if is_vector { y.insert_axis(1)? } else { y.clone() };
    let is_plain = options.weights.is_none() && options.offset.is_none();
    let columns = x.shape()[1];
    // With more responses than columns, looking the data over first would cost more than a fit that is seldom thrown away.
    if is_plain && columns < rows.min(responses.shape()[1]) {
        let (fits, is_clean) = Fits::of_clean_data(x, &responses, options.intercept, dtype, tolerance)?;
        let regression = summarise(&fits, (columns as i64).into(), (rows as i64).into(), options.intercept, is_vector)?;
        if is_clean.item()? != 0.0 {
            return Ok(regression);
        }
    }

    // Both checks are launched before either is waited for.
    let [x_is_finite, y_is_finite] = [x.is_finite().all(..)?, y.is_finite().all(..)?];
    let has_all_rows = is_plain && x_is_finite.item()? != 0.0;
    let weights = if has_all_rows { Tensor::ones([rows, 1], DType::F64, device)? } else { options.weights_for(x)? };
    let y_is_finite = y_is_finite.item()? != 0.0;
    let mut gapped = Vec::new();
    if !y_is_finite {
        refuse("y", y, Tensor::is_inf, "infinite")?;
        gapped = find_gaps(&responses, &weights)?;
    }
    let shared_rows = if has_all_rows && y_is_finite { rows } else { count_observations(&weights, options)? };

    let y = match &options.offset {
        Some(offset) => (responses.cast(DType::F64) - offset.insert_axis(1)?).eval()?,
        None => responses,
    };
    let problem = Problem { x, y, weights, intercept: options.intercept, dtype, tolerance };
    let Problem { y, weights, .. } = &problem;
    let count = y.shape()[1];
    let (mut fits, ranks) = problem.fit(&y.insert_axis(0)?, weights.insert_axis(0)?)?;
    let is_observed = weights.greater(0) & !y.is_nan();
    let mut slopes = Expr::from(ranks[0] as i64);
    let mut observations = Expr::from(shared_rows as i64);
    if !gapped.is_empty() {
        let mut ranks = vec![ranks[0] as i64; count];
        problem.refit(&gapped, &mut fits, &mut ranks)?;
        slopes = Tensor::from_slice(&ranks, [count], device)?.into();
        observations = is_observed.count(0)?.into();
    }
    if options.weights.is_some() || shared_rows < rows || !gapped.is_empty() {
        fits.residuals.assign(is_observed.where_(&fits.residuals / weights.sqrt(), f64::NAN))?;
    }
    summarise(&fits, slopes, observations, options.intercept, is_vector)
}

/// `slopes` is the rank without the intercept. Like `observations`, it is a number, or has one for each response.
fn summarise(
    fits: &Fits,
    slopes: Expr,
    observations: Expr,
    has_intercept: bool,
    is_vector: bool,
) -> Result<Regression> {
    let device = fits.residuals.device();
    let of_responses = |matrix: &Tensor| if is_vector { matrix.select(1, 0) } else { Ok(matrix.clone()) };
    let explained = of_responses(&fits.explained)?.select(0, 0)?;
    let unexplained = of_responses(&fits.unexplained)?.select(0, 0)?;
    let intercept = observations.clone().minimum(i64::from(has_intercept));
    let rank = &slopes + &intercept;
    let freedom = &observations - &rank;
    let divisor = freedom.clone().greater(0).where_(freedom.clone().cast(DType::F64), f64::NAN);
    let total = explained.hypot(&unexplained);
    let [sigma, r_squared, adjusted_r_squared, f_statistic] = Expr::eval_all(&[
        &unexplained / divisor.clone().sqrt(),
        (&explained / &total).pow(2),
        1.0 - (&unexplained / &total).pow(2) * (&observations - intercept) / &divisor,
        (&explained / &unexplained).pow(2) * divisor / &slopes,
    ])?
    .try_into()
    .expect("there is a result for each expression");
    let estimates = of_responses(&fits.estimates)?;
    let standard_errors = (of_responses(&fits.unit_errors)? * &sigma).eval()?;
    Ok(Regression {
        coefficients: Coefficients { estimates, standard_errors, freedom },
        residuals: of_responses(&fits.residuals)?,
        rank: Tensor::full(sigma.shape(), rank, DType::I64, device)?,
        observations: Tensor::full(sigma.shape(), observations, DType::I64, device)?,
        sigma,
        r_squared,
        adjusted_r_squared,
        f_statistic,
        slopes,
    })
}

/// Fits `y` to the columns of `x` by least squares, as R's `lm` does. `y` is a vector, or a matrix with a column for each response.
///
/// A row with a missing value in `x` is left out. One that a response lacks is left out for that response alone.
///
/// ```
/// use ironwarp::stats::{self, ModelOptions};
/// use ironwarp::{Device, Tensor};
///
/// let dose = Tensor::from_slice(&[0.0, 1.0, 2.0, 3.0], [4, 1], &Device::best())?;
/// let growth = Tensor::from_slice(&[1.1, 2.9, 5.2, 6.8], [4], dose.device())?;
/// let fit = stats::lm(&dose, &growth, &ModelOptions::default())?;
/// assert!(fit.coefficients.p_values()?.to_vec::<f64>()?[1] < 0.01);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn lm(x: &Tensor, y: &Tensor, options: &ModelOptions) -> Result<Regression> {
    deciding("lm", || regress(x, y, options))
}

/// What [`linear_model`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LinearModel {
    /// As in R, it is NaN for a column that was left out.
    pub coefficients: Vec<f64>,
    /// Of the coefficients. They are NaN if there are no more observations than the rank.
    pub standard_errors: Vec<f64>,
    /// The response less the fit, or NaN for a row with a missing value.
    pub residuals: Tensor,
    /// The coefficients that were fitted.
    pub rank: usize,
    /// The rows that have no missing value.
    pub observations: usize,
    /// The residuals' standard deviation, with `observations − rank` degrees of freedom.
    pub sigma: f64,
    /// The share of the response's variance that is explained; without an intercept, of its sum of squares.
    pub r_squared: f64,
}

/// The main results of [`lm`] for the vector `y`, as numbers on the host.
pub fn linear_model(x: &Tensor, y: &Tensor, options: &ModelOptions) -> Result<LinearModel> {
    deciding("linear_model", || {
        sides(x)?;
        check_vector("y", y, x)?;
        let fit = regress(x, y, options)?;
        Ok(LinearModel {
            coefficients: fit.coefficients.estimates.to_vec()?,
            standard_errors: fit.coefficients.standard_errors.to_vec()?,
            residuals: fit.residuals,
            rank: fit.rank.item()? as usize,
            observations: fit.observations.item()? as usize,
            sigma: fit.sigma.item()?,
            r_squared: fit.r_squared.item()?,
        })
    })
}
