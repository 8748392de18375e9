//! `--log2` and `--scale`.

use clap::{Args, ValueEnum};
use ironwarp::io::Table;
use ironwarp::stats::{self, Metric};
use ironwarp::{Axes, DType, Tensor};

use super::messages::{cell, column_name, first_place, listed, refuse};
use crate::cli::Result;
use crate::cli::tables::rounded;

/// A column whose standard deviation is so many times the median one gets a note.
const DOMINANT: f64 = 10.0;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Scaled {
    Rows,
    Columns,
}

/// What is done to the values before the work, in this order.
#[derive(Args)]
#[command(next_help_heading = "Before the work, and after --transpose")]
pub struct Scaling {
    /// Take each value's logarithm to base 2
    #[arg(long)]
    log2: bool,
    /// Add this to each value before its logarithm, as for counts that may be 0
    #[arg(long, value_name = "NUMBER", requires = "log2", value_parser = pseudocount)]
    pseudocount: Option<f64>,
    /// Give each row or column a mean of 0 and a standard deviation of 1, as R's `scale` does
    #[arg(long, value_name = "WHICH")]
    scale: Option<Scaled>,
}

fn pseudocount(text: &str) -> std::result::Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..f64::INFINITY).contains(number)).ok_or("it must be a number, from 0 up")
}

impl Scaling {
    pub fn is_asked_for(&self) -> bool {
        self.log2 || self.scale.is_some()
    }

    /// The axis whose members are scaled one by one: 0 for the rows, and 1 for the columns.
    pub fn axis(&self) -> Option<usize> {
        self.scale.map(|which| usize::from(which == Scaled::Columns))
    }

    /// What the values are afterwards, in a few words.
    pub fn quantity(&self) -> String {
        let logarithm = self.pseudocount.map_or("log2".to_owned(), |count| format!("log2(x + {})", rounded(count, 3)));
        match (self.axis().map(|axis| ["row", "column"][axis]), self.log2) {
            (Some(which), true) => format!("{which} z-score of log2"),
            (Some(which), false) => format!("{which} z-score"),
            (None, true) => logarithm,
            (None, false) => "value".to_owned(),
        }
    }

    fn logarithm(&self, mut table: Table) -> Result<Table> {
        let is_narrow = table.values.dtype().is_float() && table.values.dtype() != DType::F64;
        let values = table.values.cast(DType::F64) + self.pseudocount.unwrap_or(0.0);
        if let Some(place) = first_place(values.clone().less_equal(0))? {
            let has_negatives = first_place(table.values.less(0))?.is_some();
            let cure =
                if has_negatives { "the values may be logarithms already" } else { "for counts, add --pseudocount 1" };
            return Err(format!("--log2 takes values above 0, and {}: {cure}", cell(&table, place)?).into());
        }
        table.values = values.log2().cast(if is_narrow { DType::F32 } else { DType::F64 }).eval()?;
        Ok(table)
    }

    /// The table keeps its names.
    pub fn apply(&self, table: Table) -> Result<Table> {
        if table.values.dtype().is_complex() && self.is_asked_for() {
            return Err(format!("--log2 and --scale take real numbers, not {}", table.values.dtype()).into());
        }
        let mut table = if self.log2 { self.logarithm(table)? } else { table };
        let Some(axis) = self.axis() else { return Ok(table) };
        refuse(&table, Tensor::is_inf, "--scale takes finite values")?;
        let scaled = stats::scale(&table.values, 1 - axis)?;
        let is_constant = (scaled.is_nan() & !table.values.is_nan()).any(1 - axis)?;
        if let Some(names) = listed(&table, axis, &is_constant)? {
            note!("--scale makes missing values of what is constant: {names}");
        }
        table.values = scaled;
        Ok(table)
    }

    /// Suggests `--scale` if a few columns of the table would decide its distances.
    pub fn note_unequal_columns(&self, table: &Table, metric: Metric) -> Result {
        let values = &table.values;
        let ignores_units = matches!(metric, Metric::Canberra | Metric::Binary);
        if self.scale.is_some() || ignores_units || values.dtype().is_complex() || values.is_empty() {
            return Ok(());
        }
        let present = || !values.is_nan();
        let count = present().count(0)?;
        let mean = present().where_(values.cast(DType::F64), 0).sum(Axes::from(0).keep())? / &count;
        let variances = present().where_((values - mean).pow(2), 0).sum(0)? / count;
        let deviations = variances.sqrt().eval()?.to_vec::<f64>()?.into_iter().enumerate();
        let mut deviations = Vec::from_iter(deviations.filter(|(_, deviation)| deviation.is_normal()));
        deviations.sort_by(|a, b| a.1.total_cmp(&b.1));
        let Some(&(widest, largest)) = deviations.last() else { return Ok(()) };
        let ratio = largest / deviations[(deviations.len() - 1) / 2].1;
        if ratio >= DOMINANT {
            note!(
                "the columns' scales differ widely: {} varies {} times as much as the median one. --scale columns gives \
                 them equal weight",
                column_name(table, widest),
                rounded(ratio, 2)
            );
        }
        Ok(())
    }
}
