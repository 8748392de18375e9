//! `ironwarp lm`.

use std::path::PathBuf;

use clap::Args;
use ironwarp::stats;

use super::terms::{find, labels_of};
use super::{Fitting, Tests, many, say_what_is_left_out};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::stats::scaling::Scaling;
use crate::cli::tables::rounded;

#[derive(Args)]
#[command(after_help = "Examples:\n  \
                        ironwarp lm iris.csv --response petal_length --factor species --p-values -o coefficients.csv\n  \
                        ironwarp lm expression.csv --design samples.csv --factor treatment -o genes.csv")]
pub struct Lm {
    /// The column to explain, by name, or by its number from 1 if the columns have no names
    #[arg(long, value_name = "NAME", required_unless_present = "design")]
    response: Option<String>,
    /// Fit each variable of the table, such as each gene, to the columns of this one, which has a row for each sample
    #[arg(long, value_name = "FILE", conflicts_with = "response")]
    design: Option<PathBuf>,
    /// Add each coefficient's p-value and confidence interval; --design and --level do too
    #[arg(long)]
    p_values: bool,
    /// Also save each response's R², adjusted R², F and its p-value
    #[arg(long, value_name = "FILE")]
    summary: Option<PathBuf>,
    #[command(flatten)]
    fitting: Fitting,
    #[command(flatten)]
    scaling: Scaling,
}

impl Lm {
    pub fn run(mut self, choice: Choice) -> Result {
        if let Some(design) = &self.design {
            let responses = self.fitting.common.load(&[&self.fitting.residuals, &self.summary], choice)?;
            return many::run(&self.fitting, self.scaling.apply(responses)?, design, &self.summary);
        }
        if self.scaling.is_asked_for() {
            return Err("--log2 and --scale change a table of responses, and so need --design".into());
        }
        let data = self.fitting.load(&self.summary, choice)?;
        let name = self.response.unwrap_or_default();
        let response = find(&name, &data)?;
        if labels_of(&data, response).is_some() {
            return Err("the response is a factor: for one of two levels, use `glm --family binomial`".into());
        }
        let model = self.fitting.terms.model(&data, Some(response))?;
        let fit = stats::lm(&model.x, &data.values.select(1, response)?, &model.options)?;

        if let Some(path) = &self.summary {
            many::summary(&fit, Some(vec![name]))?.save(path)?;
        }
        let tests = if self.p_values || self.fitting.level.is_some() { Tests::With } else { Tests::Without };
        let parts = self.fitting.columns(&fit.coefficients, "t_value", tests)?;
        self.fitting.deliver(parts, model.names.clone(), &fit.residuals, &data)?;

        let observations = fit.observations.item()? as usize;
        let rank = fit.rank.item()? as usize;
        let freedom = observations.saturating_sub(rank);
        let figure = |value: &ironwarp::Tensor| value.item().map(|value| rounded(value, 6));
        say!("\n{observations} rows, rank {rank}, R² {}", figure(&fit.r_squared)?);
        say!("residual standard error {} on {freedom} degrees of freedom", figure(&fit.sigma)?);
        say!(
            "adjusted R² {}, F {} on {} and {freedom} degrees of freedom, p-value {}",
            figure(&fit.adjusted_r_squared)?,
            figure(&fit.f_statistic)?,
            rank - usize::from(model.options.intercept),
            figure(&fit.f_p_values()?)?
        );
        say_what_is_left_out(&data, &model, [observations, rank])?;
        if tests == Tests::Without {
            note!("--p-values adds each coefficient's p-value and confidence interval");
        }
        Ok(())
    }
}
