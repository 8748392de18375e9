//! Generalised linear models, by Newton's method in f64.
//!
//! The columns are factorised once, and the steps are taken in their orthonormal basis. A step then needs only one product and a
//! small Cholesky factorisation, and nearly dependent columns cost it no digits.

use super::design::{Design, Rows, inverted};
use super::distributions::NORMAL;
use super::family::{Family, times};
use super::model::{check_vector, count_observations};
use super::{Coefficients, ModelOptions, deciding, sides};
use crate::error::{Argument, invalid};
use crate::factor::workspace;
use crate::linalg::{Triangle, cholesky};
use crate::{DType, Expr, Norm, Result, Tensor, progress, room};

const MAX_ROUNDS: usize = 100;
const MAX_HALVINGS: i32 = 50;
/// A step's size is the largest change of a row's η, relative to that η. At this size the fit has converged.
const CONVERGED: f64 = 1e-11;
/// Below this size, a step that is not half the last one consists of rounding errors.
const NEARLY_CONVERGED: f64 = 1e-6;
/// A step below this size is taken even if the deviance rises, since its gain may be less than the deviance's rounding error.
const SAFE: f64 = 1e-3;

/// How the search for a model's best fit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Convergence {
    /// The estimates are those of the largest likelihood.
    Converged,
    /// The columns predict some rows' response perfectly, so the likelihood rises for ever as some estimates grow. Those, and
    /// their errors and p-values, mean nothing.
    Separated,
    /// The estimates were still changing, and are not to be trusted.
    Failed,
}

/// What [`glm`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GeneralisedModel {
    /// Their tests and confidence intervals are Wald's.
    pub coefficients: Coefficients,
    /// Each row's mean, or NaN for a row that was left out.
    pub fitted: Tensor,
    /// The deviance residuals, or NaN for a row that was left out.
    pub residuals: Tensor,
    /// The coefficients that were fitted.
    pub rank: usize,
    /// The rows that were not left out.
    pub observations: usize,
    /// It has `observations − rank` degrees of freedom.
    pub deviance: f64,
    /// That of the model with only the intercept and the offset.
    pub null_deviance: f64,
    /// Akaike's information criterion, as R computes it.
    pub aic: f64,
    /// Pearson's estimate, or one for the binomial and Poisson families.
    pub dispersion: f64,
    /// The steps of Newton's method.
    pub rounds: usize,
    /// Check it before you use the rest.
    pub convergence: Convergence,
}

/// The data of a model. Each tensor is a column of f64.
struct Problem {
    family: Family,
    intercept: bool,
    y: Tensor,
    /// A row whose weight is zero is left out, and may hold anything.
    weights: Tensor,
    offset: Tensor,
}

/// A point of the search.
struct Point {
    /// The coefficients of the basis.
    theta: Tensor,
    eta: Tensor,
    deviance: f64,
}

struct Solution {
    point: Point,
    /// Its product with its transpose is the inverse of the last Hessian.
    inverse_root: Tensor,
    rounds: usize,
    convergence: Convergence,
}

/// Newton's method for one basis. With an intercept, the first column of that is constant.
struct Newton<'a> {
    problem: &'a Problem,
    basis: Tensor,
    /// Room for the weighted basis, and for a column beside it.
    scratch: Tensor,
}

impl Problem {
    fn total(&self, of_rows: Expr) -> Result<f64> {
        times(&self.weights, of_rows).sum(..)?.item()
    }

    fn deviance(&self, eta: Expr) -> Result<f64> {
        self.total(self.family.deviance(&self.y, eta))
    }

    /// The largest value among the rows that are not left out, or zero.
    fn largest(&self, of_rows: Expr) -> Result<f64> {
        self.weights.greater(0).where_(of_rows, 0).max(..)?.item()
    }

    /// The η of the response's mean.
    fn constant_eta(&self) -> Result<Expr> {
        let mean = self.total((&self.y).into())? / self.total(1.0.into())?;
        Ok(self.family.link(mean.into()))
    }

    /// Whether a large `change` takes no row's mean away from its response. It could then be repeated for ever.
    fn is_separating(&self, change: &Tensor) -> Result<bool> {
        let Some(retreat) = self.family.retreat(&self.y, change) else { return Ok(false) };
        let advance = self.largest(change.abs())?;
        Ok(advance > 0.1 && self.largest(retreat)? <= 1e-6 * advance)
    }
}

impl<'a> Newton<'a> {
    fn new(problem: &'a Problem, basis: Tensor) -> Result<Self> {
        let [rows, rank] = sides(&basis)?;
        let scratch = workspace([1, rows, rank + 1], DType::F64, basis.device())?.select(0, 0)?;
        Ok(Self { problem, basis, scratch })
    }

