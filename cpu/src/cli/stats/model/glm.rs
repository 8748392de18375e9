//! `ironwarp glm`.

use std::path::PathBuf;

use clap::Args;
use ironwarp::io::Table;
use ironwarp::stats::{self, Convergence, Family};
use ironwarp::{Error, Tensor};

use super::terms::{find, labels_of};
use super::{Fitting, Tests, say_what_is_left_out, side_by_side};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::stats::messages::cell;
use crate::cli::tables::{rounded, shortened};

#[derive(Args)]
#[command(
    after_help = "Example: ironwarp glm trial.csv --response cured --family binomial --factor drug -o coefficients.csv"
)]
pub struct Glm {
    /// The column to explain, by name, or by its number from 1 if the columns have no names
    #[arg(long, value_name = "NAME")]
    response: String,
    /// gaussian, binomial, poisson, gamma (with the inverse link) or gamma-log
    #[arg(long, default_value = "gaussian")]
    family: Family,
    /// Also save each row's fitted mean
    #[arg(long, value_name = "FILE")]
    fitted: Option<PathBuf>,
    #[command(flatten)]
    fitting: Fitting,
}

/// The library's message. If that is about one value of the `response`, it names the value's row and column.
fn explained(error: &Error, data: &Table, response: usize) -> Result<String> {
    let message = error.to_string();
    let parts = message.strip_prefix("glm: y[").and_then(|rest| rest.split_once("] is "));
    let Some((row, fault)) = parts else { return Ok(message) };
    Ok(format!("{}, which is {fault}", cell(data, [row.parse()?, response])?))
}

impl Glm {
    /// The response's values. Those of a factor are whether it has its second level.
    fn outcomes(&self, data: &Table, response: usize) -> Result<Tensor> {
        if labels_of(data, response).is_none() {
            return Ok(data.values.select(1, response)?);
        }
        let factor = self.fitting.terms.factor(data, response, &|_| true)?;
        let ([failure, success], Family::Binomial) = (&factor.levels[..], self.family) else {
            return Err("a response that is a factor needs just two levels, and --family binomial".into());
        };
        note!("the model is of the chance of `{}` against `{}`", shortened(success, 40), shortened(failure, 40));
        Ok(factor.indicators.select(1, 1)?)
    }

    pub fn run(mut self, choice: Choice) -> Result {
        if self.fitting.common.f32 {
            return Err("glm works in f64, and does not take --f32".into());
        }
        let data = self.fitting.load(&self.fitted, choice)?;
        let response = find(&self.response, &data)?;
        let model = self.fitting.terms.model(&data, Some(response))?;
        let fit = match stats::glm(&model.x, &self.outcomes(&data, response)?, self.family, &model.options) {
            Ok(fit) => fit,
            Err(error) => return Err(explained(&error, &data, response)?.into()),
        };

        if let Some(path) = &self.fitted {
            side_by_side(vec![("fitted", fit.fitted)], data.row_names.clone())?.save(path)?;
        }
        let statistic = if self.family.has_dispersion() { "t_value" } else { "z_value" };
        let parts = self.fitting.columns(&fit.coefficients, statistic, Tests::With)?;
        self.fitting.deliver(parts, model.names.clone(), &fit.residuals, &data)?;

        let observations = fit.observations;
        let freedom = |rank: usize| observations.saturating_sub(rank);
        say!("\n{observations} rows, rank {}, dispersion {}", fit.rank, rounded(fit.dispersion, 10));
        say!("deviance {} on {} degrees of freedom", rounded(fit.deviance, 10), freedom(fit.rank));
        let null_freedom = freedom(usize::from(model.options.intercept));
        say!("null deviance {} on {null_freedom} degrees of freedom", rounded(fit.null_deviance, 10));
        say!("AIC {}", rounded(fit.aic, 10));
        say_what_is_left_out(&data, &model, [observations, fit.rank])?;
        match fit.convergence {
            Convergence::Converged => say!("It converged in {} steps.", fit.rounds),
            Convergence::Separated => note!(
                "warning: separation, so the fit did not converge: the columns predict some rows' response perfectly. The \
                 estimates with huge standard errors are really infinite, and their p-values and intervals mean nothing."
            ),
            Convergence::Failed => {
                note!("warning: the fit did not converge in {} steps, and is not to be trusted", fit.rounds)
            }
        }
        Ok(())
    }
}
