//! The options of `ironwarp cor` that test its correlations.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;
use ironwarp::io::Table;
use ironwarp::stats::{self, Coefficient, Correlation};
use ironwarp::{DType, Tensor};

use super::{columns, square};
use crate::cli::Result;
use crate::cli::tables::label;

#[derive(Args)]
pub struct Tests {
    /// Also save each coefficient's two-sided p-value
    #[arg(long, value_name = "FILE")]
    pub p_values: Option<PathBuf>,
    /// Also save the p-values with Benjamini and Hochberg's correction for all pairs
    #[arg(long, value_name = "FILE")]
    pub q_values: Option<PathBuf>,
    /// List so many of the strongest pairs, with their p-values, in place of the matrix, which is then never held
    #[arg(long, value_name = "COUNT", conflicts_with_all = ["counts", "t_scores", "p_values", "q_values"])]
    pub top: Option<NonZeroUsize>,
}

/// Saves a square matrix of p-values, and its correction, in the files that were asked for.
pub fn save_tests(p_values: Tensor, names: &Option<Vec<String>>, [plain, corrected]: [&Option<PathBuf>; 2]) -> Result {
    if let Some(path) = corrected {
        square(stats::benjamini_hochberg(&p_values)?, names)?.save(path)?;
    }
    if let Some(path) = plain {
        square(p_values, names)?.save(path)?;
    }
    Ok(())
}

impl Tests {
    fn wants_matrix(&self) -> bool {
        self.p_values.is_some() || self.q_values.is_some()
    }

    /// Refuses, before any work, what could not be done after it.
    pub fn check(&self, method: Coefficient) -> Result {
        if method == Coefficient::Kendall && (self.wants_matrix() || self.top.is_some()) {
            return Err("--p-values, --q-values and --top are for pearson and spearman, not for kendall".into());
        }
        Ok(())
    }

    pub fn save(&self, found: &Correlation, names: &Option<Vec<String>>) -> Result {
        if self.wants_matrix() {
            save_tests(found.p_values()?, names, [&self.p_values, &self.q_values])
        } else {
            Ok(())
        }
    }
}

/// The strongest pairs of columns. `first` and `second` count from 1, and their names are beside them.
pub fn strongest(table: &Table, count: NonZeroUsize, method: Coefficient) -> Result<Table> {
    let pairs = stats::strongest_pairs(&table.values, count.get(), method)?;
    note!("{} pairs have a p-value, and q_value corrects for them all", pairs.tests);
    let parts = [
        pairs.coefficients.to_dtype(DType::F64)?,
        pairs.counts.to_dtype(DType::F64)?,
        pairs.p_values,
        pairs.q_values,
        (&pairs.first + 1.0).eval()?,
        (&pairs.second + 1.0).eval()?,
    ];
    let mut list =
        columns(Tensor::stack(&parts, 1)?, &["correlation", "count", "p_value", "q_value", "first", "second"])?;
    if let Some(names) = &table.column_names {
        for (head, indices) in [("first_name", pairs.first), ("second_name", pairs.second)] {
            let cells = indices.to_vec::<i64>()?.into_iter().map(|index| label(Some(names), index as usize));
            list.annotations.push((head.to_owned(), cells.collect()));
        }
    }
    Ok(list)
}
