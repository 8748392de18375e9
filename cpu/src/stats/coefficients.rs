//! A model's coefficients, with their tests and confidence intervals.

use super::distributions::{Fisher, critical_t};
use super::{deciding, named};
use crate::error::invalid;
use crate::{Expr, Result, Tensor};

/// The coefficients of a model. Each tensor is f64, with a row for each term, and the intercept first. If the responses were a
/// matrix, it has a column for each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Coefficients {
    /// As in R, it is NaN for a column that was left out.
    pub estimates: Tensor,
    /// They are NaN if the noise must be estimated, and there are no more observations than the rank.
    pub standard_errors: Tensor,
    /// Of Student's distribution: a number, or one for each response.
    pub(super) freedom: Expr,
}

impl Coefficients {
    /// Each estimate over its standard error: t, or z in a binomial or Poisson model.
    pub fn statistics(&self) -> Result<Tensor> {
        named("statistics", || (&self.estimates / &self.standard_errors).eval())
    }

    /// The two-sided p-values, for the hypothesis that a coefficient is zero.
    pub fn p_values(&self) -> Result<Tensor> {
        named("p_values", || {
            let odds = (&self.estimates / &self.standard_errors).pow(2) / &self.freedom;
            Fisher::of_student(self.freedom.clone())?.tail(odds)
        })
    }

    /// The lower and the upper ends of the confidence intervals of a `level` such as 0.95.
    pub fn intervals(&self, level: f64) -> Result<[Tensor; 2]> {
        deciding("intervals", || {
            if !(level > 0.0 && level < 1.0) {
                return Err(invalid!("the level must be between 0 and 1, as 0.95 is, not {level}"));
            }
            let reach = critical_t(1.0 - level, &self.freedom)? * &self.standard_errors;
            Ok([(&self.estimates - &reach).eval()?, (&self.estimates + &reach).eval()?])
        })
    }
}
