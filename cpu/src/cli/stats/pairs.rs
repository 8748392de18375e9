//! `ironwarp granger` and `mi`.

use std::path::PathBuf;

use clap::Args;
use ironwarp::stats::{self, InformationOptions};

use super::messages::refuse_gaps;
use super::scaling::Scaling;
use super::significance::save_tests;
use super::{Common, square};
use crate::cli::Result;
use crate::cli::choice::Choice;
use crate::cli::tables::deliver;

#[derive(Args)]
#[command(after_help = "The result has the F statistics. Each tests whether its column helps to predict its row.\n\n\
                        Example: ironwarp granger series.csv --lag 2 -o f.csv --p-values p.csv")]
pub struct Granger {
    /// How many earlier rows predict each row
    #[arg(long, default_value_t = 1)]
    lag: usize,
    /// Also save each test's p-value
    #[arg(long, value_name = "FILE")]
    p_values: Option<PathBuf>,
    /// Also save the p-values with Benjamini and Hochberg's correction for all pairs
    #[arg(long, value_name = "FILE")]
    q_values: Option<PathBuf>,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

impl Granger {
    pub fn run(&self, choice: Choice) -> Result {
        if self.common.f32 {
            return Err("granger works in f64, and does not take --f32".into());
        }
        let tests = [&self.p_values, &self.q_values];
        let table = self.scaling.apply(self.common.load(&tests, choice)?)?;
        refuse_gaps(&table)?;
        let found = stats::granger(&table.values, None, self.lag)?;
        save_tests(found.p_values, &table.column_names, tests)?;
        deliver(&square(found.f_statistics, &table.column_names)?, self.common.output.as_deref())
    }
}

#[derive(Args)]
#[command(after_help = "The result is in bits.\n\nExample: ironwarp mi expression.csv --bins 10 --order 3 -o mi.csv")]
pub struct Mi {
    /// The bins between each column's least and largest value
    #[arg(long, default_value_t = InformationOptions::default().bins)]
    bins: usize,
    /// The order of the B-splines, which is the number of bins that share a value; 1 gives a plain histogram
    #[arg(long, default_value_t = InformationOptions::default().order)]
    order: usize,
    #[command(flatten)]
    common: Common,
    #[command(flatten)]
    scaling: Scaling,
}

impl Mi {
    pub fn run(&self, choice: Choice) -> Result {
        let table = self.scaling.apply(self.common.load(&[], choice)?)?;
        refuse_gaps(&table)?;
        let options = InformationOptions { bins: self.bins, order: self.order };
        let information = stats::mutual_information(&table.values, None, &options)?;
        deliver(&square(information, &table.column_names)?, self.common.output.as_deref())
    }
}
