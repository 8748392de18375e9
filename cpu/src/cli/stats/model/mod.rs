//! `ironwarp lm` and `glm`, and the table of coefficients that both give.

mod glm;
mod lm;
mod many;
mod terms;

use std::path::PathBuf;

use clap::Args;
use ironwarp::Tensor;
use ironwarp::io::Table;
use ironwarp::stats::Coefficients;

pub use self::glm::Glm;
pub use self::lm::Lm;
use self::terms::Terms;
use super::{Common, columns};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::tables::show;

const DEFAULT_LEVEL: f64 = 0.95;

fn level(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|&level| level > 0.0 && level < 1.0).ok_or("it must be between 0 and 1, as 0.95 is")
}

/// What both commands take.
#[derive(Args)]
struct Fitting {
    #[command(flatten)]
    terms: Terms,
    /// The level of the confidence intervals [default: 0.95]
    #[arg(long, value_parser = level)]
    level: Option<f64>,
    /// Also save each row's residual
    #[arg(long, value_name = "FILE")]
    residuals: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
}

impl Fitting {
    /// Reads a table that has the response and the terms. One `more` file is to be saved.
    fn load(&mut self, more: &Option<PathBuf>, choice: Choice) -> Result<Table> {
        if self.common.transpose && !self.terms.factors.is_empty() {
            return Err("a factor must be a column of the file, so --factor does not go with --transpose".into());
        }
        self.common.reading.factors.clone_from(&self.terms.factors);
        self.common.load(&[&self.residuals, more], choice)
    }

    /// The columns of the table of coefficients, each with its name. `statistic` is the name of the third.
    fn columns<'a>(&self, found: &Coefficients, statistic: &'a str, tests: Tests) -> Result<Vec<(&'a str, Tensor)>> {
        let mut parts = vec![
            ("estimate", found.estimates.clone()),
            ("std_error", found.standard_errors.clone()),
            (statistic, found.statistics()?),
        ];
        if tests == Tests::With {
            let [low, high] = found.intervals(self.level.unwrap_or(DEFAULT_LEVEL))?;
            parts.extend([("p_value", found.p_values()?), ("conf_low", low), ("conf_high", high)]);
        }
        Ok(parts)
    }

    /// Saves and prints the coefficients of one response of the `data`, and saves its residuals.
    fn deliver(&self, parts: Vec<(&str, Tensor)>, names: Vec<String>, residuals: &Tensor, data: &Table) -> Result {
        let table = side_by_side(parts, Some(names))?;
        self.common.output.iter().try_for_each(|path| table.save(path))?;
        if let Some(path) = &self.residuals {
            side_by_side(vec![("residual", residuals.clone())], data.row_names.clone())?.save(path)?;
        }
        show(&table, [usize::MAX; 2], 10)
    }
}

/// Whether a table of coefficients has p-values and confidence intervals.
#[derive(Clone, Copy, PartialEq)]
enum Tests {
    With,
    Without,
}

/// A table of some named vectors of one dtype.
fn side_by_side(parts: Vec<(&str, Tensor)>, row_names: Option<Vec<String>>) -> Result<Table> {
    let (names, vectors): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    let mut table = columns(Tensor::stack(&vectors, 1)?, &names)?;
    table.row_names = row_names;
    Ok(table)
}

/// Says which rows of the `data` and which of its columns a fit has left out.
fn say_what_is_left_out(data: &Table, model: &terms::Model, [observations, rank]: [usize; 2]) -> Result {
    let rows = data.values.shape()[0];
    if observations < rows {
        let or_no_weight = if model.options.weights.is_some() { " or a weight of zero" } else { "" };
        say!("rows left out for a missing value{or_no_weight}: {}", rows - observations);
    }
    if rank < model.names.len() {
        say!("A column with NA was left out, since those before it explain it.");
    }
    Ok(())
}