    /// The step for these derivatives of each row, and the inverse of the Hessian's root. It is `None` if the Hessian is singular.
    fn step(&self, [slope, curvature]: [Expr; 2]) -> Result<Option<[Tensor; 2]>> {
        let rank = self.basis.shape()[1];
        let weights = &self.problem.weights;
        self.scratch.slice(1, ..rank)?.assign(&self.basis * times(weights, curvature).eval()?)?;
        self.scratch.slice(1, rank..)?.assign(times(weights, slope))?;
        let products = self.basis.t().matmul(&self.scratch)?;
        let root = match cholesky(&products.slice(1, ..rank)?, Triangle::Upper) {
            Err(error) if error.argument() == Some(Argument::Matrix) => return Ok(None),
            root => root?,
        };
        let inverse_root = inverted(&root.insert_axis(0)?)?.select(0, 0)?;
        let step = inverse_root.matmul(&inverse_root.t().matmul(&products.slice(1, rank..)?)?)?;
        Ok(Some([step, inverse_root]))
    }

    fn point(&self, theta: Tensor) -> Result<Point> {
        let eta = (self.basis.matmul(&theta)? + &self.problem.offset).eval()?;
        Ok(Point { deviance: self.problem.deviance((&eta).into())?, theta, eta })
    }

    /// R's first step, from a guess at each row's mean. If that leads to an invalid mean, it is the constant model.
    fn start(&self) -> Result<Solution> {
        let Problem { family, y, weights, offset, intercept } = self.problem;
        let guess = family.start(y, weights).eval()?;
        let [slope, curvature] = family.derivatives(y, &guess);
        let no_start = || invalid!("no coefficients were found that give each row a valid mean");
        let first_step = self.step([slope + &curvature * (guess - offset), curvature])?;
        let [theta, inverse_root] = first_step.ok_or_else(no_start)?;
        let mut point = self.point(theta)?;
        if !point.deviance.is_finite() && *intercept {
            let constant = self.problem.constant_eta()? * weights.count(..)?.sqrt();
            point.theta.assign(0)?;
            point.theta.slice(0, ..1)?.assign(constant)?;
            point = self.point(point.theta)?;
        }
        if !point.deviance.is_finite() {
            return Err(no_start());
        }
        Ok(Solution { point, inverse_root, rounds: 1, convergence: Convergence::Failed })
    }

    /// Takes a step that changes η by `change`, and halves it until the deviance falls.
    fn advanced(&self, from: &Point, [step, change]: [&Tensor; 2], size: f64) -> Result<Option<Point>> {
        for share in (0..MAX_HALVINGS).map(|halvings| 0.5f64.powi(halvings)) {
            let eta = (&from.eta + change * share).eval()?;
            let deviance = self.problem.deviance((&eta).into())?;
            if deviance <= from.deviance || deviance.is_finite() && size * share < SAFE {
                return Ok(Some(Point { theta: (&from.theta + step * share).eval()?, eta, deviance }));
            }
        }
        Ok(None)
    }

    fn solve(&self) -> Result<Solution> {
        let Problem { family, y, .. } = self.problem;
        let mut found = self.start()?;
        let mut last_size = f64::INFINITY;
        while found.rounds < MAX_ROUNDS {
            progress::checkpoint(y.device())?;
            let eta = &found.point.eta;
            let Some([step, inverse_root]) = self.step(family.derivatives(y, eta))? else { break };
            let change = self.basis.matmul(&step)?;
            let size = match family {
                // The first step was exact, and this one only takes out its rounding errors.
                Family::Gaussian => 0.0,
                Family::Gamma => self.problem.largest((&change / eta).abs())?,
                _ => self.problem.largest(change.abs() / eta.abs().maximum(1))?,
            };
            let Some(point) = self.advanced(&found.point, [&step, &change], size)? else { break };
            // This is the rule by which R stops.
            let has_stalled = found.point.deviance - point.deviance < 1e-8 * (point.deviance + 0.1);
            found = Solution { point, inverse_root, rounds: found.rounds + 1, ..found };

            if size < CONVERGED || size < NEARLY_CONVERGED && size > last_size / 2.0 {
                found.convergence = Convergence::Converged;
                break;
            }
            if size > SAFE && self.problem.is_separating(&change)? {
                found.convergence = Convergence::Separated;
                if has_stalled {
                    break;
                }
            }
            last_size = size;
        }
        Ok(found)
    }
}

/// An orthonormal basis for the intercept and the columns of `x`, over the rows that are kept. The second matrix turns coordinates
/// in it into coefficients.
fn factorise(x: &Tensor, problem: &Problem, observations: usize, tolerance: f64) -> Result<[Tensor; 2]> {
    let is_kept = problem.weights.greater(0).cast(DType::F64).eval()?;
    let rows = Rows::weighted(is_kept.insert_axis(0)?, problem.intercept)?;
    let design = Design::new(&x.insert_axis(0)?, &rows, DType::F64, tolerance)?;
    let first = usize::from(problem.intercept);
    let rank = first + design.ranks()[0];
    if rank == 0 {
        return Err(invalid!("x is all zeros and there is no intercept, so there is nothing to fit"));
    }
    let basis = workspace([1, x.shape()[0], rank], DType::F64, x.device())?;
    basis.slice(2, ..first)?.assign(is_kept / (observations as f64).sqrt())?;
    basis.slice(2, first..)?.assign(design.basis().slice(2, ..rank - first)?)?;
    Ok([basis.select(0, 0)?, design.to_coefficients()?.select(0, 0)?.slice(1, ..rank)?])
}

/// Fits a generalised linear model of the vector `y`, as R's `glm` does. It works in f64. Rows with a missing value are left out.
///
/// Separation and a failure to converge are no errors: [`GeneralisedModel::convergence`] reports them.
pub fn glm(x: &Tensor, y: &Tensor, family: Family, options: &ModelOptions) -> Result<GeneralisedModel> {
    deciding("glm", || {
        sides(x)?;
        check_vector("y", y, x)?;
        family.check(y)?;
        let tolerance = options.tolerance_for(DType::F64)?;
        room::check_room("the fit", 3.0 * (x.len() * size_of::<f64>()) as f64, x.device())?;
        let column = |vector: &Tensor| vector.to_dtype(DType::F64)?.insert_axis(1);
        let y = column(y)?;
        let weights = options.weights_for(x)?;
        weights.assign_where(y.is_nan(), 0)?;
        let observations = count_observations(&weights, options)?;
        let offset =
            options.offset.as_ref().map_or_else(|| Tensor::zeros(y.shape(), DType::F64, y.device()), column)?;
        let problem = Problem { family, intercept: options.intercept, y, weights, offset };
        let Problem { y, weights, offset, .. } = &problem;

        let [basis, to_coefficients] = factorise(x, &problem, observations, tolerance)?;
        let newton = Newton::new(&problem, basis)?;
        let Solution { point: Point { theta, eta, deviance }, mut inverse_root, rounds, convergence } =
            newton.solve()?;
        // Standard errors come from the expected Hessian. Only with this link is that not the observed one.
        if family == Family::GammaLog
            && let Some([_, expected]) = newton.step([0.0.into(), 1.0.into()])?
        {
            inverse_root = expected;
        }
        let null_deviance = match (options.intercept, &options.offset) {
            (false, _) => problem.deviance(offset.into())?,
            (true, None) => problem.deviance(problem.constant_eta()?)?,
            (true, Some(_)) => Newton::new(&problem, newton.basis.slice(1, ..1)?.copy()?)?.solve()?.point.deviance,
        };

        let rank = theta.len();
        let freedom = if family.has_dispersion() { observations.saturating_sub(rank) as f64 } else { NORMAL };
        let mean = family.mean((&eta).into());
        let dispersion = match family {
            Family::Binomial | Family::Poisson => 1.0,
            _ if freedom == 0.0 => f64::NAN,
            Family::Gaussian => deviance / freedom,
            Family::Gamma | Family::GammaLog => problem.total((y / &mean - 1.0).pow(2))? / freedom,
        };
        let unit_errors = to_coefficients.matmul(&inverse_root)?.norm_over(Norm::L2, 1)?;
        let of_rows = |values: Expr| weights.greater(0).where_(values, f64::NAN).eval()?.select(1, 0);
        let parameters = rank + usize::from(family.has_dispersion());
        Ok(GeneralisedModel {
            coefficients: Coefficients {
                estimates: to_coefficients.matmul(&theta)?.select(1, 0)?,
                standard_errors: (unit_errors * dispersion.sqrt()).eval()?,
                freedom: freedom.into(),
            },
            residuals: of_rows((weights * family.deviance(y, eta.into())).maximum(0).sqrt().copysign(y - &mean))?,
            fitted: of_rows(mean)?,
            aic: family.lack_of_fit(y, weights, observations, deviance)? + 2.0 * parameters as f64,
            rank,
            observations,
            deviance,
            null_deviance,
            dispersion,
            rounds,
            convergence,
        })
    })
}
